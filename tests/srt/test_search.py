import re
import time
from ast import literal_eval

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from subsemble import SRTClassifier, SRTRegressor, SubsembleRegressor, SuperLearnerRegressor


def make_histogram(rng, n_rows=800, noise=1.0):
    x = rng.random((n_rows, 1))
    bins = (4 * x[:, 0]).astype(int)
    return x, np.array([0, 6, 2, 9])[bins] + rng.normal(0, noise, n_rows), bins


def make_linear_data(rng, n_rows=800):
    X = rng.normal(size=(n_rows, 3))
    return X, 3 * X[:, 0] + rng.normal(size=n_rows)


def make_recorder(sizes, seconds=0.0):
    """A LinearRegression that appends the row count of each fit to `sizes`."""

    class Recorder(LinearRegression):
        def fit(self, X, y):
            sizes.append(len(X))
            time.sleep(seconds)
            return super().fit(X, y)

    return Recorder()


def test_the_histogram_of_section_5_1(rng):
    """With the mean as the only learner, SRT finds the bins, and random subsets cannot."""
    (x, y, _), (new_x, truth, bins) = make_histogram(rng), make_histogram(rng, noise=0)
    srt = SRTRegressor.paper(learners=["mean"], random_state=0).fit(x, y)
    assert srt.n_subsets_ == 4
    assert adjusted_rand_score(bins, srt.apply(new_x)) > 0.98
    assert np.median(np.abs(srt.predict(new_x) - truth)) < 0.15
    for n_subsets in range(1, 5):
        random = SubsembleRegressor(["mean"], n_subsets=n_subsets, metalearner="ols", cv=10)
        assert random.set_params(random_state=0).fit(x, y).score(new_x, truth) <= 0


def test_paper_has_the_papers_parameters():
    expected = {
        **{"metalearner": "ols", "cv": 10, "inherit": False, "search": "full", "split": "cart"},
        **{"min_leaf_size": 20, "min_split_size": 60, "cp": 0.01, "max_depth": 30},
        **{"tree__min_split_size": 20, "tree__min_leaf_size": 7, "tree__cp": 0.01},
        **{"forest__n_estimators": 500, "forest__out_of_bag": False, "lasso__n_folds": 10},
    }
    assert expected.items() <= SRTRegressor.paper().get_params().items()
    assert list(dict(SRTRegressor.paper().learners)) == ["linear", "lasso", "tree", "forest"]


def test_the_selection_risk_is_the_metalearners_residual_in_each_subset(rng):
    (x, y, _), weight, fold = make_histogram(rng), rng.uniform(0.2, 3, 800), np.arange(800) % 5
    model = SRTRegressor.paper(learners=["linear"], cv=PredefinedSplit(fold)).fit(x, y, weight)
    loss = 0.0
    for rows in (model.apply(x) == j for j in range(model.n_subsets_)):
        held_out = np.empty((800, 1))
        for v in range(5):
            train = rows & (fold != v)
            fit = LinearRegression().fit(x[train], y[train], weight[train])
            held_out[fold == v, 0] = fit.predict(x[fold == v])
        combined = LinearRegression().fit(held_out[rows], y[rows], weight[rows]).predict(held_out)
        loss += weight[rows] @ (y - combined)[rows] ** 2
    assert model.selection_risks_.min() == pytest.approx(loss / weight.sum())
    assert model.n_subsets_ == model.subset_counts_[model.selection_risks_.argmin()]


def test_the_partition_is_weighted_cart_and_gini_for_classes(rng):
    X, weight = rng.normal(size=(500, 3)), rng.uniform(0.2, 3, 500)
    y = X[:, 0] + X[:, 1] + rng.normal(0, 0.3, 500)
    params = {"inherit": False, "max_depth": 2, "cp": 0.0}
    for estimator_class, reference_class, target in [
        (SRTRegressor, DecisionTreeRegressor, y),
        (SRTClassifier, DecisionTreeClassifier, np.digitize(y, [-0.6, 0.6])),
    ]:
        subsets = estimator_class(["mean"], **params).fit(X, target, weight).apply(X)
        reference = reference_class(max_depth=2, min_samples_leaf=20).fit(X, target, weight)
        assert adjusted_rand_score(subsets, reference.apply(X)) == 1


def test_each_node_is_fitted_once_for_all_sub_trees(rng):
    sizes = []
    model = SRTRegressor.paper(learners=[make_recorder(sizes)], cv=3).fit(*make_histogram(rng)[:2])
    assert 0 < len(sizes) <= (3 + 1) * (2 * model.subset_counts_[-1] - 1)


def test_an_exact_fit_is_not_split(rng):
    X = rng.normal(size=(400, 2))
    for inherit in (False, True):
        model = SRTRegressor(["linear"], inherit=inherit, search="full", random_state=0)
        assert model.fit(X, X @ [3, 1]).subset_counts_[-1] > model.n_subsets_ == 1
        assert model.set_params(search="penalised").fit(X, X @ [3, 1]).n_subsets_ == 1


def test_greedy_stops_fitting_at_the_first_risk_increase(rng):
    (X, y), full, greedy = make_linear_data(rng), [], []
    SRTRegressor([make_recorder(full)], inherit=False, random_state=0).fit(X, y)
    model = SRTRegressor([make_recorder(greedy)], inherit=False, search="greedy", random_state=0)
    changes = np.diff(model.fit(X, y).selection_risks_)
    assert (changes[:-1] < 0).all() and changes[-1] >= 0
    assert model.n_subsets_ == model.subset_counts_[-2]
    assert len(greedy) == (5 + 1) * (2 * model.subset_counts_[-1] - 1) < len(full)


@pytest.mark.parametrize("inherit", [False, True])
@pytest.mark.parametrize("split", ["cart", "risk"])
@pytest.mark.parametrize("search", ["full", "greedy", "penalised"])
def test_every_search_finds_real_steps(rng, search, split, inherit):
    (x, y, _), (new_x, truth, _) = make_histogram(rng), make_histogram(rng, noise=0)
    model = SRTRegressor(["mean"], search=search, split=split, inherit=inherit, random_state=0)
    assert model.fit(x, y).score(new_x, truth) > 0.96


def test_the_penalised_search_rejects_spurious_splits(rng):
    X, y = rng.normal(size=(800, 10)), rng.normal(size=800)
    params = {"inherit": False, "cp": 0.0, "max_depth": 3, "random_state": 0}
    assert SRTRegressor(["mean"], **params).fit(X, y).n_subsets_ > 1
    assert SRTRegressor(["mean"], search="penalised", **params).fit(X, y).n_subsets_ == 1


def test_splitting_by_risk_ignores_effects_that_the_learners_fit(rng):
    X = rng.normal(size=(800, 2))
    y = 10 * X[:, 0] + np.abs(X[:, 1]) + 2 * (X[:, 1] > 0) + rng.normal(0, 0.1, 800)
    model = SRTRegressor(["linear"], inherit=False, max_depth=1, random_state=0)
    assert "x1" not in model.fit(X, y).rules()[0]
    assert model.set_params(split="risk").fit(X, y).rules()[0].startswith("x1 <")


@pytest.mark.parametrize("inherit", [False, True])
@pytest.mark.parametrize("constant", [False, True])
def test_start_size_bounds_every_subset_and_every_external_fit(rng, inherit, constant):
    (X, y), sizes = make_linear_data(rng), []
    model = SRTRegressor([make_recorder(sizes)], start_size=150, inherit=inherit, cv=2, max_depth=0)
    model.fit(X, 0 * y if constant else y)
    assert max(sizes) == np.bincount(model.apply(X)).max() <= 150
    assert model.subset_counts_[0] == model.n_subsets_ >= 6


def test_above_the_start_size_only_scalable_learners_run(rng):
    X, y = make_linear_data(rng)
    model = SRTRegressor(["linear", "knn"], start_size=200, random_state=0).fit(X, y)
    table = model.summary()
    assert set(table.query("fitted_on == 'root'")["learner"]) == {"linear"}
    assert set(table.query("fitted_on == 'own'")["learner"]) == {"linear", "knn"}
    assert np.mean((model.predict(X) - 3 * X[:, 0]) ** 2) < 0.02


@pytest.mark.parametrize("start_size", [None, 300])
def test_inherited_columns_are_the_ancestors_held_out_predictions(rng, start_size):
    x, y, _ = make_histogram(rng)
    params = {"learners": ["linear", "mean"], "cv": KFold(4), "keep_level_one": True}
    srt = SRTRegressor(start_size=start_size, **params).fit(x, y)
    root = SuperLearnerRegressor(**params).fit(x, y)
    assert_allclose(srt.level_one()[["linear@root", "mean@root"]], root.level_one())
    assert_allclose(srt.predict_learners(x)[["linear@root", "mean@root"]], root.predict_learners(x))
    weights = srt.summary().groupby("subset")["weight"]
    assert_allclose(weights.sum(), 1)
    assert weights.min().min() >= 0


def test_without_splits_it_is_the_super_learner(rng):
    (X, y), params = make_linear_data(rng), {"learners": ["linear", "tree"], "cv": KFold(4)}
    srt, root = SRTRegressor(max_depth=0, **params), SuperLearnerRegressor(**params)
    assert_allclose(srt.fit(X, y).predict(X), root.fit(X, y).predict(X))
    assert srt.rules().tolist() == ["all rows"]


def test_a_useless_split_costs_little_where_subsets_inherit(rng):
    X = rng.normal(size=(2600, 10))
    truth = X.sum(axis=1)
    y = truth[:600] + rng.normal(size=600)

    def compute_error(model):
        predictions = model.set_params(random_state=0).fit(X[:600], y).predict(X[600:])
        return 1 + np.mean((predictions - truth[600:]) ** 2)

    unsplit = compute_error(SuperLearnerRegressor(["linear"]))
    assert compute_error(SRTRegressor(["linear"], start_size=60)) < 1.01 * unsplit
    assert compute_error(SRTRegressor(["linear"], start_size=60, inherit=False)) > 1.2 * unsplit


@pytest.mark.parametrize("search", ["full", "greedy"])
@pytest.mark.parametrize("start_size", [None, 200])
def test_with_a_time_limit_of_zero_the_first_learner_is_fitted(rng, search, start_size):
    X, y = make_linear_data(rng)
    model = SRTRegressor(["linear", "tree"], time_limit=0, search=search, start_size=start_size)
    assert_allclose(model.fit(X, y).predict(X), LinearRegression().fit(X, y).predict(X))


def test_a_time_limit_returns_a_finished_sub_tree_of_the_full_search(rng, monkeypatch):
    (x, y, _), sizes = make_histogram(rng), []
    monkeypatch.setattr(time, "time", lambda: float(len(sizes)))  # each fit takes one second
    model = SRTRegressor([make_recorder(sizes)], inherit=False, cv=2, random_state=0)
    full = model.fit(x, y).selection_risks_
    assert_array_equal(model.set_params(time_limit=1000).fit(x, y).selection_risks_, full)
    sizes.clear()
    limited = model.set_params(time_limit=11).fit(x, y).selection_risks_
    assert len(sizes) <= 15  # the root, and two pairs of children
    assert_array_equal(limited, full[:2])


def test_no_split_leaves_a_time_ordered_fold_without_training_rows(rng):
    X = np.column_stack([np.arange(400), rng.normal(size=400)])
    y = 10 * (X[:, 0] > 200) + 3 * (X[:, 1] > 0)
    model = SRTRegressor(["mean"], cv=TimeSeriesSplit(3), inherit=False).fit(X, y)
    assert set(model.apply(X[:100])) == set(range(model.n_subsets_)) != {0}


def test_the_trees_limits_hold(rng):
    x, y, _ = make_histogram(rng)
    model = SRTRegressor([DummyRegressor()], inherit=False, cv=2, cp=0.0, min_leaf_size=70)
    assert np.bincount(model.fit(x, y).apply(x)).min() >= 70
    assert model.set_params(min_split_size=801).fit(x, y).n_subsets_ == 1
    assert model.set_params(min_split_size=2, max_depth=1).fit(x, y).n_subsets_ == 2
    assert model.set_params(cp=0.9).fit(x, y).n_subsets_ == 1


def evaluate_rule(rule, X):
    """Evaluate the text of a rule on each row of X."""
    rows = np.ones(len(X), bool)
    for condition in rule.split(" and "):
        name = re.search("|".join(X), condition)[0]
        x, text = X[name], condition.removeprefix("(").removesuffix(" or missing)")
        parse = {"M": pd.Timestamp, "m": pd.Timedelta}.get(x.dtype.kind, float)
        if text.endswith("missing"):
            matches = x.isna() != text.endswith("not missing")
        elif " in " in text:
            matches = x.isin(literal_eval(text.partition(" in ")[2]))
        else:
            bounds = re.fullmatch(f"(?:(.+) <= )?{name}(?: >= (.+))?(?: < (.+))?", text)
            low, high = bounds[1] or bounds[2], bounds[3]
            matches = (x >= parse(low) if low else True) & (x < parse(high) if high else True)
        rows &= matches | (x.isna() & (text != condition))
    return rows


@pytest.mark.parametrize("n_rows", [600, 30_000])
@pytest.mark.parametrize("seed", range(3))
def test_rules_select_each_subsets_rows(seed, n_rows):
    rng = np.random.default_rng(seed)
    u = rng.random((7, n_rows))
    X = pd.DataFrame(
        {
            "tiny": 1e-7 * u[0],
            "distant": 1.7e9 + u[1],
            "count": (10 * u[2]).astype(int),
            "colour": np.array(["red", "it's", "a, b", "blue"])[(4 * u[3]).astype(int)],
            "flag": u[4] > 0.5,
            "when": pd.Timestamp("2020") + pd.to_timedelta(1.9 * u[5], "D"),
            "wait": pd.to_timedelta(u[6], "h"),
        }
    )
    nullable = ["tiny", "colour", "when"]
    X[nullable] = X[nullable].mask(rng.random((n_rows, 3)) < 0.15)
    y = np.sin(5 * u).sum(axis=0) + X["tiny"].isna()
    model = SRTRegressor(["mean"], inherit=False, cp=0.0, cv=2, min_leaf_size=n_rows // 40)
    subsets = model.fit(X, y).apply(X)
    assert len(model.rules()) == model.n_subsets_ > 10
    for subset, rule in model.rules().items():
        assert_array_equal(evaluate_rule(rule, X), subsets == subset, err_msg=rule)


@pytest.mark.parametrize(
    "param",
    [{"search": "best"}, {"split": "gini"}, {"cp": 2}, {"start_size": 1}, {"time_limit": -1}],
    ids=str,
)
def test_an_invalid_parameter_is_named(param):
    with pytest.raises(ValueError, match=f"{next(iter(param))} must be"):
        SRTRegressor(**param).check_parameters()


def test_a_rejected_split_gets_no_final_fits(rng):
    sizes = []

    class Recorder(LinearRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    X = rng.normal(size=(400, 2))
    model = SRTRegressor([Recorder()], cv=4, random_state=0).fit(X, X[:, 0] + rng.normal(size=400))
    assert model.n_subsets_ == 1
    # The root's four folds and its last fit, and four folds in each child.
    assert (len(sizes), sum(sizes)) == (5 + 2 * 4, 4 * 400 + 3 * 400)
