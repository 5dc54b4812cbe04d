"""Add the preprocessing that a third-party estimator lacks."""

import logging
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

MAX_ONE_HOT_COLUMNS = 100  # per input column; the rarest categories share the last


def add_preprocessing(estimator: Any, X: pd.DataFrame) -> Any:
    """Prepend one-hot encoding and median imputation, if `X` requires them."""
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, ColumnTransformer) for part in parts):
        return estimator  # It selects and encodes the columns itself.
    numeric = X.loc[:, [dtype.kind in "biufmM" for dtype in X.dtypes]]
    has_imputer = any("Imputer" in type(part).__name__ for part in parts)
    needs_medians = numeric.isna().any(axis=None) and not (has_imputer or _supports_nan(estimator))
    if not needs_medians and all(dtype.kind in "iuf" for dtype in X.dtypes):
        return estimator
    imputer: Any = "passthrough"
    if needs_medians:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        name = type(estimator).__name__
        logging.warning(f"{name} does not declare NaN support, so medians are imputed.")
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=MAX_ONE_HOT_COLUMNS
    )
    numeric_columns = make_column_selector(dtype_include="number")
    encoder = make_column_transformer((imputer, numeric_columns), remainder=one_hot)
    converter = FunctionTransformer(pd.DataFrame.apply, kw_args={"func": _convert_column})
    return make_pipeline(converter, encoder, estimator)


def _supports_nan(estimator: Any) -> bool:
    """Read the tag `allow_nan`, which a Pipeline or a search does not inherit from its parts."""
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        return all(map(_supports_nan, steps))
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return _supports_nan(estimator.estimator)
    if hasattr(estimator, "regressor"):
        return _supports_nan(estimator.regressor)
    has_tags = hasattr(estimator, "__sklearn_tags__")
    return has_tags and estimator.__sklearn_tags__().input_tags.allow_nan


def _convert_column(column: pd.Series) -> pd.Series:
    """Convert to float or text. Dates and durations become seconds."""
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    return column.astype(float if column.dtype.kind in "biuf" else str)
