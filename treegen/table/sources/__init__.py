"""Files, databases and data frames, each opened as raw rows."""
