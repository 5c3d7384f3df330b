"""Delimited text: its bytes, its quotes, and where the table lies among titles and notes."""
