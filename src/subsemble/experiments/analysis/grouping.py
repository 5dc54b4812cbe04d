"""The columns by which tables and figures group the trials."""

import json
from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd

from subsemble.experiments.config.errors import format_unknown_name

_SWEEP_PREFIXES = "data.", "method."


def get_swept_columns(trials: pd.DataFrame, prefix: str | tuple = _SWEEP_PREFIXES) -> list[str]:
    return [column for column in trials if column.startswith(prefix)]


def case_columns(trials: pd.DataFrame) -> list[str]:
    """Identify a data set with its swept settings. With `trial`, they identify a split."""
    return ["dataset", *get_swept_columns(trials, "data.")]


def variant_columns(trials: pd.DataFrame) -> list[str]:
    """Identify a method with its swept settings."""
    return ["method", *get_swept_columns(trials, "method.")]


def get_point_columns(trials: pd.DataFrame) -> list[str]:
    """Identify a data set with all swept settings, as in a row of Table 1."""
    return ["dataset", *get_swept_columns(trials)]


def group_rows(trials: pd.DataFrame, columns: list[str]) -> list[tuple[dict, pd.DataFrame]]:
    """Return each group's key and rows, in the config's order."""
    return [
        (dict(zip(columns, values, strict=True)), rows)
        for values, rows in trials.groupby(columns, sort=False)
    ]


def select_point(trials: pd.DataFrame, point: dict[str, str]) -> pd.DataFrame:
    """Return the rows with the swept values `point`, and those that are not swept."""
    swept = trials[list(point)]
    return trials[(swept.eq(pd.Series(point)) | swept.eq("")).all(axis=1)]


def find_swept_column(trials: pd.DataFrame, setting: str) -> str:
    """Return the column of `setting`, which may lack its prefix, as "n_train" does."""
    columns = get_swept_columns(trials)
    for column in columns:
        if setting in (column, column.partition(".")[2]):
            return column
    known = [column.partition(".")[2] for column in columns] or ["(none)"]
    raise ValueError(format_unknown_name(setting, known, "swept setting"))


def select_trials(trials: pd.DataFrame, selection: dict[str, Any]) -> pd.DataFrame:
    """Keep the rows with the listed values of `dataset`, `method` and swept settings."""
    for key, values in selection.items():
        column = key if key in ("dataset", "method") else find_swept_column(trials, key)
        labels = list(map(to_label, values if isinstance(values, list) else [values]))
        for label in set(labels).difference(trials[column]):
            raise ValueError(f"select: {format_unknown_name(label, trials[column].unique(), key)}")
        trials = trials[trials[column].isin([*labels, ""])]
    return trials


def to_label(value: Any) -> str:
    """Return the text of a swept value in the trials."""
    return value if isinstance(value, str) else json.dumps(value)


def list_levels(column: pd.Series) -> list[str]:
    """Return the values of a swept setting, in the config's order."""
    return [value for value in column.unique() if value]


def iter_points(table: pd.DataFrame, exclude: list[str]) -> Iterator[tuple[dict, pd.DataFrame]]:
    """Yield each data set at each value of the sweeps but `exclude`. Unswept rows are in each."""
    columns = [column for column in get_swept_columns(table) if column not in exclude]
    for case, rows in group_rows(table, ["dataset"]):
        for values in product(*(list_levels(rows[column]) or [""] for column in columns)):
            point = dict(zip(columns, values, strict=True))
            yield case | point, select_point(rows, point)
