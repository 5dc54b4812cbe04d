"""Split a prepared table for one trial. All methods get the same split, so trials are paired."""

import numpy as np
import pandas as pd

from subsemble.evaluation import make_forward_folds
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.run.rows import ROLE_COLUMNS, LabeledData, TrainTestSplit


def split_table(table: pd.DataFrame, dataset: Spec, trial: int) -> TrainTestSplit:
    y, classes = _encode_target(
        table.iloc[:, -1], "regression" if "event" in dataset else dataset.get("task")
    )
    X = table.iloc[:, :-1]
    roles = {role: X.pop(name).to_numpy() for role, name in ROLE_COLUMNS.items() if name in X}
    data, seed, n_folds = LabeledData(X, y, roles), dataset["seed"], dataset["folds"]
    repeat, fold = divmod(trial - 1, n_folds)
    if "test" in roles or "time" in roles:
        is_train, is_test = _get_fixed_masks(data, n_folds, fold)
        train = _subsample(np.flatnonzero(is_train), dataset["max_train"], seed)
        test = _subsample(np.flatnonzero(is_test), dataset["max_test"], seed)
    else:
        test = _draw_test_rows(data.units, n_folds, fold, [seed, repeat])
        others = np.setdiff1d(np.arange(len(data)), test)
        train = np.random.default_rng([fold, seed, repeat]).permutation(others)
        train, test = train[: dataset["max_train"]], test[: dataset["max_test"]]
    if "time" in roles:
        train, test = (rows[roles["time"][rows].argsort(kind="stable")] for rows in (train, test))
    return TrainTestSplit(data[train], data[test], classes)


def _draw_test_rows(units: np.ndarray, n_folds: int, fold: int, seed: list[int]) -> np.ndarray:
    """Shuffle the units, assign folds round-robin, and return the rows of `fold` in that order."""
    n_units = units.max() + 1
    if n_units < n_folds:
        unit_name = "rows" if n_units == len(units) else "groups"
        raise ValueError(f"folds: {n_units} {unit_name} cannot fill {n_folds} folds")
    positions = np.random.default_rng(seed).permutation(n_units).argsort()[units]
    order = positions.argsort(kind="stable")
    return order[positions[order] % n_folds == fold]


def _get_fixed_masks(data: LabeledData, n_folds: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the predefined split, or else a forward fold. Fold 0 tests on the last period."""
    if "test" in data.roles:
        return ~data.roles["test"], data.roles["test"]
    folds = make_forward_folds(data.roles["time"], data.units, n_folds)
    if len(folds) < n_folds:
        raise ValueError(
            f"time: the rows, or their groups, start at too few times for {n_folds + 1} periods. "
            "Lower `folds`, or list the groups' column in `keep` to forecast for known groups"
        )
    return folds.train[-1 - fold], folds.test[-1 - fold]


def _subsample(rows: np.ndarray, max_rows: int | None, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(rows)[:max_rows])


def _encode_target(target: pd.Series, task: str | None) -> tuple[np.ndarray, list[str]]:
    is_numeric = pd.api.types.is_numeric_dtype(target)
    if task == "regression" and not is_numeric:
        raise ValueError(f"task: regression needs a numeric target, but {target.name!r} is not")
    if task == "regression" or (task is None and is_numeric and target.nunique() != 2):
        return target.to_numpy(float), []
    indices, classes = pd.factorize(target, sort=True)
    if not 2 <= len(classes) <= len(target) / 2:
        raise ValueError(
            f"target: {target.name!r} has {len(classes)} distinct values in {len(target)} rows, "
            "but classification needs at least 2 classes and on average 2 rows per class"
        )
    return indices, [str(name) for name in classes]
