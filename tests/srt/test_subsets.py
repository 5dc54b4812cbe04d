"""SRT preserves the mean of y, and splits only where subsets exist."""

import numpy as np
import pytest

from subsemble import SRTClassifier, SRTRegressor


def simulate_costs(rng, n_rows):
    X = rng.normal(size=(n_rows, 3))
    scores = np.where(X[:, 0] > 0.3, 1.5 + X[:, 1] / 2, -X[:, 2] / 2)
    return X, np.exp(scores + 1.2 * rng.normal(size=n_rows))


@pytest.mark.parametrize(("n_rows", "start_size"), [(1000, None), (4000, 1500)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_mean_of_skewed_targets_is_kept_where_real_splits_exist(
    n_rows, start_size, is_weighted
):
    ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = simulate_costs(rng, n_rows)
        weight = rng.uniform(1, 3, n_rows) if is_weighted else None
        model = SRTRegressor(["ridge", "boosting"], start_size=start_size, random_state=seed)
        predicted = model.fit(X, y, weight).predict(X)
        if model.n_subsets_ > 1:
            ratios.append(np.average(predicted, weights=weight) / np.average(y, weights=weight))
    assert len(ratios) >= 4
    assert np.mean(ratios) == pytest.approx(1, abs=0.02)


def test_the_default_keeps_the_mean_of_rare_large_claims(rng):
    X = rng.normal(size=(500, 3))
    y = (rng.random(500) < np.where(X[:, 0] > 0, 0.07, 0.01)) * rng.gamma(20, 1000, 500)
    predictions = SRTRegressor(random_state=0).fit(X, y).predict(X)
    assert predictions.mean() == pytest.approx(y.mean(), rel=0.05)
    assert predictions.min() >= 0


@pytest.mark.parametrize(
    ("estimator", "make_target"),
    [
        (SRTRegressor, lambda rng: rng.normal(size=400)),
        (SRTRegressor, lambda rng: rng.lognormal(size=400)),
        (SRTClassifier, lambda rng: rng.integers(3, size=400)),
    ],
    ids=["normal", "skewed", "classes"],
)
def test_noise_has_one_subset_in_nine_runs_of_ten(estimator, make_target):
    counts = []
    for rng in map(np.random.default_rng, range(10)):
        model = estimator(["ridge", "mean"], random_state=0)
        counts.append(model.fit(rng.normal(size=(400, 6)), make_target(rng)).n_subsets_)
    assert counts.count(1) >= 9


@pytest.mark.parametrize(("step", "expected_counts"), [(0, [0, 1]), (4, [10])])
def test_the_split_statistic_accounts_for_groups(step, expected_counts):
    is_split, ids = [], np.arange(800) // 8
    for rng in map(np.random.default_rng, range(10)):
        X = rng.normal(size=(100, 4))[ids] + rng.normal(0, 0.05, (800, 4))
        y = step * (X[:, 0] > 0) + rng.normal(size=100)[ids] + rng.normal(0, 0.3, 800)
        model = SRTRegressor(["ridge", "mean"], random_state=0).fit(X, y, groups=ids)
        is_split.append(model.n_subsets_ > 1)
    assert sum(is_split) in expected_counts


def test_a_gain_in_a_negligible_part_of_the_risk_keeps_no_partition(rng):
    X = rng.uniform(size=(7000, 2))
    y = np.where(X[:, 0] < 0.5, X[:, 1] + rng.normal(0, 0.01, 7000), rng.normal(100, 20, 7000))
    model = SRTRegressor(["linear", "tree"], random_state=0).fit(X, y)
    assert model.n_subsets_ == 1
    assert model.set_params(pilot=False).fit(X, y).n_subsets_ > 1


def test_only_a_partition_with_a_gain_keeps_models_of_its_own(rng):
    X = np.column_stack([rng.integers(2, size=5000), rng.normal(size=5000)])
    y = 10 * X[:, 0] + X[:, 0] * np.sin(3 * X[:, 1]) + rng.normal(0, 0.3, 5000)
    learners = ["linear", "knn"]  # Only the first runs on all rows.
    model = SRTRegressor(learners, max_depth=0, random_state=0).fit(X, y)
    assert ["knn" in models for models in model.fitted_learners()] == [False, True]


@pytest.mark.parametrize(("curved", "expected"), [([4, 12], 1), (range(16), 16)])
def test_further_pilots_must_confirm_the_gain_of_the_first_two(rng, monkeypatch, curved, expected):
    monkeypatch.setattr("subsemble.srt.parameters.START_SIZE", 400)
    X = np.column_stack([np.arange(6400) % 16, rng.normal(size=6400)])
    y = 100 * X[:, 0] + 0.45 * np.isin(X[:, 0], curved) * np.sign(np.sin(3 * X[:, 1]))
    y += rng.normal(size=6400)
    monkeypatch.setattr("subsemble.srt.start.MIN_GAIN", 0.08)
    monkeypatch.setattr("subsemble.srt.start.MAX_GAIN", 0.08)
    model = SRTRegressor(["linear", "knn"], max_depth=0, random_state=0).fit(X, y)
    assert model.n_subsets_ == expected
