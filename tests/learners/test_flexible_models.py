"""`tree`, `forest`, `knn`, `gp`, `boosting` and `mlp`, each as an ensemble's only learner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats.mstats import winsorize
from sklearn import ensemble, tree
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.data.sample import Features
from subsemble.learners import Boosting, GaussianProcess
from subsemble.learners.gp.matern_float32 import KernelExpansion
from subsemble.learners.gp.tuning import Hyperparameters
from subsemble.learners.models import unwrap_model
from subsemble.learners.trees import forest
from subsemble.trees import layout


def make_ensemble(name, kind=SuperLearnerRegressor, cv=2, **parameters):
    model = kind([name], cv=cv, keep_level_one=True, random_state=0)
    return model.set_params(**{f"{name}__{key}": value for key, value in parameters.items()})


def make_data(n_rows, seed=0):
    return make_friedman1(n_rows, 7, noise=1.0, random_state=seed)


def to_three_classes(y):
    return np.digitize(y, [12, 16.5])


def test_tree_matches_sklearn_pruned_tree(rng):
    (X, y), weight = make_data(300), rng.uniform(0.5, 2, 300)
    sizes = {"min_samples_split": 20, "min_samples_leaf": 7}
    variance = float(np.cov(y, aweights=weight, ddof=0))
    reference_model = tree.DecisionTreeRegressor(ccp_alpha=0.01 * variance, **sizes).fit(
        X, y, weight
    )
    assert_allclose(make_ensemble("tree").fit(X, y, weight).predict(X), reference_model.predict(X))
    for labels in (to_three_classes(y), y > 14):
        gini = 1 - ((np.bincount(labels, weight) / weight.sum()) ** 2).sum()
        reference_model = tree.DecisionTreeClassifier(ccp_alpha=0.01 * gini, **sizes).fit(
            X, labels, weight
        )
        actual = make_ensemble("tree", SuperLearnerClassifier).fit(X, labels, weight)
        assert_allclose(actual.predict_proba(X), reference_model.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("batch", [10**6, 500])
def test_out_of_bag_predictions_match_a_loop_over_the_trees(rng, monkeypatch, batch):
    X, y, bootstrap_counts = rng.normal(size=(60, 1)), rng.normal(size=60), []

    def record_counts(*args, grow_trees=forest.grow_trees, **options):
        growth = grow_trees(*args, **options)
        bootstrap_counts.extend(growth.bootstrap_counts)
        return growth

    monkeypatch.setattr(forest, "grow_trees", record_counts)
    monkeypatch.setattr(forest, "_PARALLEL_BATCH_CELLS", batch)
    model = make_ensemble("forest", n_estimators=30, min_split_size=2, out_of_bag=True).fit(X, y)
    tree_predictions = np.array(
        [tree.DecisionTreeRegressor().fit(X, y, counts).predict(X) for counts in bootstrap_counts]
    )
    assert len(bootstrap_counts) == 30
    assert_allclose(model.predict(X), tree_predictions.mean(axis=0))
    assert_allclose(
        model.level_one()["forest"],
        np.average(tree_predictions, 0, np.array(bootstrap_counts) == 0),
    )


@pytest.mark.parametrize(
    ("cv", "groups"), [(KFold(2), None), (2, np.arange(100) // 50)], ids=["splitter", "groups"]
)
def test_forest_uses_non_random_folds_instead_of_out_of_bag_rows(rng, cv, groups):
    y = np.arange(100) // 50 + rng.uniform(0, 0.1, 100)
    model = make_ensemble("forest", cv=cv, n_estimators=20, out_of_bag=True).fit(
        y[:, None], y, groups=groups
    )
    assert (abs(model.level_one()["forest"] - y) > 0.9).all()


@pytest.mark.parametrize("out_of_bag", [True, False])
def test_row_reordering_does_not_leak_held_out_targets(rng, monkeypatch, out_of_bag):
    monkeypatch.setattr(layout, "MIN_REORDERED_ROWS", 0)
    X, noise = rng.uniform(-1, 1, size=(2000, 3)), rng.normal(size=2000)
    signal = 5 * np.sign(X[:, 1])
    model = make_ensemble("forest", n_estimators=50, out_of_bag=out_of_bag).fit(X, signal + noise)
    errors = model.level_one()["forest"] - signal
    assert np.mean(errors**2) < 0.5
    assert abs(np.corrcoef(errors, noise)[0, 1]) < 0.1
    assert np.corrcoef(model.predict(X) - signal, noise)[0, 1] > 0.6


def test_knn_is_the_weighted_mean_of_the_nearest_rows(rng):
    X, y, weight = rng.normal(size=(90, 3)) * [1, 10, 100], rng.random(90), rng.uniform(1, 3, 90)
    trimmed = np.asarray(winsorize(X, (0.012, 0.012), axis=0))
    Z = (X - trimmed.mean(axis=0)) / trimmed.std(axis=0)
    Z /= np.sqrt(1 + Z**2 / 16)
    nearest = NearestNeighbors(n_neighbors=4).fit(Z).kneighbors(Z)[1]
    expected = np.average(y[nearest], axis=1, weights=weight[nearest])
    assert_allclose(make_ensemble("knn", n_neighbors=4).fit(X, y, weight).predict(X), expected)


def test_exact_gp_matches_sklearn_at_the_same_hyperparameters(rng):
    (X, y), weight = make_data(80), rng.uniform(0.5, 2, 80)
    model = GaussianProcess(exact=True, random_state=0).fit(X, y, weight)
    fitted, mean = model.model_, np.average(y, weights=weight)
    tuned, points = fitted.hyperparameters, fitted.scaler.transform(Features(model.encoder_, X))
    terms = zip(tuned.variances.tolist(), tuned.inverse_scales, strict=True)
    first, *others = (variance * Matern(1 / inverse, nu=1.5) for variance, inverse in terms)
    noise = tuned.noise * weight.mean() / weight
    reference_model = GaussianProcessRegressor(sum(others, first), alpha=noise, optimizer=None)
    assert_allclose(
        model.predict(X), mean + reference_model.fit(points, y - mean).predict(points), atol=1e-3
    )


@pytest.mark.parametrize(("noise", "is_single"), [(0.3, True), (0.0, False)])
def test_gp_uses_float32_only_if_accurate(rng, noise, is_single):
    X = np.column_stack([rng.uniform(-2, 2, (1200, 1)), rng.integers(3, size=1200)])
    y = np.sin(X[:, 0]) + rng.normal(0, noise, 1200)
    model = make_ensemble("gp", exact=True).fit(X[:600], y[:600])
    fitted, predictions = model.fitted_learners()[0]["gp"], model.predict(X[600:])
    assert fitted.single_precision == is_single
    assert_allclose(model.predict(X[600:601]), predictions[:1], atol=1e-7)
    features = Features.from_table(model.encoder_, X[600:])
    expected = replace(fitted, single_precision=False).predict(features)
    assert_allclose(fitted.predict(features), expected, atol=0.01 * noise)


@pytest.mark.parametrize("length_scale", [0.1, 1, 10, 1000])
def test_float32_expansion_has_a_small_relative_error_at_any_length_scale(rng, length_scale):
    points, queries = rng.normal(size=(2, 600, 4))
    coefficients = rng.normal(size=(600, 1))
    coefficients -= coefficients.mean()  # They cancel, as those of a smooth fit do.
    logs = np.column_stack([np.full((3, 4), -np.log(length_scale)), np.zeros(3)])
    expected = 3 * Matern(length_scale, nu=1.5)(queries, points) @ coefficients
    kernel = Hyperparameters(logs, np.arange(4))
    actual = KernelExpansion.from_points(points, coefficients, kernel).evaluate(queries)
    assert np.std(actual - expected) < 1e-3 * np.std(expected)


def test_inducing_points_keep_the_accuracy_of_a_nearly_noiseless_gp(rng):
    X = rng.normal(size=(800, 6)).round(1)
    y = X @ np.arange(6) + rng.normal(0, 0.01, 800)
    errors = GaussianProcess(random_state=0).fit(X[:500], y[:500]).predict(X[500:]) - y[500:]
    assert np.median(np.abs(errors)) < 0.1  # y has a standard deviation of 7.


def test_gp_ignores_irrelevant_columns(rng):
    X = rng.uniform(-2, 2, (600, 8))
    y = np.sin(3 * X[:, 0]) + rng.normal(0, 0.05, 600)
    assert make_ensemble("gp").fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.98


def test_gp_subsamples_to_max_samples_and_scores_all_rows():
    X, y = make_data(1000)
    model = make_ensemble("gp", cv=5, max_samples=100, exact=True).fit(X, y)
    assert len(model.fitted_learners()[0]["gp"].points) == 100
    error = np.mean((model.predict(make_data(1000, 1)[0]) - make_data(1000, 1)[1]) ** 2)
    assert model.summary()["risk"][0] == pytest.approx(error, rel=0.5)


FOREST = {"n_estimators": 60, "random_state": 0}


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("forest", ensemble.RandomForestRegressor(max_features=2, min_samples_split=4, **FOREST)),
        ("boosting", ensemble.GradientBoostingRegressor(random_state=0)),
        ("mlp", ensemble.GradientBoostingRegressor(random_state=0)),
    ],
)
def test_squared_error_is_comparable_to_sklearn(name, peer):
    models = [model.fit(*make_data(400)) for model in (make_ensemble(name, cv=3), peer)]
    actual, reference = (1 - model.score(*make_data(1000, seed=1)) for model in models)
    assert actual < 1.15 * reference


QUADRATIC = make_pipeline(StandardScaler(), PolynomialFeatures(), LogisticRegression(max_iter=999))


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("forest", ensemble.RandomForestClassifier(**FOREST)),
        ("boosting", ensemble.RandomForestClassifier(**FOREST)),
        ("gp", QUADRATIC),
        ("mlp", QUADRATIC),
    ],
)
@pytest.mark.parametrize("label", [to_three_classes, lambda y: y > 14], ids=["three", "two"])
def test_log_loss_is_comparable_to_sklearn(name, peer, label):
    (X, y), (new_X, new_y) = make_data(300), make_data(1000, seed=1)
    models = [
        model.fit(X, label(y)) for model in (make_ensemble(name, SuperLearnerClassifier, 3), peer)
    ]
    actual, reference = (log_loss(label(new_y), model.predict_proba(new_X)) for model in models)
    assert actual < 1.15 * reference


def test_boosting_uses_high_cardinality_categories_but_not_unique_ids(rng):
    category, effects = rng.integers(300, size=4000), rng.normal(size=300)
    X = pd.DataFrame({"category": category, "id": np.arange(4000)}).astype(str)
    model = make_ensemble("boosting").fit(
        X[:3000], effects[category[:3000]] + rng.normal(0, 0.5, 3000)
    )
    assert model.score(X[3000:], effects[category[3000:]]) > 0.9


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_early_stopping_is_unbiased_for_skewed_targets(name, loss):
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, weight = rng.normal(size=(1000, 3)), rng.uniform(1, 3, 1000)
        y = np.exp(X[:, 0] / 2 + 1.2 * rng.normal(size=1000))
        model = SuperLearnerRegressor([name], loss=loss, random_state=seed).fit(X, y, weight)
        ratios.append(np.average(model.predict(X), weights=weight) / np.average(y, weights=weight))
    assert np.mean(ratios) == pytest.approx(1, abs=0.012)


@pytest.mark.parametrize(("learning_rate", "max_round_count"), [(None, 400), (0.05, 1000)])
def test_only_the_default_boosting_rate_rises(rng, learning_rate, max_round_count):
    X = rng.uniform(size=(3000, 3))
    y = np.sin(9 * X).prod(axis=1)  # Without noise, the validation loss keeps decreasing.
    model = Boosting(learning_rate=learning_rate, random_state=0).fit(X[:2000], y[:2000])
    [trees] = unwrap_model(model.model_).trees
    assert 0.8 * max_round_count < len(trees) <= max_round_count
    assert model.score(X[2000:], y[2000:]) > 0.7
