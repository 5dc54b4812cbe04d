"""A new unit is predicted about as well as by a model without the unit ID column."""

import numpy as np
import pandas as pd
import pytest

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.report import UnusualInputWarning

pytestmark = pytest.mark.filterwarnings("ignore::subsemble.report.UnusualInputWarning")


def simulate_panel(rng, first_unit, unit_count, row_count, dtype="category"):
    """The units' effects have a variance of 4, and the noise one of 0.25."""
    units = np.repeat(np.arange(unit_count), row_count)
    X = pd.DataFrame({"unit": first_unit + units, "x": rng.normal(size=len(units))})
    effects = rng.permutation(np.sqrt(12) * np.linspace(-1, 1, unit_count))
    return X.astype({"unit": dtype}), effects[units] + X["x"] + rng.normal(0, 0.5, len(units))


@pytest.mark.parametrize("learner", ["ridge", "gp", "boosting", "mlp"])
@pytest.mark.parametrize(("unit_count", "row_count"), [(20, 20), (80, 6)])
def test_new_units_get_the_mean_and_a_wider_interval(rng, learner, unit_count, row_count):
    X, y = simulate_panel(rng, 0, unit_count, row_count)
    X_test, y_test = simulate_panel(rng, 1000, 500, 1)
    model = SuperLearnerRegressor([learner], cv=3, random_state=0).fit(X[1:], y[1:])
    assert model.risk_ < 1
    assert np.mean((model.predict(X_test) - y_test) ** 2) < 1.15 * 4.25
    lower, upper = model.predict_interval(X_test).T
    assert 0.85 < np.mean((lower <= y_test) & (y_test <= upper)) < 0.98


@pytest.mark.parametrize("dtype", ["category", int])
def test_a_class_that_the_unit_determines_is_uncertain_for_a_new_unit(rng, dtype):
    X, y = simulate_panel(rng, 0, 100, 6, dtype)
    is_high = y.groupby(X["unit"]).transform("mean") > 0
    model = SuperLearnerClassifier(["boosting"], random_state=0).fit(X, is_high)
    assert model.score(X, is_high) > 0.95
    probabilities = model.predict_proba(simulate_panel(rng, 1000, 200, 1, dtype)[0])
    assert np.abs(probabilities - 0.5).mean() < 0.15


def test_a_quantile_of_new_units_includes_their_spread(rng):
    X_test, y_test = simulate_panel(rng, 1000, 1000, 1)
    model = SuperLearnerRegressor(["ridge"], loss="quantile", quantile=0.9, random_state=0)
    predictions = model.fit(*simulate_panel(rng, 0, 40, 15)).predict(X_test)
    assert np.mean(y_test <= predictions) == pytest.approx(0.9, abs=0.05)


def test_one_unseen_category_in_one_row_is_reported(rng):
    model = SuperLearnerRegressor(["ridge"]).fit(*simulate_panel(rng, 0, 80, 6))
    with pytest.warns(UnusualInputWarning, match="'unit' holds categories .* such as '1000'"):
        model.predict(simulate_panel(rng, 1000, 1, 1)[0])
