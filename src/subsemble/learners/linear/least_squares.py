"""The `linear` learner: least squares, or logistic regression without a penalty."""

from dataclasses import dataclass

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.learners.base import Learner, LearnerTags
from subsemble.learners.linear import gram
from subsemble.learners.linear.logistic import LogisticProblem
from subsemble.learners.models import Model
from subsemble.losses.links import Link, from_scores
from subsemble.runtime.tags import saved_as


@saved_as("LinearModel")
@dataclass(frozen=True, eq=False)
class LinearModel:
    coefficients: np.ndarray  # (outputs, intercept and slopes)
    link: Link = "identity"

    def compute_scores(self, features: Features) -> np.ndarray:
        return self.coefficients[:, 0] + features.dense @ self.coefficients[:, 1:].T

    def predict(self, features: Features) -> np.ndarray:
        return from_scores(self.link, self.compute_scores(features))


def fit_least_squares(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, rows: np.ndarray | None = None
) -> np.ndarray:
    """Return the intercept, followed by the slopes."""
    rows = np.arange(len(y)) if rows is None else rows
    design, means = gram.make_weighted_design(X, y, weight, rows)
    return gram.restore_intercept(gram.solve_least_squares(design.T @ design), means)


class GramLearner(Learner):
    """Base class of the linear learners that hold a few square (Gram) matrices at once."""

    tags = LearnerTags(extrapolation="linear")

    def estimate_memory(self, sample: Sample) -> float:
        return super().estimate_memory(sample) + 4 * 8 * sample.features.encoder.n_dense**2


@saved_as("Linear")
class Linear(GramLearner):
    """Logistic regression, or least squares that drops linearly dependent columns."""

    name = "linear"

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        X, weight = sample.features.dense, sample.weight
        if sample.loss.has_classes:
            targets = sample.targets[rows]
            problem = LogisticProblem.from_data(X[rows], targets, weight[rows], sparse=False)
            coefficients = problem.solve(problem.fit_intercepts(), 0.0, 0.0)
            return LinearModel(problem.unscale_coefficients(coefficients), "softmax")
        return LinearModel(fit_least_squares(X, sample.y, weight, rows)[None])
