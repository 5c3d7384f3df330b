"""The functions that `import treegen` offers, and that the commands call.

They import the table reader, the learner and the importers only when a call needs them.
"""
