"""Split or simulate the rows, then fit and score a method."""
