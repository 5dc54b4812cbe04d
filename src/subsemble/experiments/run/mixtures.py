"""The average mixtures of Zhang, Duchi and Wainwright (2013), which the paper starts from."""

from math import ceil
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from subsemble.runtime.checks import check_number


class _AverageMixture(BaseEstimator):
    """A linear model whose coefficients are the mean of those fitted on random subsets.

    Parameters
    ----------
    n_subsets : int
    resample_share : float, below 1
        At 0 this is AVGM. A fraction r > 0 gives BAVGM, which also fits r of each subset's rows
        and takes (mean - r x resampled mean) / (1 - r). The rows are drawn without replacement,
        as that is what makes a bias of order 1/n cancel.
    random_state : int, RandomState or None
    """

    def __init__(
        self, n_subsets: int = 3, resample_share: float = 0.0, random_state: Any = None
    ) -> None:
        self.n_subsets = n_subsets
        self.resample_share = resample_share
        self.random_state = random_state

    def check_parameters(self) -> None:
        check_number("n_subsets", self.n_subsets, 1, integer=True)
        check_number("resample_share", self.resample_share, 0, 0.99)

    def fit(self, X: Any, y: Any) -> Self:
        self.check_parameters()
        X, y = validate_data(self, X, y)
        self.scaler_ = StandardScaler().fit(X)
        X = self.scaler_.transform(X)

        # Every fit must see every class, or its coefficients would have another shape.
        order = check_random_state(self.random_state).permutation(len(y))
        strata = [order]
        if is_classifier(self):
            self.classes_ = np.unique(y)
            strata = [order[y[order] == label] for label in self.classes_]
        if (min_count := min(map(len, strata))) < self.n_subsets:
            raise ValueError(f"n_subsets={self.n_subsets} needs as many rows, not {min_count}")

        def average_coefficients(fraction: float) -> np.ndarray:
            fits = []
            for subset in range(self.n_subsets):
                parts = [stratum[subset :: self.n_subsets] for stratum in strata]
                rows = np.concatenate([part[: ceil(fraction * len(part))] for part in parts])
                model = LogisticRegression() if is_classifier(self) else LinearRegression()
                model.fit(X[rows], y[rows])
                fits.append(np.column_stack([model.intercept_, np.atleast_2d(model.coef_)]))
            return np.mean(fits, axis=0)

        self.coefficients_ = average_coefficients(1)
        if r := self.resample_share:
            self.coefficients_ = (self.coefficients_ - r * average_coefficients(r)) / (1 - r)
        self.n_subsets_ = self.n_subsets
        return self

    def _compute_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self.scaler_.transform(validate_data(self, X, reset=False))
        return self.coefficients_[:, 0] + X @ self.coefficients_[:, 1:].T


class AverageMixtureRegressor(RegressorMixin, _AverageMixture):
    """AVGM or BAVGM of least squares."""

    def predict(self, X: Any) -> np.ndarray:
        return self._compute_scores(X)[:, 0]


class AverageMixtureClassifier(ClassifierMixin, _AverageMixture):
    """AVGM or BAVGM of logistic regression, with a unit L2 penalty on standardised columns."""

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._compute_scores(X)
        if len(self.classes_) == 2:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        return softmax(scores, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
