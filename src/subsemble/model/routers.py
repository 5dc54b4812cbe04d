"""Routers, which assign each row to a subset. The tree of rules is in `tree.py`."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from subsemble.data.columns import Category, to_plain_category
from subsemble.data.sample import Features
from subsemble.preprocessing.scaling import Scaler
from subsemble.runtime.tags import saved_as

NO_SUBSET = -1


class Router(Protocol):
    def apply(self, features: Features) -> np.ndarray:
        """Each row's subset index, or NO_SUBSET."""


@saved_as("Everywhere")
@dataclass(frozen=True)
class SingleSubset:
    def apply(self, features: Features) -> np.ndarray:
        return np.zeros(len(features), int)


@saved_as("Centroids")
@dataclass(frozen=True, eq=False)
class Centroids:
    scaler: Scaler
    centers: np.ndarray

    def apply(self, features: Features) -> np.ndarray:
        scores = (
            self.scaler.transform(features) @ self.centers.T - (self.centers**2).sum(axis=1) / 2
        )
        return scores.argmax(axis=1)


@saved_as("ByColumn")
@dataclass(frozen=True, eq=False)
class ByColumn:
    column: int
    values: np.ndarray  # encoded; NaN has a subset of its own

    def apply(self, features: Features) -> np.ndarray:
        return pd.Index(self.values).get_indexer(features.values[:, self.column])


@saved_as("ByEstimator")
@dataclass(frozen=True, eq=False)
class ByEstimator:
    estimator: Any
    labels: list[Category]

    def predict_labels(self, features: Features) -> list[Category]:
        X: Any = features.original
        estimator = self.estimator
        while isinstance(getattr(estimator, "steps", None), list):  # Pipeline has no `apply`.
            X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
        labels = np.asarray((getattr(estimator, "apply", None) or estimator.predict)(X))
        if labels.size != len(labels):
            raise ValueError(f"partitioner must give one label per row, not shape {labels.shape}.")
        return list(map(to_plain_category, labels.ravel().tolist()))

    def apply(self, features: Features) -> np.ndarray:
        subsets = {label: j for j, label in enumerate(self.labels)}
        return np.array([subsets.get(label, NO_SUBSET) for label in self.predict_labels(features)])


def group_rows(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The ascending row indices of each label."""
    order = np.argsort(labels, kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))
