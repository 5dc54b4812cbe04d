"""Split off the target, and exclude the columns that are not inputs."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from subsemble.cells.free_text import is_free_text
from subsemble.cells.indicators import is_named_for_censoring, to_indicator
from subsemble.cells.inference import MAX_ORDINAL_VALUES, is_mostly_number_like
from subsemble.cells.text import TEXT
from subsemble.files.columns import downcast_values
from subsemble.files.messages import TableError, log_warning
from subsemble.files.names import ROW_NAMES, find_column, find_duplicates
from subsemble.report import Option

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])id($|[\W_]))|[a-z](Id|ID)$|(?i:^(subject|patient|participant)$)"
    r"|(?i:^u?(subj|subject|patient|pat|person|participant|user|customer|p)[\W_]?(id|no|nr|nbr)$)"
)
_INDEX_NAME = re.compile(r"(?i:(^|[\W_])(index|rownames|unnamed: 0|level_0__))$")


def split_target(table: pd.DataFrame, target: str) -> tuple[pd.DataFrame, pd.Series]:
    """Split a table into the inputs and the `target` column.

    Returns
    -------
    X : DataFrame
    y : Series
        Both without the rows in which the target is missing.

    Examples
    --------
    >>> X, y = split_target(pd.DataFrame({"area": [50, 80], "Price": [1, 2]}), "price")
    >>> list(X), y.tolist()
    (['area'], [1, 2])
    """
    target = find_column(table.columns, target)
    if duplicates := find_duplicates(table.columns, target):
        raise TableError(
            t"several columns are called {target!r}, so an input may be the target itself. "
            t"Rename one, or list {duplicates[0]!r} in {Option('drop')}."
        )
    is_missing = table[target].isna()
    if is_missing.all():
        raise TableError(f"the target {target!r} has no values.")
    if is_missing.any():
        log_warning(f"Dropped {is_missing.sum():,} of {len(table):,} rows: {target!r} is missing.")
        table = table[~is_missing].reset_index(drop=True)
    return table.drop(columns=target), downcast_values(table[target])


def parse_indicator(column: pd.Series, positive: object, option: str) -> np.ndarray:
    """Return where a column says yes, or equals `positive`, which the user gives as `option`."""
    if (indicator := to_indicator(column, positive)) is None:
        values = ", ".join(map(repr, sorted(map(str, column.dropna().unique()))[:6]))
        problem = "does not say which means yes" if positive is None else f"not {positive!r}"
        joint = "and" if positive is None else "but"
        raise TableError(
            t"the column {column.name!r} holds {values}, {joint} {problem}. "
            t"Name the value in {Option(option)}."
        )
    return indicator


def parse_event(column: pd.Series, event_value: object) -> np.ndarray:
    """Return where a time ends in the event, and not in censoring."""
    if event_value is None and is_named_for_censoring(column.name):
        raise TableError(
            t"in the column {column.name!r}, 1 or yes may mean an event or censoring. "
            t"Name the value that means an event in {Option('event_value')}."
        )
    return parse_indicator(column, event_value, "event_value")


def is_unparsed_numeric(categories: pd.Series) -> bool:
    """Return whether categories start like numbers, and are too many for an ordinal scale."""
    is_many = categories.nunique() > MAX_ORDINAL_VALUES
    return is_many and is_mostly_number_like(categories.astype(TEXT))


def select_inputs(X: pd.DataFrame, keep: Collection[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the input columns, and the reason for each excluded one. `keep` is never excluded."""
    reasons = {name: _get_exclusion_reason(name, X[name]) for name in X if name not in keep}
    excluded = {name: reason for name, reason in reasons.items() if reason}
    for name, reason in excluded.items():
        log_warning(t"Excluded column {name!r}: {reason}. {Option('keep')} overrides this.")
    X = X.drop(columns=list(excluded))
    for name in X.columns.difference(list(keep), sort=False):
        if _ID_NAME.search(name) and X[name].dropna().duplicated().any():
            raise TableError(
                t"the column {name!r} is named like an id, and its values repeat. Scores would be "
                t"optimistic if one id were in several folds. List it in {Option('groups')} to "
                t"hold out whole groups, in {Option('drop')} to exclude it, or in {Option('keep')}."
            )
    if X.columns.empty:
        raise TableError("no column is left as an input.")
    return X, excluded


def _get_exclusion_reason(name: str, column: pd.Series) -> str | None:
    """Return why the column carries no information about a new row, or None if it may."""
    values = column.dropna()
    if values.empty:
        return "it is empty"
    if values.dtype.kind in "bMm" or not values.is_unique or infer_dtype(values) == "time":
        return None
    if values.dtype.kind not in "iuf":
        if is_free_text(values):
            return None
        if len(values) < len(column):
            return f"only {len(values):,} of {len(column):,} rows have a value, and none repeats"
        return "its text differs in every row"
    if (values % 1 != 0).any():
        return None
    if name == ROW_NAMES or (name.startswith("column_") and values.diff()[1:].eq(1).all()):
        return "it holds row names"
    is_id = _ID_NAME.search(name) or _INDEX_NAME.search(name)
    return "it holds an id for each row" if is_id else None
