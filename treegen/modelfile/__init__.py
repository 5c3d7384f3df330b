"""treegen's own model files: versioned JSON, and the text format read back."""
