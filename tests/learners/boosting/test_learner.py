import numpy as np
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

from subsemble import SuperLearnerRegressor


def test_a_negative_poisson_metric_does_not_select_the_first_round(rng):
    X = rng.normal(size=(3000, 2))
    y = rng.poisson(means := np.where(X[:, 0] > 1.2, 30, 0.2))
    model = SuperLearnerRegressor(["boosting"], loss="poisson", random_state=0)
    deviance = mean_poisson_deviance(y[1000:], model.fit(X[:1000], y[:1000]).predict(X[1000:]))
    assert deviance < 1.5 * mean_poisson_deviance(y[1000:], means[1000:])


def test_a_round_without_a_split_does_not_end_training(rng):
    X = np.c_[rng.normal(size=2500), rng.random(2500) < 0.5]
    y = 3 * np.exp(X[:, 0]) + rng.normal(size=2500)
    model = SuperLearnerRegressor(["boosting"], loss="quantile", quantile=0.9, random_state=0)
    predictions = model.fit(X[:600], y[:600]).predict(X[600:])
    assert mean_pinball_loss(y[600:], predictions, alpha=0.9) < 0.4
