"""The estimators with no arguments. These fits are the suite's slowest, so they are few."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss

import subsemble
from subsemble import SRTClassifier, SRTRegressor, SuperLearnerRegressor
from subsemble.report import OutlierWarning

pytestmark = pytest.mark.filterwarnings("error")


def make_degenerate_table(rng, n_rows):
    return pd.DataFrame(
        {
            "x": np.linspace(-1, 1, n_rows),
            "sparse": np.where(np.arange(n_rows) % 3, np.nan, rng.normal(size=n_rows)),
            "empty": np.nan,
            "constant": 7,
            "id": [f"row {i}" for i in range(n_rows)],
            "rare": np.arange(n_rows) == 3,
        }
    )


def test_a_small_degenerate_table_gives_the_same_fit_in_any_units(kind, rng):
    X = make_degenerate_table(rng, 20)
    y = kind.pick(X["x"].to_numpy(), np.repeat([0, 1, 2], [10, 1, 9]))
    model = kind(None, boosting__n_estimators=100).fit(X, y)  # Separable rows never stop it early.
    assert model.score(X, y) > 0.7

    converted = X.assign(x=X["x"] * 1e5 + 1.7e9, sparse=X["sparse"] * 1e-6)
    scale, offset = kind.pick((1e6, -3e8), (1, 0))
    other = clone(model).fit(converted, y * scale + offset)
    predictions = (kind.predict(other, converted) - offset) / scale
    assert_allclose(predictions, kind.predict(model, X), atol=1e-4)


@pytest.fixture(scope="module")
def friedman():
    """Training rows, test rows, and the default model."""
    (X, y), (new, truth) = (make_friedman1(200, 5, noise=s, random_state=s) for s in (1, 0))
    return X, y, new, truth, SRTRegressor(random_state=0).fit(X, y)


def test_the_default_is_accurate_on_friedman1(friedman):
    _, _, new, truth, model = friedman
    assert model.score(new, truth) > 0.97


def test_the_default_is_invariant_to_units_and_n_jobs(friedman):
    X, y, new, _, model = friedman
    scales, offsets = np.geomspace(1e-6, 1e6, 5), np.array([0, 1, -273.15, 1e6, 1.7e9])
    other = SRTRegressor(random_state=0, n_jobs=2).fit(X * scales + offsets, y * 1e-5 + 3)
    assert_allclose(
        (other.predict(new * scales + offsets) - 3) * 1e5, model.predict(new), atol=1e-3
    )


def test_clip_outliers_makes_predictions_robust_to_outliers_in_y(friedman):
    X, y, new, truth, _ = friedman
    with pytest.warns(OutlierWarning, match="2 of"):
        model = SRTRegressor(clip_outliers=True, random_state=0)
        model.fit(X, np.concatenate([[999_999, -5e4], y[2:]]))
    assert model.score(new, truth) > 0.85
    assert np.abs(model.predict(new) - truth).max() < 0.5 * np.ptp(truth)


def test_predictions_are_robust_to_outliers_in_x(friedman):
    X, y, new, truth, _ = friedman
    X = X.copy()
    X[0, 0], X[1, 3], X[2] = 1e9, -1e6, 999
    model = SRTRegressor(random_state=0).fit(X, y)
    assert model.score(new, truth) > 0.9
    assert np.abs(model.predict(new) - truth).max() < 0.5 * np.ptp(truth)


def test_an_outlier_at_predict_changes_no_other_prediction(friedman):
    _, _, new, _, model = friedman
    predictions = model.predict(np.vstack([np.full(5, 1e12), new]))
    assert np.isfinite(predictions[0])
    assert_allclose(predictions[1:], model.predict(new), atol=1e-4)


@pytest.mark.parametrize(("n_columns", "seed"), [(5, 0), (20, 1)])
def test_on_noise_the_loss_is_within_three_percent_of_the_baseline(n_columns, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(3300, n_columns)), rng.normal(size=3300)
    errors = SRTRegressor(random_state=0).fit(X[:300], y[:300]).predict(X[300:]) - y[300:]
    assert np.mean(errors**2) < 1.03 * np.mean((y[:300].mean() - y[300:]) ** 2)

    labels = y > 0.5
    actual = SRTClassifier(random_state=0).fit(X[:300], labels[:300]).predict_proba(X[300:])
    baseline = np.full(3000, labels[:300].mean())
    assert log_loss(labels[300:], actual) < 1.03 * log_loss(labels[300:], baseline)


def fit_clipped_mean(X, y, clip_outliers=True, groups=None):
    model = SuperLearnerRegressor(["mean"], clip_outliers=clip_outliers, random_state=0)
    return model.fit(X, y, groups=groups).predict(X)[0]


@pytest.mark.parametrize("n_outliers", [1, 10])
def test_outliers_are_clipped_to_the_range_of_the_other_targets(rng, n_outliers):
    X, y = (
        rng.normal(size=(200, 2)),
        np.append(rng.normal(size=200 - n_outliers), [9999] * n_outliers),
    )
    with pytest.warns(OutlierWarning):
        assert fit_clipped_mean(X, y) == pytest.approx(np.minimum(y, y[:-n_outliers].max()).mean())


def test_clip_outliers_none_is_rejected(kind):
    with pytest.raises(ValueError, match=r"clip_outliers must be .*True, False.*None"):
        kind(clip_outliers=None).fit(*kind.data())


def test_by_default_a_sentinel_target_is_reported_and_not_clipped(regressor, rng):
    X, y = rng.normal(size=(200, 2)), np.append(rng.normal(size=194), [-999] * 6)
    with pytest.warns(OutlierWarning, match="-999 repeats"):
        model = regressor.in_subsets(1, ["mean"]).fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.01)
    assert model.summary()["risk"].max() > 0.9 * y.var()


def test_a_group_of_outliers_is_clipped(rng):
    ids = np.arange(500) // 5
    X, y = rng.normal(size=(100, 2))[ids], np.where(ids == 0, 9999, rng.normal(size=500))
    with pytest.warns(OutlierWarning):
        assert abs(fit_clipped_mean(X, y, groups=ids)) < 0.5


def test_predictable_or_zero_inflated_large_targets_are_not_clipped(rng):
    X, rare = rng.normal(size=(500, 2)), np.arange(500) < 8
    y = rng.normal(size=500) + 1e3 * rare
    assert fit_clipped_mean(np.column_stack([X, rare]), y) == pytest.approx(y.mean())
    assert fit_clipped_mean(X, y * rare) == pytest.approx((y * rare).mean())


def make_hard_problem(rng, target):
    """Training rows, then test rows. Each column has a different defect."""
    n_rows = 2250
    x = rng.normal(size=(4, n_rows))
    columns = {
        "heavy": rng.standard_cauchy(n_rows),
        "skewed": np.exp(2 * x[0]),
        "incomplete": np.where(x[3] > 0.5, np.nan, x[1]),
        "category": (rng.zipf(1.3, n_rows) % 90).astype(str).astype(object) + "a",
        "remainder": (x[0] + x[1]) - x[0] - x[1],
        "rare": rng.random(n_rows) < 0.005,
    }
    signal = x[0] + np.abs(x[1]) - 1
    y = {
        "counts": rng.poisson(np.exp(signal / 2 - 1)),
        "mostly zero": (signal + x[2] > 2) * rng.gamma(5, 1e4, n_rows),
        "heavy tails": signal + rng.standard_t(3, n_rows),
        "far from zero": 1e9 + np.round(signal + x[2]),
        "skewed noise": rng.lognormal(size=n_rows),
    }[target]
    X = pd.DataFrame(columns)
    return X[:250], y[:250], X[250:], y[250:]


@pytest.mark.parametrize(
    ("seed", "target"),
    list(enumerate(["counts", "mostly zero", "heavy tails", "far from zero", "skewed noise"])),
)
def test_the_default_is_never_much_worse_than_the_mean_or_its_best_learner(seed, target):
    X, y, new, truth = make_hard_problem(np.random.default_rng(seed), target)
    model = SRTRegressor(keep_level_one=True, random_state=seed).fit(X, y)
    error = np.mean((model.predict(new) - truth) ** 2)
    learners = model.predict_learners(new).dropna(axis=1)
    assert error < 1.05 * np.mean((y.mean() - truth) ** 2)
    assert error < 1.15 * (learners.sub(truth, axis=0) ** 2).mean().min()


def test_the_fit_is_independent_of_learner_names_and_order(friedman):
    X, y, new, _, default = friedman
    names = ["mlp", "boosting", "gp", "ridge"]
    reordered = SRTRegressor(names, random_state=0).fit(X, y)
    assert_allclose(reordered.predict(new), default.predict(new), atol=1e-4)

    # A learner's seed depends on its name, so only the set of fits stays the same.
    fit_lists = []
    for prefix in ("", "my_"):
        learners = [(prefix + name, name) for name in names]
        model = SRTRegressor(learners, start_size=150, max_depth=0, cv=2, random_state=0)
        summary = model.fit(X, y).summary()
        fit_lists.append(
            list(summary["learner"].str.removeprefix(prefix) + "@" + summary["fitted_on"])
        )
    assert fit_lists[0] == fit_lists[1]


@pytest.mark.parametrize("layout", ["groups", "wide"])
def test_no_learner_has_an_optimistic_risk_on_noise(layout):
    relative_risks = []
    for rng in map(np.random.default_rng, range(3)):
        ids = np.arange(240) // 4 if layout == "groups" else np.arange(60)
        X = rng.normal(size=(60, 4 if layout == "groups" else 150))[ids]
        X, y = X + rng.normal(0, 0.05, X.shape), rng.normal(size=60)[ids]
        model = SuperLearnerRegressor(cv=3, random_state=0).fit(X, y, groups=ids)
        relative_risks.append(model.summary()["risk"] / y.var())
    assert np.mean(relative_risks, axis=0).min() > 0.93


def test_the_thorough_library_is_accurate_and_reports_stored_rows(tmp_path):
    X, y = make_friedman1(1200, n_features=5, noise=1, random_state=0)
    model = SRTRegressor("thorough", cv=3, random_state=0).fit(X[:200], y[:200])
    subsemble.save(model, tmp_path / "thorough.model")
    model = subsemble.load(tmp_path / "thorough.model")
    assert np.mean((model.predict(X[200:]) - y[200:]) ** 2) < 1.7  # 1 of that is noise
    assert model.learners_keeping_rows() == ["gp"]
