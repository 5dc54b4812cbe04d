"""Alternative interpretations of the SRT paper's method, for the experiment `readings`."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path_gram

from subsemble.experiments.run.rows import LabeledData


class SharedIntercept:
    """A fitted SRT whose slopes are fitted again, with one intercept for all its subsets."""

    def __init__(self, srt: Any, train: LabeledData) -> None:
        self.srt = srt
        self.n_subsets_, self.subset_counts_ = srt.n_subsets_, srt.subset_counts_
        self.apply = srt.apply
        design = self._make_design_matrix(srt.level_one(), train.X)
        root_weight = np.sqrt(train.roles.get("weights", np.ones(len(train))))
        self.coef_ = np.linalg.lstsq(design * root_weight[:, None], train.y * root_weight)[0]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._make_design_matrix(self.srt.predict_learners(X), X) @ self.coef_

    def _make_design_matrix(self, level_one: pd.DataFrame, X: pd.DataFrame) -> np.ndarray:
        """Return a column of ones, then each learner's predictions in each subset."""
        predictions, subset = level_one.fillna(0).to_numpy(), self.apply(X)[:, None]
        parts = [np.where(subset == each, predictions, 0) for each in range(self.n_subsets_)]
        return np.column_stack([np.ones(len(X)), *parts])


class OneStandardErrorLasso(RegressorMixin, BaseEstimator):
    """The lasso at glmnet's `lambda.1se`.

    That is the largest penalty whose cross-validated error is within one standard error of the
    minimum.
    """

    def __init__(self, n_folds: int = 10, random_state: int | None = None) -> None:
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = np.asarray(X, float), np.asarray(y, float)
        scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        X = X / scale
        max_penalty = np.abs(X.T @ (y - y.mean())).max() / len(y)
        penalties = max_penalty * np.geomspace(1, 1e-4 if len(y) > X.shape[1] else 1e-2, 100)

        fold = np.random.default_rng(self.random_state).permutation(len(y)) % self.n_folds
        errors = []
        for is_test in (fold == each for each in np.unique(fold)):
            intercepts, slopes = _compute_lasso_path(X[~is_test], y[~is_test], penalties)
            residuals = y[is_test, None] - intercepts - X[is_test] @ slopes
            errors.append(np.mean(residuals**2, axis=0))
        mean, std = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1)
        limit = mean.min() + std[mean.argmin()] / np.sqrt(len(errors))
        self.alpha_ = penalties[np.argmax(mean <= limit)]

        intercepts, slopes = _compute_lasso_path(X, y, np.array([self.alpha_]))
        self.intercept_, self.coef_ = intercepts[0], slopes[:, 0] / scale
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.intercept_ + np.asarray(X, float) @ self.coef_


def _compute_lasso_path(X: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> tuple[Any, Any]:
    """The path is piecewise linear, and LARS finds its knots faster than coordinate descent."""
    centred = X - X.mean(axis=0)
    gram = centred.T @ centred
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        knots, _, at_knots = lars_path_gram(
            centred.T @ y, gram, n_samples=len(y), method="lasso", alpha_min=penalties[-1]
        )
    slopes = np.array([np.interp(-penalties, -knots, row) for row in at_knots])
    return y.mean() - X.mean(axis=0) @ slopes, slopes
