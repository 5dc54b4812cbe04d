"""Lower and upper bounds, extrapolation and trends."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from subsemble import SRTRegressor, SuperLearnerRegressor, SupervisedSubsembleRegressor

pytestmark = pytest.mark.filterwarnings("ignore::subsemble.report.UnusualInputWarning")


@pytest.mark.parametrize("metalearner", ["convex", "ols"])
def test_predictions_and_intervals_stay_within_the_target_bounds(regressor, rng, metalearner):
    X, new = rng.normal(size=(300, 2)), 3 * rng.normal(size=(500, 2))
    y = np.clip(50 + 40 * X[:, 0] + rng.normal(0, 5, 300), 10, 100)
    model = regressor(["ridge", "tree"], metalearner=metalearner).fit(X, y)
    for outputs in (model.predict(new), model.predict_interval(new)):
        assert 10 <= outputs.min() < 15
        assert 95 < outputs.max() <= 100


def test_extrapolation_stops_at_a_limit(regressor, rng):
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + 3 * (X[:, 1] > 0) + rng.normal(0, 0.1, 300)
    model = regressor(["ridge", "tree"]).fit(X, y)
    np.testing.assert_allclose(model.predict(1e4 * np.sign(X)), model.predict(20 * np.sign(X)))


def test_a_subsets_linear_model_is_clipped_to_its_target_range(rng):
    X = pd.DataFrame({"site": np.repeat(["a", "b"], 100), "x": rng.normal(size=200)})
    y = np.where(X["site"] == "a", X["x"], 100 - X["x"])
    model = SupervisedSubsembleRegressor(["linear"], partitioner="site").fit(X, y)
    assert model.predict(X[:1].assign(x=50.0))[0] == pytest.approx(y[:100].max())


def test_a_library_of_linear_models_extrapolates_without_limit(rng):
    X = rng.normal(size=(100, 1))
    model = SuperLearnerRegressor(["linear"]).fit(X, 2 * X[:, 0])
    assert model.predict([[500.0]])[0] == pytest.approx(1000)


def make_trend_data(rng, time):
    """The first 400 rows are the past, over which the trend increases by 12."""
    X = pd.DataFrame({"time": time, "x": rng.normal(size=520)})
    steps = np.asarray((time - time[0]) / (time[400] - time[0]))
    truth = 12 * steps + 2 * np.sin(2 * X["x"])
    return X, truth + rng.normal(0, 0.5, 520), truth


def test_a_trend_in_numeric_years_is_extrapolated(regressor, rng):
    X, y, truth = make_trend_data(rng, 2010 + np.arange(520) // 40)
    model = regressor(["ridge", "boosting"]).fit(X[:400], y[:400])
    assert abs(np.mean(model.predict(X[400:]) - truth[400:])) < 0.7  # 2.4 without the trend


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(3)], ids=["random", "ordered"])
def test_the_default_extrapolates_a_trend_in_a_date(rng, cv):
    X, y, truth = make_trend_data(rng, pd.date_range("2021", periods=520))
    model = SRTRegressor(cv=cv, random_state=0).fit(X[:400], y[:400])
    assert np.mean((model.predict(X[400:]) - truth[400:]) ** 2) < 1  # 2 for a linear model


def test_a_plateau_is_not_extrapolated(rng):
    x = rng.uniform(0, 10, (400, 1))
    y = np.minimum(x[:, 0], 4) + rng.normal(0, 0.2, 400)
    model = SuperLearnerRegressor(["boosting"], random_state=0).fit(x, y)
    assert model.predict([[18.0]])[0] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("is_bounded", [True, False])
@pytest.mark.parametrize("loss", ["poisson", "log_loss"])
def test_an_interval_covers_targets_at_the_boundary_of_the_loss_domain(rng, loss, is_bounded):
    X = rng.normal(size=(6000, 2))
    y = rng.poisson(np.exp(0.5 + 0.5 * X[:, 0]))
    y = np.minimum(y / 4, 1) if loss == "log_loss" else y
    model = SuperLearnerRegressor(["ridge"], loss=loss, bound_predictions=is_bounded)
    model.set_params(random_state=0).fit(X[:3000], y[:3000])
    lower, upper = model.predict_interval(X[3000:]).T
    assert np.mean((lower <= y[3000:]) & (y[3000:] <= upper)) > 0.88


def test_an_increasing_count_is_extrapolated_beyond_its_maximum():
    days = np.arange(400.0)[:, None]
    model = SuperLearnerRegressor(["ridge", "boosting"], random_state=0)
    model.fit(days[:300], np.minimum(days[:300, 0] // 6, 48))
    assert model.predict([[360.0]])[0] == pytest.approx(60, abs=3)


def test_replicates_at_the_ends_of_a_linear_trend_are_not_bounds():
    x = np.repeat(np.arange(1.0, 9), 6)[:, None]
    model = SuperLearnerRegressor(["linear"]).fit(x, 2 * x[:, 0] + 1)
    assert model.predict([[-3], [20]]) == pytest.approx([-5, 41])


def test_a_decreasing_positive_target_stays_positive(rng):
    age = rng.uniform(0, 6, (400, 1))
    model = SuperLearnerRegressor(["ridge", "boosting"], random_state=0)
    predictions = model.fit(age, 900 * np.exp(-0.3 * age[:, 0])).predict([[7], [9], [12]])
    assert (predictions > 0).all() and (np.diff(predictions) < 0).all()
    assert predictions == pytest.approx(900 * np.exp(-0.3 * np.array([7, 9, 12])), abs=60)


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_a_quantile_continues_with_its_own_slope(rng, level):
    """The mean is constant, and the spread grows with x."""
    x = rng.uniform(1, 10, (2000, 1))
    model = SuperLearnerRegressor(["ridge", "boosting"], loss="quantile", quantile=level)
    model.set_params(random_state=0).fit(x, x[:, 0] * rng.uniform(-1, 1, 2000))
    slope = np.diff(model.predict([[11], [12]]))[0]
    assert 0.4 < slope / (2 * level - 1) < 1.2  # The held-out rows may choose half of it.


def test_the_weights_decide_the_slope(rng):
    x, is_heavy = rng.uniform(0, 10, (1000, 1)), rng.random(1000) < 0.3
    y = np.where(is_heavy, 1, -1) * x[:, 0] + rng.normal(0, 0.3, 1000)
    model = SuperLearnerRegressor(["boosting"], random_state=0)
    model.fit(x, y, np.where(is_heavy, 1000, 1))
    assert model.predict([[14]])[0] == pytest.approx(14, abs=1)


def test_an_outlying_input_moves_a_linear_learner_no_further_than_the_data_support(rng):
    X = rng.normal(size=(300, 2))
    model = SuperLearnerRegressor(["ridge", "tree"], random_state=0)
    model.fit(X, 0.2 * X[:, 0] + 10 * X[:, 1] + rng.normal(0, 0.1, 300))
    assert abs(model.predict([[999, 0]])[0]) < 2
