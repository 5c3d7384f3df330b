"""What the Python, JavaScript and C targets share.

A model of modest size becomes if/else `statements`. A larger one becomes `tables` and a loop.
"""
