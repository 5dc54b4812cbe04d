import numpy as np
from scipy.special import expit

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor


def make_additive_data(rng):
    X = rng.uniform(-2, 2, (1000, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 - 1


def test_gam_fits_additive_terms_and_ignores_interactions(rng):
    X, truth = make_additive_data(rng)
    y = truth + 0.3 * X[:, 0] * X[:, 2] + rng.normal(0, 0.2, 1000)
    actual = SuperLearnerRegressor(["gam"], random_state=0).fit(X, y).predict(X)
    assert np.mean((actual - truth) ** 2) < 0.02


def test_gam_classifier_is_additive_in_log_odds(rng):
    X, truth = make_additive_data(rng)
    model = SuperLearnerClassifier(["gam"], random_state=0).fit(X, rng.random(1000) < expit(truth))
    assert np.abs(model.predict_proba(X)[:, 1] - expit(truth)).mean() < 0.06
