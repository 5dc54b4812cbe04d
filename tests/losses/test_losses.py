"""Each loss against scikit-learn or SciPy, and in each family and metalearner."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics
from sklearn.linear_model import PoissonRegressor, QuantileRegressor, Ridge

from subsemble import SuperLearnerRegressor

PARAMETERS = {
    "squared_error": {},
    "absolute_error": {"loss": "absolute_error"},
    "quantile": {"loss": "quantile", "quantile": 0.85},
    "poisson": {"loss": "poisson"},
    "log_loss": {"loss": "log_loss"},
}
each_loss = pytest.mark.parametrize("loss", PARAMETERS)


def compute_risk(loss, y, predictions, weight=None):
    if loss == "log_loss":
        likelihoods = special.xlogy(y, predictions) + special.xlogy(1 - y, 1 - predictions)
        return -np.average(likelihoods, weights=weight)
    if loss == "quantile":
        return metrics.mean_pinball_loss(y, predictions, alpha=0.85, sample_weight=weight)
    metric = {
        "squared_error": metrics.mean_squared_error,
        "absolute_error": metrics.mean_absolute_error,
        "poisson": metrics.mean_poisson_deviance,
    }[loss]
    return metric(y, predictions, sample_weight=weight)


def simulate_data(loss, n_rows, seed=0):
    """Return X, skewed targets (so that the losses differ), and the optimal predictions."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 2))
    mean = np.exp(X[:, 0] + 0.7 * (X[:, 1] > 0))
    if loss == "log_loss":
        return X, rng.binomial(4, mean / (1 + mean)) / 4, mean / (1 + mean)
    factor = {"absolute_error": np.log(2), "quantile": -np.log(0.15)}.get(loss, 1)
    return X, rng.exponential(mean), factor * mean


def fit_ensemble(loss, metalearner, learners=("ridge", "tree")):
    """Return a fitted model, its level-one data, the targets and the weights."""
    X, y, _ = simulate_data(loss, 300)
    weight = 1 + np.arange(300) % 3
    model = SuperLearnerRegressor(learners, metalearner=metalearner, **PARAMETERS[loss])
    model.set_params(keep_level_one=True, random_state=0).fit(X, y, weight)
    return model, model.level_one().to_numpy(), y, weight


@each_loss
def test_reported_risks_and_convex_weights_match_scipy(loss):
    model, columns, y, weight = fit_ensemble(loss, "convex")
    summary = model.summary()
    assert list(summary["risk"]) == pytest.approx(
        [compute_risk(loss, y, c, weight) for c in columns.T]
    )
    optimum = optimize.minimize_scalar(
        lambda fraction: compute_risk(loss, y, columns @ [fraction, 1 - fraction], weight),
        bounds=(0, 1),
    )
    assert compute_risk(loss, y, columns @ summary["weight"], weight) < optimum.fun * (1 + 1e-4)
    constant = optimize.minimize_scalar(
        lambda value: compute_risk(loss, y, np.full(300, value), weight),
        bounds=(0.01, y.max() - 0.01),
    )
    assert model.constant_risk_ == pytest.approx(constant.fun, rel=1e-4)


@pytest.mark.parametrize(
    ("loss", "estimator", "link"),
    [
        ("poisson", PoissonRegressor(alpha=0, tol=1e-9), np.log),
        ("quantile", QuantileRegressor(quantile=0.85, alpha=0), np.asarray),
        ("absolute_error", QuantileRegressor(alpha=0), np.asarray),
    ],
)
def test_unconstrained_metalearner_minimises_the_loss(loss, estimator, link):
    model, columns, y, weight = fit_ensemble(loss, "ols")
    actual = model.fitted_metalearners()[0].predict(columns[:, :, None], None)[:, 0]
    expected = estimator.fit(link(columns), y, weight).predict(link(columns))
    assert compute_risk(loss, y, actual, weight) == pytest.approx(
        compute_risk(loss, y, expected, weight), rel=1e-3
    )


@each_loss
def test_each_family_and_metalearner_approaches_the_bayes_risk(regressor, loss):
    (X, y, _), (new, truth, best) = simulate_data(loss, 900), simulate_data(loss, 3000, seed=1)
    model = regressor(["ridge", "linear"], keep_level_one=True, **PARAMETERS[loss]).fit(X, y)
    for metalearner in ("convex", "nonnegative", "ols", "best", "average", Ridge()):
        actual = model.with_metalearner(metalearner).predict(new)
        assert compute_risk(loss, truth, actual) < 1.2 * compute_risk(loss, truth, best), (
            metalearner
        )
        assert actual.mean() == pytest.approx(best.mean(), rel=0.2), metalearner


@pytest.mark.parametrize("loss", list(PARAMETERS)[1:])
def test_each_default_learner_optimises_the_loss(loss):
    (X, y, _), (new, _, best) = simulate_data(loss, 500), simulate_data(loss, 1000, seed=1)
    model = SuperLearnerRegressor(cv=3, keep_level_one=True, random_state=0, **PARAMETERS[loss])
    means = model.fit(X, y).predict_learners(new).mean()
    assert means.to_dict() == pytest.approx(dict.fromkeys(means.index, best.mean()), rel=0.17)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "poisson"}, "y >= 0"),
        ({"loss": "log_loss"}, "from 0 to 1"),
        ({"quantile": 0.9}, "needs loss='quantile'"),
        ({"loss": "absolute_error", "metalearner": "nnls"}, "nnls"),
        ({"metalearner": "auc"}, "two classes"),
    ],
)
def test_inputs_incompatible_with_the_loss_are_rejected(rng, parameters, message):
    X = rng.normal(size=(30, 1))
    with pytest.raises(ValueError, match=message):
        SuperLearnerRegressor(["mean"], **parameters).fit(X, X[:, 0])
