"""A fitted ensemble of any family: a router, and a stack of models for each subset."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from subsemble.data.sample import Features
from subsemble.learners.models import Model
from subsemble.losses import Loss
from subsemble.losses.regression import Quantile
from subsemble.model.combiners import Combiner
from subsemble.model.intervals import ForecastScale, Intervals
from subsemble.model.routers import NO_SUBSET, Router, group_rows
from subsemble.model.unseen import UnseenCategories
from subsemble.runtime.tags import saved_as

type Origin = int | float | str  # the subset that a model was fitted on, as `summary` shows it
OWN = "own"  # the origin of a model that was fitted on the subset of its stack

type PredictionCache = dict[tuple[int, bytes], np.ndarray]  # by model id and rows of one batch


@saved_as("Member")
@dataclass(frozen=True, eq=False)
class Member:
    """One learner of a stack, with its cross-validated errors."""

    learner: str
    origin: Origin
    n_rows: int
    risk: float
    squared_error: float  # for classes, of the probabilities
    model: Model | None  # None if it was discarded for its weight of 0


@saved_as("Stack")
@dataclass(frozen=True, eq=False)
class Stack:
    """The models of one subset, and the fitted metalearner that combines them."""

    combiner: Combiner
    members: list[Member]
    n_rows: int
    mean: np.ndarray | None  # of the targets
    skip_reasons: dict[str, str] = field(default_factory=dict)  # by learner

    def drop_unused_models(self) -> Stack:
        pairs = zip(self.members, self.combiner.weights, strict=True)
        return replace(self, members=[m if w else replace(m, model=None) for m, w in pairs])


@saved_as("Ensemble")
@dataclass(frozen=True, eq=False)
class Ensemble:
    router: Router
    stacks: dict[int, Stack]  # by subset; on a cluster, a task holds only some
    loss: Loss
    bounds: tuple[float, float] = (-np.inf, np.inf)
    intervals: Intervals | None = None
    unseen: UnseenCategories | None = None
    forecast: ForecastScale | None = None

    def predict(
        self, features: Features, level: float | None = None, cache: PredictionCache | None = None
    ) -> np.ndarray:
        """Of shape (rows, outputs). With `level`, the interval's ends are two more columns."""
        return self.finalize_sums(self.sum_stacks(features, cache), features, level)

    def sum_stacks(self, features: Features, cache: PredictionCache | None = None) -> np.ndarray:
        """Columns of weighted predictions, their weight, and the weighted squared first output.

        These sums are additive over ensembles that each hold some of the stacks.
        """
        subsets = self.router.apply(features)
        sums = self._sum_routed_stacks(features, subsets, cache)
        if self.unseen is not None:
            rows = self.unseen.find_rows(features)
            rows = rows[subsets[rows] != NO_SUBSET]
            for batch in np.array_split(rows, len(rows) // 1000 + 1) if len(rows) else ():
                draws = self.unseen.substitute(features.take(batch))
                by_draw = self._sum_routed_stacks(draws, self.router.apply(draws))
                sums[batch] = by_draw.reshape(len(batch), -1, sums.shape[1]).mean(axis=1)
        return sums

    def _sum_routed_stacks(
        self, features: Features, subsets: np.ndarray, cache: PredictionCache | None = None
    ) -> np.ndarray:
        """A row without a subset gets the mean of all stacks, weighted by their row counts."""
        sums = np.zeros((len(features), self.loss.n_outputs + 2))
        for stack, rows, level_one in self.predict_members(features, subsets, cache):
            combined = stack.combiner.predict(level_one, features.take(rows))
            weight = np.where(subsets[rows, None] == NO_SUBSET, stack.n_rows, 1)
            ones = np.ones((len(rows), 1))
            sums[rows] += weight * np.hstack([combined, ones, combined[:, :1] ** 2])
        return sums

    def finalize_sums(
        self, sums: np.ndarray, features: Features, level: float | None
    ) -> np.ndarray:
        """From the result of `sum_stacks` to that of `predict`."""
        means = sums / sums[:, -2:-1]
        predictions, variance = means[:, :-2], np.zeros((len(sums), 1))
        if self.unseen and self.intervals and len(rows := self.unseen.find_rows(features)):
            variance[rows] = np.maximum(means[rows, -1:] - predictions[rows] ** 2, 0)
            if isinstance(self.loss, Quantile):  # A quantile of a mixture lies further out.
                scale = np.diff(self.intervals.compute_ends(predictions, features, 0.68)) / 2
                predictions += ndtri(self.loss.level) * (np.sqrt(scale**2 + variance) - scale)
        predictions = self.loss.clip_predictions(np.clip(predictions, *self.bounds))
        if level is None or self.intervals is None:
            return predictions
        ends = self.intervals.compute_ends(predictions, features, level)
        radius = np.diff(ends) / 2
        scaled = radius * (self.forecast.compute_factors(features) if self.forecast else 1)
        margin = np.sqrt(scaled**2 + ndtri((1 + level) / 2) ** 2 * variance) - radius
        ends = np.clip(np.clip(ends + margin * [-1, 1], *self.bounds), *self.loss.target_range)
        return np.hstack([predictions, ends])

    def predict_members(
        self, features: Features, subsets: np.ndarray, cache: PredictionCache | None = None
    ) -> Iterator[tuple[Stack, np.ndarray, np.ndarray]]:
        """Each stack that `subsets` sends rows to, those rows, and its members' predictions."""
        rows = group_rows(subsets)
        if (unrouted := rows.get(NO_SUBSET)) is not None:
            rows = {j: np.union1d(rows.get(j, unrouted), unrouted) for j in self.stacks}
        rows = {j: indices for j, indices in rows.items() if j in self.stacks}
        level_one, models, uses = {}, {}, defaultdict(list)
        for j, indices in rows.items():
            members = self.stacks[j].members
            level_one[j] = np.zeros((len(indices), len(members), self.loss.n_outputs))
            for position, member in enumerate(members):
                if member.model is not None:
                    models[id(member.model)] = member.model
                    uses[id(member.model)].append((j, position))

        # An inherited model is a member of several stacks, and predicts their rows in one call.
        batches: dict[tuple[int, ...], tuple[np.ndarray, Features]] = {}
        cache = {} if cache is None else cache
        for model_id, positions in uses.items():
            if (users := tuple(j for j, _ in positions)) not in batches:
                union = np.unique(np.concatenate([rows[j] for j in users]))
                batches[users] = union, features.take(union)
            union, batch = batches[users]
            if (key := (model_id, union.tobytes())) not in cache:
                cache[key] = models[model_id].predict(batch)
            for j, position in positions:
                level_one[j][:, position] = cache[key][np.searchsorted(union, rows[j])]
        return ((self.stacks[j], rows[j], level_one[j]) for j in rows)
