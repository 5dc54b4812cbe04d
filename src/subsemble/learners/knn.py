"""The `knn` learner: k-nearest neighbours, by exact search on scaled features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.learners.base import Learner, LearnerTags
from subsemble.learners.models import Model
from subsemble.preprocessing.scaling import Scaler
from subsemble.runtime.caching import Caching
from subsemble.runtime.checks import check_number
from subsemble.runtime.tags import saved_as

MAX_ROWS = 200_000  # the search is exact, so its time can be quadratic in the number of rows
_BATCH_ROWS = 2000  # per search call, which Ctrl-C cannot interrupt


@saved_as("NeighboursModel")
@dataclass(frozen=True, eq=False)
class NeighboursModel(Caching):
    scaler: Scaler
    points: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    n_neighbors: int
    holds_rows = True

    def predict(self, features: Features) -> np.ndarray:
        batches = np.array_split(self.scaler.transform(features), len(features) // _BATCH_ROWS + 1)
        indices = np.vstack([self._index.kneighbors(b, return_distance=False) for b in batches])
        weight = self.weight[indices]
        return np.einsum("ij,ijk->ik", weight, self.targets[indices]) / weight.sum(axis=1)[:, None]

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import NearestNeighbors  # slow to import

        return NearestNeighbors(n_neighbors=self.n_neighbors).fit(self.points)


@saved_as("Neighbours")
@dataclass(eq=False, repr=False)
class Neighbours(Learner):
    """The mean of the `n_neighbors` nearest training rows, on scaled columns."""

    name = "knn"
    tags = LearnerTags(is_scalable=False)

    n_neighbors: int = 10

    def check_parameters(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)

    def get_rejection_reason(self, sample: Sample) -> str | None:
        if len(sample) > MAX_ROWS:
            return f"it accepts at most {MAX_ROWS:,} rows, not {len(sample):,}"
        return super().get_rejection_reason(sample)

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        training = sample.take(rows)
        scaler = Scaler.fit(training)
        points, n_neighbors = scaler.transform(training.features), min(self.n_neighbors, len(rows))
        return NeighboursModel(scaler, points, training.targets, training.weight, n_neighbors)
