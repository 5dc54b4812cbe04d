"""Input validation, the encoded rows, and the assignment of folds."""
