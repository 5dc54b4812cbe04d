"""Assign each column a role: input, target, groups, weights, time, event or test indicator."""

import re

import numpy as np
import pandas as pd

from subsemble.evaluation import find_dependent_rows
from subsemble.experiments.config.datasets import ROLES, Spec
from subsemble.experiments.run.rows import ROLE_COLUMNS
from subsemble.files import find_column, parse_event, select_inputs, split_target

_IS_TEST = {"1": True, "true": True, "yes": True, "test": True}
_IS_TEST |= {"0": False, "false": False, "no": False, "train": False}


def assign_roles(table: pd.DataFrame, source: Spec) -> pd.DataFrame:
    """Return the inputs, then a column for each role, then the target."""
    names = {role: find_column(table.columns, source[role]) for role in ROLES if role in source}
    target = _find_target(table, source["target"], list(names.values()))
    for role, name in names.items():
        if name == target:
            raise ValueError(f"{role}: {name!r} is the target")
    X, y = split_target(table.assign(**{ROLE_COLUMNS["row"]: np.arange(1, len(table) + 1)}), target)
    roles = {"row": X.pop(ROLE_COLUMNS["row"]).to_numpy()}
    roles |= {role: _parse_role_column(role, X[name], source) for role, name in names.items()}
    X = _select_input_columns(X, names, source)

    if "test" in roles and "groups" in roles:
        _check_disjoint_groups(roles["groups"], roles["test"], names)
    # The paper assigned folds to individual rows, including duplicates.
    if not ("test" in roles or source.get("split_copies", "builtin" in source)):
        ids = find_dependent_rows(X, y, roles["row"], roles.get("groups"), roles.get("time"))
        roles |= {} if ids is None else {"duplicates": ids}
    return pd.concat([X.assign(**{ROLE_COLUMNS[role]: roles[role] for role in roles}), y], axis=1)


def _find_target(table: pd.DataFrame, target: str | int, reserved: list[str]) -> str:
    # A position arrives as text from `--config`.
    if str(target) in table or not re.fullmatch(r"-?\d+", str(target)):
        return find_column(table.columns, str(target))
    target = int(target)
    # The default, -1, is the last column that has no other role.
    columns = [name for name in table if target >= 0 or name not in reserved]
    if not -len(columns) <= target < len(columns):
        raise ValueError(f"target: no position {target} in {len(columns)} columns")
    return columns[target]


def _parse_role_column(role: str, column: pd.Series, source: Spec) -> np.ndarray:
    subject = f"{role}: the column {column.name!r}"
    if column.isna().any():
        raise ValueError(f"{subject} is missing in {column.isna().sum()} row(s)")
    if role == "event":
        return parse_event(column, source.get("event_value"))
    if role == "groups":
        return pd.factorize(column)[0]
    if role == "time":
        if column.dtype.kind not in "iufMm":
            raise ValueError(f"{subject} needs numbers or dates, not {column.iloc[0]!r}")
        return (column.dt.tz_localize(None) if hasattr(column.dtype, "tz") else column).to_numpy()
    if role == "weights":
        if column.dtype.kind not in "iuf" or not column.between(0, np.inf, "left").all():
            raise ValueError(f"{subject} needs numbers of at least 0")
        return column.to_numpy(float)
    is_test = column.astype(str).str.lower().str.removesuffix(".0").map(_IS_TEST)
    if is_test.isna().any() or is_test.nunique() < 2:
        raise ValueError(f"{subject} needs both 1 and 0, true and false, or test and train")
    return is_test.to_numpy(bool)


def _select_input_columns(X: pd.DataFrame, names: dict[str, str], source: Spec) -> pd.DataFrame:
    keep = source.get("keep", [])
    if keep == "all":
        kept = {name for name in X if name not in names.values()}
    else:
        kept = {find_column(X.columns, name) for name in keep}
    # A trend or a season can be learnt from the time, so it stays an input unless it is dropped.
    dropped = source["options"].get("drop", [])
    removed = {name for role, name in names.items() if role != "time" or source[role] in dropped}
    return select_inputs(X.drop(columns=list(removed - kept)), kept)[0]


def _check_disjoint_groups(groups: np.ndarray, is_test: np.ndarray, names: dict[str, str]) -> None:
    if shared := len(np.intersect1d(groups[is_test], groups[~is_test])):
        raise ValueError(
            f"test: {shared} value(s) of {names['groups']!r} occur on both sides of the split in "
            f"{names['test']!r}. If that is intended, list that column in `keep`, not as `groups`"
        )
