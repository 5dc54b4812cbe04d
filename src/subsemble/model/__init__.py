"""The fitted ensemble. It is immutable, and holds no training rows."""
