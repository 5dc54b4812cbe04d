"""Fitted metalearners, which combine level-one data of shape (rows, learners, outputs)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from subsemble.data.sample import Features, drop_complement
from subsemble.learners.external import EstimatorModel
from subsemble.losses.links import Link, from_scores, to_scores
from subsemble.runtime.tags import saved_as


class Combiner(Protocol):
    """A fitted metalearner."""

    @property
    def weights(self) -> np.ndarray:
        """One per learner, or NaN if undefined. A model of weight 0 is discarded."""

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray: ...


@saved_as("WeightedSum")
@dataclass(frozen=True, eq=False)
class WeightedSum:
    weights: np.ndarray
    intercept: float = 0.0

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray:
        return self.intercept + np.einsum("nlk,l->nk", level_one, self.weights)


@saved_as("WeightedLogOdds")
@dataclass(frozen=True, eq=False)
class WeightedLogOdds:
    weights: np.ndarray
    intercepts: np.ndarray
    smoothing: np.ndarray | float = 0.0  # added to each probability

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray:
        scores = to_scores("softmax", level_one + self.smoothing)
        combined = np.einsum("nlk,l->nk", scores, self.weights) + self.intercepts
        return from_scores("softmax", combined)


@saved_as("WeightedScores")
@dataclass(frozen=True, eq=False)
class WeightedScores:
    weights: np.ndarray
    bias: float
    link: Link
    target_offset: float
    target_scale: float

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray:
        scores = to_scores(self.link, (level_one - self.target_offset) / self.target_scale)
        combined = self.bias + np.einsum("nlk,l->nk", scores, self.weights)
        return self.target_offset + self.target_scale * from_scores(self.link, combined)


@saved_as("Calibrated")
@dataclass(frozen=True, eq=False)
class Calibrated:
    combiner: Combiner
    calibration: Combiner  # applied to the output of `combiner`

    @property
    def weights(self) -> np.ndarray:
        return self.combiner.weights

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray:
        combined = self.combiner.predict(level_one, features)
        return self.calibration.predict(combined[:, None], features)


@saved_as("EstimatorCombiner")
@dataclass(frozen=True, eq=False)
class EstimatorCombiner:
    model: EstimatorModel
    weights: np.ndarray
    passthrough: bool
    shift: float = 0.0  # from the estimated mean to the quantile of the loss

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray:
        table = to_design_matrix(level_one, features, self.passthrough)
        return self.shift + self.model.predict_table(table)


@saved_as("Shrunk")
@dataclass(frozen=True, eq=False)
class Shrunk:
    """A subset's combiner, shrunk toward its parent's, which uses the leading columns."""

    own: Combiner
    parent: Combiner
    own_fraction: float
    intercept: float = 0.0  # restores the overall mean of the subsets

    @property
    def weights(self) -> np.ndarray:
        weights, inherited = self.own_fraction * self.own.weights, self.parent.weights
        weights[: len(inherited)] += (1 - self.own_fraction) * inherited
        return weights

    def predict(self, level_one: np.ndarray, features: Features) -> np.ndarray:
        inherited = self.parent.predict(level_one[:, : len(self.parent.weights)], features)
        own = self.own.predict(level_one, features)
        return self.own_fraction * own + (1 - self.own_fraction) * inherited + self.intercept


def to_design_matrix(level_one: np.ndarray, features: Features, passthrough: bool) -> np.ndarray:
    """The `X` of a scikit-learn estimator that is used as the metalearner."""
    table = drop_complement(level_one).reshape(len(level_one), -1)
    return np.hstack([table, features.dense]) if passthrough else table
