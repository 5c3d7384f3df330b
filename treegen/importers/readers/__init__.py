"""A reader per library. Each gives an `Ensemble`, and imports its library only for `verify`."""
