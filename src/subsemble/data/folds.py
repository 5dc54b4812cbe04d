"""Cross-validation folds, generated or user-specified, which are the same for all learners."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from subsemble.data.tables import Table
from subsemble.runtime.checks import check_number
from subsemble.runtime.tags import saved_as


@saved_as("Folds")
@dataclass(frozen=True, eq=False)
class Folds:
    """Two (folds, rows) masks. With a time-ordered splitter, some rows are never held out."""

    train: np.ndarray
    test: np.ndarray
    is_random: bool = False  # whether other random folds would be equally valid

    @classmethod
    def from_labels(cls, labels: np.ndarray, n_folds: int, *, is_random: bool = False) -> Self:
        test = labels == np.arange(n_folds)[:, None]
        return cls(~test, test, is_random)

    @classmethod
    def from_hashes(cls, keys: np.ndarray, n_folds: int, seed: int) -> Self:
        """Each row's fold depends only on its integer key, so any worker can compute it."""
        return cls.from_labels(hash_to_buckets(n_folds, keys, seed), n_folds)

    @classmethod
    def from_splitter(cls, cv: Any, X: Table, y: np.ndarray, groups: np.ndarray | None) -> Self:
        from sklearn import model_selection  # slow to import

        pairs = list(model_selection.check_cv(cv).split(X, y, groups))
        if not pairs:
            raise ValueError("cv yields no folds. If it is a generator, convert it to a list.")
        train, test = np.zeros((2, len(pairs), len(y)), bool)
        for fold, (train_rows, test_rows) in enumerate(pairs):
            try:
                train[fold, train_rows] = test[fold, test_rows] = True
            except IndexError as error:
                raise ValueError(f"Fold {fold} of cv does not fit {len(y)} rows: {error}") from None
            if (train[fold] & test[fold]).any():
                raise ValueError(f"Fold {fold} of cv holds out rows that it also trains on.")
        return cls(train, test)

    def __len__(self) -> int:
        return len(self.test)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.train[:, rows], self.test[:, rows], self.is_random)

    @property
    def nonempty_folds(self) -> list[int]:
        """The folds that hold out some row."""
        return np.flatnonzero(self.test.any(axis=1)).tolist()

    @property
    def held_out(self) -> np.ndarray:
        return np.logical_or.reduce(self.test)

    @property
    def labels(self) -> np.ndarray:
        """The first fold that holds each row out, or -1."""
        return np.where(self.held_out, self.test.argmax(axis=0), -1)

    @property
    def is_v_fold(self) -> bool:
        """Whether each row is held out once and trained on in all other folds."""
        return bool((self.test.sum(axis=0) == 1).all() and (self.train != self.test).all())

    @property
    def is_forward(self) -> bool:
        """Whether each fold trains only on rows that precede those that it holds out."""
        pairs = ((self.train[fold], self.test[fold]) for fold in self.nonempty_folds)
        return not any(train[test.argmax() :].any() for train, test in pairs)

    def can_cross_fit(self, rows: np.ndarray) -> bool:
        """Whether `rows` include a training row of every fold, and at least one held-out row."""
        return bool(self.train[:, rows].any(axis=1).all() and self.test[:, rows].any())


def hash_to_buckets(count: int, keys: np.ndarray, seed: int) -> np.ndarray:
    return (pd.util.hash_array(keys.astype(np.uint64) + np.uint64(seed)) % count).astype(int)


def is_fold_count(cv: Any) -> bool:
    return isinstance(cv, Integral)


def has_user_folds(cv: Any) -> bool:
    """Whether `cv` is a splitter or index pairs."""
    return not (cv is None or is_fold_count(cv))


def resolve_fold_count(cv: int | None, n_rows: int) -> int:
    """By default fewer folds for more rows, where another fold improves the estimate less."""
    return cv or (5 if n_rows <= 25_000 else 3 if n_rows <= 500_000 else 2)


def check_cv(cv: Any) -> None:
    if is_fold_count(cv):
        check_number("cv", cv, 2, integer=True)
    elif isinstance(cv, str) or not (cv is None or hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be an integer, a splitter or index pairs, not {cv!r}.")
    elif isinstance(cv, Collection) and any(map(np.isscalar, cv)):
        raise ValueError("cv does not accept an array of fold labels. Use PredefinedSplit(labels).")


def assign_stratified_folds(
    n_folds: int, seed: int, *strata: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Shuffle, sort by `strata` (the first is the primary key), and assign folds round-robin.

    Any range of adjacent strata is then spread evenly. A group is assigned as a unit, sorted by
    its highest stratum and then by its size.
    """
    if groups is None:
        order = np.lexsort((np.random.default_rng(seed).random(len(strata[0])), *strata[::-1]))
        labels = np.empty(len(order), int)
        labels[order] = np.arange(len(order)) % n_folds
        return labels
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    group_strata = np.zeros((len(strata), len(sizes)), int)
    for by_group, by_row in zip(group_strata, strata, strict=True):
        np.maximum.at(by_group, codes, by_row)
    return assign_stratified_folds(n_folds, seed, *group_strata, -sizes)[codes]


def assign_periods(time: np.ndarray, count: int, reference: np.ndarray | None = None) -> np.ndarray:
    """Bin `time` at the quantiles of `reference` (by default `time`). Ties get one period."""
    reference = np.sort(time if reference is None else reference)
    return np.minimum(np.searchsorted(reference, time) * count // len(reference), count - 1)


def make_forward_folds(time: np.ndarray, groups: np.ndarray | None, count: int) -> Folds:
    """Each of `count` + 1 periods but the first is predicted from the rows before it.

    A group belongs to the period of its first row. Tied times may leave fewer folds.
    """
    start = time if groups is None else pd.Series(time).groupby(groups).transform("min").to_numpy()
    test = assign_periods(start, count + 1) == np.arange(1, count + 1)[:, None]
    test = test[test.any(axis=1)]
    origins = np.array([time[rows].min() for rows in test])
    return Folds(time < origins[:, None], test)
