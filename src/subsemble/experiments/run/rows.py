"""The containers for training and test data."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

# The name of each role's column in a prepared table.
ROLE_COLUMNS = {
    role: f"__{role}__"
    for role in ("row", "groups", "weights", "time", "test", "event", "duplicates")
}


_make_index = cache(pd.Index)


def make_frame(columns: dict[str, Any]) -> pd.DataFrame:
    """As `pd.DataFrame(columns)`, which takes longer than a small trial for columns of floats."""
    if not columns or any(column.dtype != float for column in columns.values()):
        return pd.DataFrame(columns)
    values = np.array(list(columns.values())).T
    return pd.DataFrame(values, columns=_make_index(tuple(columns)).copy(), copy=False)


@dataclass(frozen=True)
class LabeledData:
    X: pd.DataFrame
    y: np.ndarray
    roles: dict[str, np.ndarray] = field(default_factory=dict)  # such as groups, or the true signal

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> "LabeledData":
        roles = {role: values[rows] for role, values in self.roles.items()}
        return LabeledData(self.X.iloc[rows], self.y[rows], roles)

    @property
    def units(self) -> np.ndarray:
        """IDs from 0, shared by rows that must stay together: duplicates, and groups."""
        ids = self.roles.get("duplicates", self.roles.get("groups"))
        return np.arange(len(self)) if ids is None else pd.factorize(ids)[0]


@dataclass(frozen=True)
class TrainTestSplit:
    train: LabeledData
    test: LabeledData
    classes: list[str]  # empty for regression; y holds indices into this list

    @property
    def task(self) -> str:
        if "event" in self.train.roles:
            return "survival"
        return "classification" if self.classes else "regression"
