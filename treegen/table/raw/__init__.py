"""A table as its source gave it: names, rows and columns of cells with no meaning yet."""
