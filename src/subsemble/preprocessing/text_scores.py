"""A cross-fitted linear score of a row's free text: a penalised model of its n-grams."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from subsemble.data.folds import hash_to_buckets
from subsemble.data.sample import Features, Sample, drop_complement
from subsemble.preprocessing.scaling import quantize
from subsemble.preprocessing.statistics import standardize_targets
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.tags import saved_as

N_FOLDS = 8  # a training row is scored from the other folds, as a new row is from other rows
PENALTIES = 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03
N_ITERATIONS = 5  # of conjugate gradients per penalty, from the solution for the previous one
MAX_LOGIT_STEP = 3.0
MAX_OUTPUTS = 30  # the most frequent classes get a score


@saved_as("TextScorer")
@dataclass(frozen=True, eq=False)
class TextScorer:
    coefficients: np.ndarray  # (n-grams, outputs)
    intercepts: np.ndarray

    def compute_scores(self, ngrams: csr_array | None) -> np.ndarray:
        return quantize((ngrams @ self.coefficients + self.intercepts).astype(float))

    def transform(self, features: Features) -> Features:
        return features.append_columns(self.compute_scores(features.ngrams))


def fit_text_scorer(sample: Sample, rows: np.ndarray) -> tuple[TextScorer, np.ndarray]:
    """Fit on `rows`. Also return the scores of `sample`, which are out of fold for `rows`."""
    training = sample.take(rows)
    groups = np.arange(len(rows)) if sample.groups is None else sample.groups[rows]
    problem = _FoldModels(training, hash_to_buckets(N_FOLDS, groups, 0))
    best_fit = -np.inf
    for penalty in PENALTIES:
        check_deadline()
        candidate = problem.solve(penalty)
        if (fit := problem.measure_fit(candidate)) <= best_fit:
            break
        best_fit, held_out, scorer = fit, candidate, problem.average_folds()
    scores = scorer.compute_scores(sample.features.ngrams)
    scores[rows] = quantize(held_out.astype(float))
    return scorer, scores


class _FoldModels:
    """The models of all folds and outputs, solved together. Each array has a column per model.

    They are ridge regressions, or for classes one-against-rest logistic ones. All folds share their
    centre and intercept, because a fold's own would reveal the mean target of its held-out rows.
    """

    def __init__(self, sample: Sample, folds: np.ndarray) -> None:
        assert sample.features.ngrams is not None
        self.sample, self.X, self.folds = sample, sample.features.ngrams, folds
        self.means = (sample.weight @ self.X / len(sample)).astype(np.float32)
        targets = quantize(standardize_targets(sample))
        if sample.loss.has_classes:
            targets = drop_complement(sample.targets)
            targets = targets[:, np.argsort(-targets.sum(axis=0), kind="stable")[:MAX_OUTPUTS]]
        self.centred = targets - sample.weight @ targets / len(sample)
        self.targets = np.tile(targets, N_FOLDS).astype(np.float32)
        self.priors = np.clip(sample.weight @ self.targets / len(sample), 1e-4, 1 - 1e-4, dtype="f")
        weight = sample.weight[:, None] * (folds[:, None] != np.arange(N_FOLDS))
        self.weight = np.repeat(weight, targets.shape[1], axis=1).astype(np.float32)
        self.scores = np.zeros_like(self.targets)
        self.coefficients = np.zeros((self.X.shape[1], self.targets.shape[1]), np.float32)

    def _predict(self) -> tuple[np.ndarray, np.ndarray | float]:
        """Return the predictions, and the loss's second derivatives with respect to the scores."""
        if not self.sample.loss.has_classes:
            return self.scores, 1.0
        probabilities = expit(self.scores + logit(self.priors))
        return probabilities, probabilities * (1 - probabilities)

    def solve(self, relative_penalty: float) -> np.ndarray:
        """Update the coefficients by conjugate gradients, and return the out-of-fold scores."""
        variances = self.priors * (1 - self.priors) if self.sample.loss.has_classes else 1
        direction, previous_norm = np.zeros_like(self.coefficients), np.inf
        penalty = relative_penalty * variances
        for _ in range(N_ITERATIONS):
            predictions, hessians = self._predict()
            weighted = self.weight * (self.targets - predictions)
            gradient = self.X.T @ weighted - np.outer(self.means, weighted.sum(axis=0))
            gradient -= penalty * self.coefficients
            norm = _sum_products(gradient, gradient) + 1e-20
            direction, previous_norm = gradient + norm / previous_norm * direction, norm
            change = self.X @ direction - self.means @ direction
            curvature = _sum_products(self.weight * hessians * change, change)
            curvature += penalty * _sum_products(direction, direction) + 1e-10
            step = _sum_products(gradient, direction) / curvature
            if self.sample.loss.has_classes:  # Newton's step overshoots for a rare class.
                step /= np.maximum(np.abs(step * change).max(axis=0) / MAX_LOGIT_STEP, 1)
            self.coefficients += step * direction
            self.scores += step * change
        rows = np.arange(len(self.folds))
        return self.scores.reshape(len(rows), N_FOLDS, -1)[rows, self.folds]

    def measure_fit(self, scores: np.ndarray) -> float:
        """The explained sum of squares, with a free scale, because a learner follows."""
        covariances = self.sample.weight @ (scores * self.centred)
        return float(
            (covariances * np.abs(covariances) / (self.sample.weight @ scores**2 + 1e-12)).sum()
        )

    def average_folds(self) -> TextScorer:
        mean = self.coefficients.reshape(len(self.means), N_FOLDS, self.centred.shape[1]).mean(
            axis=1
        )
        return TextScorer(mean, -self.means @ mean)


def _sum_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)
