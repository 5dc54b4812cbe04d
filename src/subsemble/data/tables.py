"""The input table, as a DataFrame or an array."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_array

Table: TypeAlias = pd.DataFrame | np.ndarray


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def as_table(X: Any) -> Table:
    """A DataFrame with a default index, or a 2-d array."""
    if is_dask(X):
        raise ValueError("X is a Dask collection, but this function needs a table in memory.")
    if hasattr(X, "to_pandas"):  # Polars and Arrow tables
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        if np.ma.is_masked(X):
            X = X.astype(float).filled(np.nan)
        if isinstance(X, list) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, dtype=object)  # or numbers in a row with text would become text
        return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one column, but its shape is {X.shape}.")
    if not X.columns.is_unique:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has more than one column named {repeated}; rename them.")
    return X.reset_index(drop=True)


def take_rows(table: Table, rows: np.ndarray) -> Table:
    return table[rows] if isinstance(table, np.ndarray) else table.take(rows).reset_index(drop=True)


def concatenate(parts: Sequence[Any]) -> Any:
    """Concatenate DataFrames or arrays by row. None if the parts are None."""
    if isinstance(parts[0], pd.DataFrame):
        # pandas converts differing categoricals to text, which might then be parsed as numbers.
        categories = parts[0].select_dtypes("category").columns
        return pd.concat(parts, ignore_index=True).astype(dict.fromkeys(categories, "category"))
    return None if parts[0] is None else np.concatenate(parts)
