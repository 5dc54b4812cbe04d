"""Find the rows of a table that a train-test split must keep together."""

import numpy as np
import pandas as pd

from subsemble.data.dependence import Dependence
from subsemble.data.keys import combine_labels, join_groups


def find_dependent_rows(
    X: pd.DataFrame,
    y: pd.Series,
    row_ids: np.ndarray,
    groups: np.ndarray | None = None,
    time: np.ndarray | None = None,
) -> np.ndarray | None:
    """Return an ID shared by duplicates, repeated measurements and their `groups`, or None."""
    inputs, target = np.column_stack([_to_numeric(X[name]) for name in X]), _to_numeric(y)
    is_categorical = np.array([dtype.kind not in "iuf" for dtype in X.dtypes])
    if (dependence := Dependence.detect(inputs, target, is_categorical)) is None:
        return None
    keys = dependence.compute_keys(inputs, target, row_ids)
    keys = combine_labels(keys, keys if time is None else time)
    return keys if groups is None else join_groups(groups, keys)


def _to_numeric(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    return pd.factorize(column)[0].astype(float)
