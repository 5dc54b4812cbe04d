"""The parser of text cells into numbers, dates and times, shared by files and DataFrames.

`inference` infers a column's `ColumnType`. `parsing` parses cells as a known type, through
`numbers`, `dates` and `times`, so that prediction reads cells as training did.
"""
