"""Run a model: `reference` defines the result, and `batch` gets it fast."""
