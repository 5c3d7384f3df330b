"""Tests of reading tables and writing predictions."""
