"""The `elastic_net` and `lasso` learners: glmnet's penalty path, with inner cross-validation."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import assign_inner_folds
from subsemble.learners.linear import gram
from subsemble.learners.linear.least_squares import GramLearner, LinearModel
from subsemble.learners.linear.logistic import LogisticProblem
from subsemble.learners.models import Model
from subsemble.runtime.checks import check_number
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.tags import saved_as

# Fractions of the maximum penalty: glmnet's defaults for n_rows > n_columns, and otherwise.
_LONG_PATH, _SHORT_PATH = np.geomspace(1, 1e-4, 100), np.geomspace(1, 1e-2, 100)
# With many columns the end of the path dominates the cost, so extend it only while it improves.
_MAX_UNSTAGED_COLUMNS, _STAGES, _N_ITER_NO_CHANGE = 100, (45, 60, 75, 100), 8
# Above this many rows x classes, one inner fold selects the penalty, and for ridge a coarser grid.
MAX_CV_CELLS = 6000


class _PenaltyPath(GramLearner):
    l1_ratio: float
    n_folds: int

    def check_parameters(self) -> None:
        check_number("l1_ratio", self.l1_ratio, 0.001, 1)
        check_number("n_folds", self.n_folds, 2, integer=True)

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        if sample.loss.has_classes:
            return fit_penalised_logistic(sample, rows, seed, self.l1_ratio, min(self.n_folds, 5))
        labels = assign_inner_folds(sample, rows, self.n_folds, seed)
        rows = rows[np.argsort(labels, kind="stable")]
        X = sample.features.dense
        design, means = gram.make_weighted_design(X, sample.y, sample.weight, rows)
        total, l1_ratio = design.T @ design, float(self.l1_ratio)
        ratios = _LONG_PATH if len(rows) > X.shape[1] else _SHORT_PATH
        penalties = ratios * _compute_max_correlation(total) / l1_ratio
        edges = pairwise([0, *np.cumsum(np.bincount(labels)).tolist()])
        folds = [design[start:stop] for start, stop in edges if stop - start < len(rows)]
        for length in _STAGES if X.shape[1] > _MAX_UNSTAGED_COLUMNS else _STAGES[-1:]:
            path = gram.solve_penalty_path(total, penalties[:length], l1_ratio, True)
            errors = np.zeros(len(path))
            for fold in folds:
                check_deadline()
                errors += gram.compute_path_errors(total, fold, penalties[: len(path)], l1_ratio)
            if len(path) < length or errors.argmin() < length - _N_ITER_NO_CHANGE:
                break
        return LinearModel(gram.restore_intercept(path[errors.argmin()], means)[None])


@saved_as("ElasticNet")
@dataclass(eq=False, repr=False)
class ElasticNet(_PenaltyPath):
    """An elastic net on standardised columns, with the penalty of lowest inner-fold error.

    Parameters
    ----------
    l1_ratio : float, default=0.5
        The L1 fraction of the penalty.
    n_folds : int, default=10
        The number of inner folds. Classification uses at most 5.
    """

    name = "elastic_net"

    l1_ratio: float = 0.5
    n_folds: int = 10


@saved_as("Lasso")
@dataclass(eq=False, repr=False)
class Lasso(_PenaltyPath):
    """The lasso at `cv.glmnet`'s `lambda.min`, from `n_folds` inner folds."""

    name = "lasso"
    l1_ratio = 1.0

    n_folds: int = 10


def _compute_max_correlation(products: np.ndarray) -> float:
    cov = gram.compute_covariance(products)
    scales = np.sqrt(np.diag(cov)[:-1] * cov[-1, -1])
    return float(np.max(np.abs(cov[-1, :-1]) / np.where(scales > 0, scales, np.inf), initial=1e-12))


def fit_penalised_logistic(
    sample: Sample, rows: np.ndarray, seed: int, l1_ratio: float, n_folds: int
) -> LinearModel:
    """Decrease the penalty in all inner folds together, until the held-out log loss increases."""
    X, targets, weight = sample.features.dense[rows], sample.targets[rows], sample.weight[rows]
    problem = LogisticProblem.from_data(X, targets, weight, sparse=l1_ratio > 0)
    labels = assign_inner_folds(sample, rows, n_folds, seed)
    folds = range(labels.max() + 1 if labels.any() else 0)
    ratios = np.geomspace(1, 1e-8, 29)
    if targets.size > MAX_CV_CELLS:
        folds, ratios = folds[:1], ratios if l1_ratio else ratios[::2]
    trains = [problem.take(labels != v) for v in folds]
    tests = [problem.take(labels == v) for v in folds]
    fold_weights = [problem.weight[labels == v].sum() for v in folds]
    fold_fits = [train.fit_intercepts() for train in trains]
    best_penalty, best_loss, start, n_increases = 0.0, np.inf, problem.fit_intercepts(), 0.0
    for penalty in problem.compute_max_penalty() / max(l1_ratio, 0.1) * ratios:
        check_deadline()
        l1, l2 = penalty * l1_ratio, penalty * (1 - l1_ratio)
        fold_fits = [trains[v].solve(fold_fits[v], l1, l2) for v in folds]
        loss = sum(tests[v].compute_loss(fold_fits[v]) * fold_weights[v] for v in folds)
        if loss < best_loss * (1 - 1e-4):
            best_penalty, best_loss, n_increases = penalty, loss, 0.0
            if folds:
                present = trains[0].targets.any(axis=1)  # Absent classes keep their intercepts.
                start[present] = fold_fits[0][present]
        # The loss may decrease again after a plateau, so a slight increase counts half.
        elif (n_increases := n_increases + (1 if loss > 1.01 * best_loss else 0.5)) >= 2:
            break
    fit = problem.solve(start, best_penalty * l1_ratio, best_penalty * (1 - l1_ratio))
    return LinearModel(problem.unscale_coefficients(fit), "softmax")
