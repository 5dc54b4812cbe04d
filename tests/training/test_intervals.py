"""Intervals have their nominal coverage on new rows, and adapt to the local noise."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import norm

from subsemble import SuperLearnerRegressor


def simulate_patients(rng, n_patients, n_visits=1):
    """The noise is 0.3 where the first column is negative, and 1.5 elsewhere."""
    ids = np.repeat(np.arange(n_patients), n_visits)
    X = rng.uniform(-1, 1, (n_patients, 3))[ids] + rng.normal(0, 1e-3, (len(ids), 3))
    noise = 0.96 * rng.normal(size=n_patients)[ids] + 0.28 * rng.normal(size=len(ids))
    return X, 2 * X[:, 1] + np.where(X[:, 0] < 0, 0.3, 1.5) * noise, ids


def is_covered(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


def test_coverage_and_local_widths(regressor, rng):
    (X, y, _), (new, truth, _) = simulate_patients(rng, 3000), simulate_patients(rng, 4000)
    model = regressor(["linear"]).fit(X, y)
    for level in (0.5, 0.9, 0.98):
        assert is_covered(model.predict_interval(new, level), truth).mean() == pytest.approx(
            level, abs=0.03
        )
    widths = np.diff(model.predict_interval(new))[:, 0]
    for rows, noise in [(new[:, 0] < 0, 0.3), (new[:, 0] > 0, 1.5)]:
        assert np.median(widths[rows]) == pytest.approx(2 * norm.ppf(0.95) * noise, rel=0.2)


def test_with_groups_intervals_cover_new_groups(regressor, rng):
    new, truth, _ = simulate_patients(rng, 2000)
    coverages = []
    for X, y, ids in (simulate_patients(rng, 150, 5) for _ in range(4)):
        ends = regressor().fit(X, y, groups=ids).predict_interval(new)
        coverages.append(is_covered(ends, truth).mean())
    assert 0.87 < np.mean(coverages) < 0.95


def test_coverage_is_weighted(regressor, rng):
    X, is_heavy = rng.normal(size=(2000, 2)), np.arange(2000) % 2 == 0
    y = X[:, 0] + np.where(is_heavy, 2, 0.2) * rng.normal(size=2000)
    ends = regressor(["linear"]).fit(X, y, np.where(is_heavy, 100, 1)).predict_interval(X)
    assert is_covered(ends, y)[is_heavy].mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_skewed_errors_give_equal_tail_probabilities(rng, loss):
    X = rng.uniform(size=(6000, 2))
    y = rng.gamma(3, np.exp(X[:, 0]))
    model = SuperLearnerRegressor(["ridge"], loss=loss, random_state=0).fit(X[:2000], y[:2000])
    lower, upper = model.predict_interval(X[2000:], 0.8).T
    tails = [np.mean(y[2000:] < lower), np.mean(y[2000:] > upper)]
    assert tails == pytest.approx([0.1, 0.1], abs=0.025)


def test_exposure_weights_keep_the_unweighted_coverage(rng):
    X, exposure = rng.normal(size=(4000, 2)), np.exp(rng.uniform(0, 5, 4000))
    y = rng.poisson(np.exp(X[:, 0] / 2) * exposure) / exposure
    model = SuperLearnerRegressor(["ridge"], loss="poisson", random_state=0)
    ends = model.fit(X[:1000], y[:1000], exposure[:1000]).predict_interval(X[1000:])
    assert is_covered(ends, y[1000:]).mean() == pytest.approx(0.9, abs=0.03)


def test_with_prediction_adds_the_prediction_as_the_first_column(regressor):
    X, y = regressor.data()
    model = regressor().fit(X, y)
    expected = np.column_stack([model.predict(X), model.predict_interval(X, 0.8)])
    assert_array_equal(model.predict_interval(X, 0.8, with_prediction=True), expected)


def test_prediction_intervals_false_changes_only_predict_interval(regressor):
    X, y = regressor.data()
    expected = regressor().fit(X, y, time=X[:, 2])
    model = regressor(prediction_intervals=False, keep_level_one=True).fit(X, y, time=X[:, 2])
    assert_array_equal(model.predict(X), expected.predict(X))
    assert model.risk_ == expected.risk_
    for fitted in (model, model.with_metalearner("best")):
        with pytest.raises(ValueError, match="prediction_intervals=True"):
            fitted.predict_interval(X)


def test_few_groups_without_a_group_effect_do_not_widen_intervals(rng):
    X, y = rng.normal(size=(4000, 2)), rng.normal(size=4000)
    model = SuperLearnerRegressor(["ridge"], random_state=0)
    ends = model.fit(X[:1000], y[:1000], groups=np.arange(1000) % 4).predict_interval(X[1000:])
    assert is_covered(ends, y[1000:]).mean() == pytest.approx(0.9, abs=0.03)


def test_an_exact_relation_gets_an_interval_as_wide_as_rounding_errors(rng):
    X = rng.uniform(size=(300, 1))
    model = SuperLearnerRegressor(["linear"], random_state=0).fit(X, X[:, 0])
    widths = np.diff(model.predict_interval(X))
    assert 1e-5 < np.median(widths) < 1e-4
