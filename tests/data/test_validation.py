"""Folds from time, from few groups and from frequency tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold, LeaveOneGroupOut

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor, evaluate


class LastTimeRegressor(RegressorMixin, BaseEstimator):
    """Predicts the latest time that it was trained on, which is in the first column."""

    def fit(self, X, y):
        self.last_ = X[:, 0].max()
        return self

    def predict(self, X):
        return np.full(len(X), self.last_)


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: days,
        lambda days: pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(days, "D"),
        lambda days: (np.datetime64("2020-01-01") + days).astype(str),
    ],
    ids=["numbers", "dates", "text"],
)
def test_with_time_each_row_is_predicted_from_earlier_rows(rng, convert):
    days = rng.permutation(np.repeat(np.arange(60), 3))
    X, y = np.c_[days, rng.normal(size=180)], rng.normal(size=180)
    model = SuperLearnerRegressor([("last", LastTimeRegressor())], bound_predictions=False)
    expected = np.where(days < 10, np.nan, days // 10 * 10 - 1)
    model.set_params(keep_level_one=True).fit(X, y, time=convert(days))
    assert_array_equal(model.level_one()["last"], expected)
    assert model.validation_.startswith("forecasts")
    _, held_out = evaluate(model, X, y, time=convert(days), return_predictions=True)
    assert_array_equal(held_out["last"].reindex(range(180)), expected)


def test_with_time_the_risk_is_that_of_forecasts(regressor, rng):
    """Over a horizon h, the variance of a random walk is h. A period is 100 steps long."""
    time = np.arange(600)
    X, y = np.c_[time, rng.normal(size=600)], rng.normal(size=600).cumsum()
    assert regressor(["tree"]).fit(X[:, ::-1], y).risk_ < 15
    assert regressor(["tree"]).fit(X[:, ::-1], y, time=time).risk_ > 20


@pytest.mark.parametrize("is_panel", [False, True])
def test_with_time_and_groups_a_group_is_new_unless_all_start_together(rng, is_panel):
    groups, visits = np.divmod(np.arange(360), 12)
    time = visits if is_panel else visits + 4 * groups
    model = SuperLearnerRegressor(["mean"], keep_level_one=True)
    model.fit(rng.normal(size=(360, 2)), rng.normal(size=360), groups=groups, time=time)
    assert_array_equal(model.folds()["fold"], visits // 2 - 1 if is_panel else groups // 5 - 1)


@pytest.mark.parametrize(
    ("time", "cv", "message"),
    [
        (np.zeros(30), None, "time has too few distinct values"),
        (["spring", "autumn"] * 15, None, "time must hold dates or numbers.*'spring'"),
        ("date", None, "time must hold a date or a number for each row"),
        ([*range(29), np.nan], None, "time contains NaN"),
        (np.arange(30), KFold(3), "With time, cv must be the number"),
    ],
)
def test_an_unusable_time_is_rejected(rng, time, cv, message):
    with pytest.raises(ValueError, match=message):
        SuperLearnerRegressor(["mean"], cv=cv).fit(rng.random((30, 2)), rng.random(30), time=time)


@pytest.mark.parametrize("centre_count", [2, 4])
@pytest.mark.parametrize("cv", [5, LeaveOneGroupOut()], ids=["default", "leave one out"])
def test_each_of_few_groups_is_a_fold(kind, centre_count, cv):
    (X, y), centres = kind.data(160), np.arange(160) % centre_count
    folds = kind(keep_level_one=True).fit(X, y, groups=centres).folds()["fold"]
    _, held_out = evaluate(kind(["linear"]), X, y, cv, groups=centres, return_predictions=True)
    for labels in (folds, held_out["fold"]):
        assert len(set(zip(labels, centres, strict=True))) == labels.nunique() == centre_count


def test_a_splitter_does_not_separate_groups(rng):
    groups = np.arange(120) % 30
    model = SuperLearnerRegressor(["mean"], cv=KFold(4, shuffle=True), keep_level_one=True)
    folds = model.fit(rng.random((120, 2)), rng.random(120), groups=groups).folds()["fold"]
    assert (folds.groupby(groups).nunique() == 1).all()


@pytest.mark.parametrize("columns", [["ward"], ["ward", "sex"]], ids=str)
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_frequency_table_gives_the_fit_of_its_expanded_table(rng, columns, scale):
    people = pd.DataFrame({"ward": rng.choice([*"abcde"], 900), "sex": rng.choice([*"fm"], 900)})
    people["died"] = rng.random(900) < people["ward"].map(
        dict(zip("abcde", [0.1, 0.3, 0.5, 0.7, 0.9], strict=True))
    )
    table = people.value_counts().reset_index()
    model = SuperLearnerClassifier(["ridge", "mean"], random_state=0)
    expected_risk = model.fit(people[columns], people["died"]).risk_
    expected = model.predict_proba(table[columns])
    model.fit(table[columns], table["died"], scale * table["count"])
    assert_allclose(model.predict_proba(table[columns]), expected, atol=0.05)
    assert model.risk_ == pytest.approx(expected_risk, rel=0.03)


def test_integer_weights_of_individuals_leak_no_target(rng):
    X, y = rng.integers(6, size=(300, 3)), rng.random(300) < 0.5
    model = SuperLearnerClassifier(["forest"], random_state=0).set_params(forest__n_estimators=20)
    assert model.fit(X, y, rng.integers(50, 100, 300)).risk_ > np.log(2)
