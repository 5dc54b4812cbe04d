"""Fit and predict Dask DataFrames. This package only moves data; the algorithms are shared."""
