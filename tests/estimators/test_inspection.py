"""The methods that describe a fitted ensemble."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from subsemble import SRTRegressor, SuperLearnerRegressor


def test_level_one_is_aligned_with_the_input_rows(rng):
    X, y, kept = rng.normal(size=(60, 2)), rng.normal(size=60), np.arange(60) % 3 > 0
    model = SuperLearnerRegressor(["linear"], cv=KFold(4), keep_level_one=True)
    column = model.fit(X, y, sample_weight=kept).level_one()["linear"]
    assert_array_equal(column.notna(), kept)
    assert_allclose(column[kept], cross_val_predict(LinearRegression(), X[kept], y[kept], cv=4))


def test_the_summarys_weights_and_risks_are_those_of_the_tables(kind):
    X, y = kind.data(400)
    model = kind(metalearner="convex", keep_level_one=True).fit(X, y)
    held_out, refitted = model.level_one(), model.predict_learners(X)
    if kind.has_classes:
        held_out, refitted = (table.xs(1, axis=1, level=1) for table in (held_out, refitted))
    total = np.zeros(400)
    for row in model.summary().itertuples():
        origin = row.subset if kind.family == "Subsemble" else row.fitted_on
        name = row.learner if origin == "own" else f"{row.learner}@{origin}"
        rows = model.apply(X) == row.subset if hasattr(model, "apply") else np.ones(400, bool)
        total[rows] += row.weight * (refitted[name][rows] + getattr(row, "intercept", 0))
        error = np.mean((held_out[name] - y)[rows] ** 2)
        assert error == pytest.approx(row.brier if kind.has_classes else row.risk)
    assert_allclose(total, kind.predict(model, X), atol=1e-8)


@pytest.mark.parametrize("metalearner", ["nonnegative", "best", "estimator"])
def test_with_metalearner_equals_a_new_fit_and_does_not_mutate_the_original(kind, metalearner):
    if metalearner == "estimator":
        metalearner = kind.pick(LinearRegression(), LogisticRegression())
    X, y = kind.data()
    params = {"start_size": 150} if kind.family == "SRT" else {}
    model = kind(keep_level_one=True, **params).fit(X, y)
    before, other = kind.predict(model, X), model.with_metalearner(metalearner)
    fresh = kind(metalearner=metalearner, **params).fit(X, y)
    assert_allclose(kind.predict(other, X), kind.predict(fresh, X))
    pd.testing.assert_frame_equal(other.summary(), fresh.summary())
    assert_array_equal(kind.predict(model, X), before)
    assert model.metalearner == "auto"


def test_with_metalearner_refits_no_learner(rng, monkeypatch):
    X, y = rng.normal(size=(200, 2)), rng.normal(size=200)
    model = SRTRegressor([LinearRegression()], cv=2, keep_level_one=True).fit(X, y)
    monkeypatch.delattr(LinearRegression, "fit")
    assert np.isfinite(model.with_metalearner("nonnegative").predict(X)).all()


def test_passthrough_gives_the_metalearner_the_columns(regressor, rng):
    X = pd.DataFrame({"x": rng.normal(size=200), "text": rng.choice(["a", "b"], 200)})
    y = X["x"] + 2 * (X["text"] == "a")
    model = regressor(["mean"], metalearner=LinearRegression(), passthrough=True).fit(X, y)
    assert model.score(X, y) > 0.99
    with pytest.raises(ValueError, match="passthrough"):
        model.set_params(metalearner="convex").fit(X, y)


def test_fitted_learners_are_the_users_estimators(rng):
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    model = SuperLearnerRegressor([("own", LinearRegression()), "knn"], metalearner="average")
    [fitted] = model.fit(X, y).fitted_learners()
    assert_allclose(fitted["own"].coef_, LinearRegression().fit(X, y).coef_)
    assert model.learners_keeping_rows() == ["knn"]
    model.set_params(keep_level_one=True).fit(X, y)
    assert model.learners_keeping_rows() == ["knn", "keep_level_one"]


def test_the_level_one_data_is_kept_only_on_request():
    model = SuperLearnerRegressor(["mean"])
    for method in (model.summary, model.level_one, model.learners_keeping_rows):
        with pytest.raises(NotFittedError):
            method()
    with pytest.raises(ValueError, match="keep_level_one=True"):
        model.fit(np.eye(9), np.arange(9)).level_one()


@pytest.mark.parametrize("verbose", [0, 1])
def test_only_verbose_shows_progress(regressor, capfd, verbose):
    regressor(verbose=verbose).fit(*regressor.data())
    output = capfd.readouterr()
    assert (output.out, "Fitting" in output.err) == ("", bool(verbose))


def test_an_estimator_as_metalearner_can_be_read():
    X = np.arange(40.0)[:, None]
    model = SuperLearnerRegressor(["linear"], metalearner=LinearRegression()).fit(X, 3 * X[:, 0])
    [metalearner] = model.fitted_metalearners()
    assert metalearner.coef_ == pytest.approx([1.0])


def test_only_the_subsets_of_forced_splits_are_marked(rng):
    """The first split is forced, and the search finds a step on its right."""
    x = np.linspace(0, 1, 600)
    y = 10 * (x > 0.5) + 3 * (x > 0.8) + rng.normal(0, 0.1, 600)
    model = SRTRegressor(["mean"], inherit=False, start_size=400).fit(x[:, None], y)
    marks = [True, False, False]
    assert model.rules().str.endswith("(cut by size)").tolist() == marks
    assert model.summary().groupby("subset")["cut_by_size"].first().tolist() == marks
