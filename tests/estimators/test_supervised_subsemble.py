import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from subsemble import (
    SuperLearnerRegressor,
    SupervisedSubsembleClassifier,
    SupervisedSubsembleRegressor,
)

LEARNERS = ["mean", "linear", "tree"]


@pytest.fixture
def sites(rng):
    """Three clusters, each with its own intercept and slope."""
    site = rng.integers(3, size=240)
    X = pd.DataFrame(rng.normal(size=(240, 2)) + 15 * site[:, None], columns=["a", "b"])
    y = 40 * site + (site - 1) * (X["a"] - 15 * site) + rng.normal(0, 0.1, 240)
    return X, y.to_numpy(), site


def test_each_subset_is_a_super_learner_of_its_own_rows(sites, rng):
    X, y, site = sites
    X, weight, fold = X.assign(site=site), rng.uniform(0.2, 3, 240), np.arange(240) % 4
    model = SupervisedSubsembleRegressor(LEARNERS, partitioner="site", cv=PredefinedSplit(fold))
    model.set_params(metalearner="ols", bound_predictions=False).fit(X, y, weight)
    for rows in (site == j for j in range(3)):
        reference = SuperLearnerRegressor(
            LEARNERS, metalearner="ols", cv=PredefinedSplit(fold[rows])
        )
        reference.set_params(bound_predictions=False).fit(X[rows], y[rows], weight[rows])
        assert_allclose(model.predict(X[rows]), reference.predict(X[rows]))


@pytest.mark.parametrize("kind", [SupervisedSubsembleRegressor, SupervisedSubsembleClassifier])
def test_no_subset_depends_on_the_rows_of_another(sites, rng, kind):
    """Section 3.3 of the SRT paper."""
    X, _, site = sites
    X, y = X.assign(site=site), (X["a"] - 15 * site + rng.normal(size=240) > 0).astype(int)
    model = kind(["lasso", "forest", "knn"], partitioner="site", cv=2, random_state=0)
    model.set_params(forest__n_estimators=20)
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    before = getattr(model.fit(X, y), method)(X)
    kept = (site != 0) | (np.arange(240) % 3 > 0)
    after = getattr(model.fit(X[kept], np.where(site == 0, 1 - y, y)[kept]), method)(X)
    assert_allclose(before[site != 0], after[site != 0], atol=1e-9)
    assert not np.allclose(before[site == 0], after[site == 0])


@pytest.mark.parametrize(
    "partitioner",
    [
        "kmeans",
        "tree",
        GaussianMixture(3),
        DecisionTreeRegressor(max_leaf_nodes=3),
        make_pipeline(StandardScaler(), KMeans(3)),
        make_pipeline(StandardScaler(), DecisionTreeRegressor(max_leaf_nodes=3)),
    ],
    ids=["kmeans", "tree", "predict", "apply", "piped predict", "piped apply"],
)
def test_each_partitioner_finds_the_clusters(sites, partitioner):
    X, y, site = sites
    model = SupervisedSubsembleRegressor(["linear"], partitioner=partitioner, random_state=0)
    model.fit(X[:180], y[:180])
    assert model.n_subsets_ == len(model.subset_labels_) == 3
    assert adjusted_rand_score(site, model.apply(X)) == 1
    assert np.quantile(np.abs(model.predict(X) - y), 0.98) < 0.5


def test_the_tree_splits_the_best_leaf_first(rng):
    X, weight = rng.normal(size=(400, 3)), rng.uniform(0.2, 3, 400)
    y = X[:, 0] * X[:, 1] + X[:, 2]
    actual = SupervisedSubsembleRegressor(["mean"], partitioner="tree", n_subsets=6).fit(
        X, y, weight
    )
    reference = DecisionTreeRegressor(max_leaf_nodes=6, min_samples_leaf=20).fit(X, y, weight)
    assert_allclose(actual.predict(X), reference.predict(X))


@pytest.mark.parametrize(
    "partitioner", ["kmeans", KMeans(2, n_init=5)], ids=["built-in", "external"]
)
def test_weights_reach_the_partitioner(rng, partitioner):
    cluster = np.arange(150) % 3
    X = (10.0 * cluster + rng.normal(0, 0.1, 150))[:, None]
    model = SupervisedSubsembleRegressor(["mean"], partitioner=partitioner, n_subsets=2)
    for light, isolated in [(0, 2), (2, 0)]:
        model.set_params(random_state=0).fit(X, cluster, np.where(cluster == light, 0.01, 1))
        assert adjusted_rand_score(cluster == isolated, model.apply(X)) == 1


def test_a_cluster_too_small_to_cross_fit_is_dropped(sites):
    X, y, _ = sites
    X.iloc[:2] = 1e4
    model = SupervisedSubsembleRegressor(["linear"], n_subsets=4, random_state=0).fit(X, y)
    assert np.bincount(model.apply(X)).min() >= 20


@pytest.mark.parametrize("partitioner", ["site", 2])
def test_a_new_site_gets_the_mean_of_all_subsets_by_size(sites, partitioner):
    X, y, site = sites
    X = X.assign(site=np.array(["x", "y", "z"])[site])
    model = SupervisedSubsembleRegressor(["mean"], partitioner=partitioner).fit(X, y)
    assert_array_equal(np.array(model.subset_labels_)[model.apply(X)], X["site"])
    assert set(model.summary()["subset"]) == {"x", "y", "z"}
    new = X[:2].assign(site=["elsewhere", "y"])
    assert model.apply(new)[0] == -1
    assert_allclose(model.predict(new), [y.mean(), y[site == 1].mean()])


def test_rows_without_a_site_form_a_subset(sites):
    X, y, site = sites
    X = X.assign(site=np.array([1.0, 2.0, np.nan])[site])
    model = SupervisedSubsembleRegressor(["mean"], partitioner="site").fit(X, y)
    assert_allclose(model.predict(X[site == 2]), y[site == 2].mean())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"partitioner": "A"}, "Did you mean 'a'"),
        ({"partitioner": 9}, "partitioner.*9"),
        ({"partitioner": np.arange(240) % 3}, "partitioner"),
        ({"partitioner": "tree"}, "tree"),  # it is also a column's name
        ({"partitioner": AgglomerativeClustering()}, "partitioner"),
        ({"partitioner": RandomForestRegressor(2)}, "one label per row"),
        ({"partitioner": "early", "cv": KFold(3)}, "subset True leaves a fold without training"),
    ],
)
def test_an_invalid_partitioner_is_rejected(sites, params, message):
    X = sites[0].assign(tree=1, early=np.arange(240) < 30)
    with pytest.raises(ValueError, match=message):
        SupervisedSubsembleRegressor(["mean"], **params).fit(X, sites[1])
