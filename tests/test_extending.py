"""What docs/architecture.md asks of a new loss or model is enough."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.learners import Learner
from subsemble.losses import LOSSES, Loss
from subsemble.losses.regression import Poisson


class MinimalLoss(Loss):
    label = "squared error"

    def compute_losses(self, y, predictions):
        return (y - predictions[:, 0]) ** 2

    def get_boosting_objective(self):
        return {"objective": "l2"}

    def compute_gradient(self, targets, predictions):
        return (predictions - targets).astype(float)  # `mlp` passes single precision

    def compute_quadratic(self, y, predictions):
        return y, np.ones(len(y))


@pytest.mark.parametrize("learner", ["ridge", "boosting", "mlp"])
def test_a_minimal_loss_estimates_the_mean(monkeypatch, rng, learner):
    monkeypatch.setitem(LOSSES, "minimal", MinimalLoss)
    X = rng.normal(size=(300, 2))
    y = 360 + 50 * X[:, 0] + rng.normal(size=300)
    model = SuperLearnerRegressor([learner], loss="minimal", random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95


class GammaLoss(Poisson):
    """Its log link is not the canonical one."""

    def compute_losses(self, y, predictions):
        return 2 * (y / predictions[:, 0] - 1 - np.log(y / predictions[:, 0]))

    def compute_quadratic(self, y, predictions):
        return y, 1 / predictions**2


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_ridge_supports_any_variance_under_a_log_link(monkeypatch, rng, scale):
    monkeypatch.setitem(LOSSES, "gamma", GammaLoss)
    X = rng.normal(size=(900, 2))
    y = scale * rng.gamma(5, np.exp(0.7 * X[:, 0]) / 5)
    model = SuperLearnerRegressor(["ridge"], loss="gamma", metalearner="convex").fit(X, y)
    expected = GammaRegressor(alpha=0).fit(X, y).predict(X)
    assert np.median(np.abs(model.predict(X) / expected - 1)) < 0.01


def test_a_model_need_not_be_hashable(rng):
    @dataclass(frozen=True)
    class Frequencies:
        values: np.ndarray

        def predict(self, features):
            return np.tile(self.values, (len(features), 1))

    class FrequencyLearner(Learner):
        def fit_rows(self, sample, rows, seed):
            return Frequencies(sample.compute_mean(rows))

    X = rng.normal(size=(40, 1))
    model = SuperLearnerClassifier([FrequencyLearner()]).fit(X, np.arange(40) < 10)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[0.75, 0.25]], atol=1e-3)
