"""`mean`, `linear`, `ridge`, `lasso` and `elastic_net`, each as an ensemble's only learner."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor


@pytest.fixture
def data(rng):
    """Correlated columns on different scales, of which three are informative."""
    X = rng.normal(size=(120, 8)) + rng.normal(size=(120, 1))
    y = X[:, :3] @ [1.0, -0.7, 0.4] + rng.normal(size=120)
    return X * np.geomspace(0.1, 10, 8) + 3, y, rng.uniform(0.2, 3, 120)


def standardize(X, weight, rows=slice(None)):
    return StandardScaler().fit(X[rows], sample_weight=weight[rows]).transform(X)


def to_classes(y, n_classes):
    return np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))


def test_mean_predicts_the_weighted_mean(data):
    X, y, weight = data
    model = SuperLearnerRegressor(["mean"]).fit(X, y, weight)
    assert_allclose(model.predict(X), np.average(y, weights=weight))
    model = SuperLearnerClassifier(["mean"]).fit(X, to_classes(y, 3), weight)
    assert_allclose(model.predict_proba(X)[0], np.bincount(to_classes(y, 3), weight) / weight.sum())


def test_linear_is_weighted_least_squares(data):
    actual, reference = SuperLearnerRegressor(["linear"]).fit(*data), LinearRegression().fit(*data)
    assert_allclose(actual.predict(2 * data[0]), reference.predict(2 * data[0]))


def test_linear_gives_a_dependent_column_the_coefficient_zero(data):
    X, y, _ = data
    model = SuperLearnerRegressor(["linear"]).fit(np.insert(X, 2, X[:, 0] - X[:, 1], axis=1), y)
    expected = LinearRegression().fit(X, y).predict(X)
    assert_allclose(model.predict(np.insert(X, 2, 1000, axis=1)), expected)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_linear_is_logistic_regression(data, n_classes):
    X, y, weight = data[0], to_classes(data[1], n_classes), data[2]
    actual = SuperLearnerClassifier(["linear"], cv=2).fit(X, y, weight)
    reference = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, y, weight)
    assert_allclose(actual.predict_proba(X), reference.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("name", ["linear", "ridge", "lasso"])
@pytest.mark.parametrize("distortion", ["skewed", "outlier"])
def test_logistic_regression_converges_on_ill_conditioned_columns(rng, name, distortion):
    X = rng.lognormal(0, 3, (1000, 3)) if distortion == "skewed" else rng.normal(2, 2, (1000, 3))
    y = X[:, 0] - 2 + rng.logistic(size=1000) > 0
    if distortion == "outlier":
        X[y.argmax(), 0] = 9999
    actual = SuperLearnerClassifier([name], cv=2, random_state=0).fit(X, y)
    reference = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert log_loss(y, actual.predict_proba(X)) < 1.03 * log_loss(y, reference.predict_proba(X))


def test_a_class_without_weight_is_never_predicted(rng):
    X = rng.lognormal(size=(41, 3))
    y, weight = np.append(X[:40].argmax(axis=1), 3), np.append(np.ones(40), 0)
    model = SuperLearnerClassifier(["linear"], random_state=0).fit(X, y, weight)
    assert model.predict(rng.normal(0, 100, (2000, 3))).max() == 2


@pytest.mark.parametrize("n_rows", [120, 8])
def test_ridge_has_the_penalty_of_lowest_generalised_cross_validation_error(data, n_rows):
    X, y, weight = (array[:n_rows] for array in data)
    weight = weight / weight.mean()
    Z, candidates = standardize(X, weight), []
    for alpha in n_rows * np.geomspace(1e3, 1e-8, 45):
        hat = Ridge(alpha).fit(Z, np.eye(n_rows), weight).predict(Z)
        if (residual_dof := n_rows - 1 - np.trace(hat)) > 0:
            candidates.append((weight @ (y - hat @ y) ** 2 / residual_dof**2, hat @ y))
    expected = min(candidates, key=lambda candidate: candidate[0])[1]
    assert_allclose(SuperLearnerRegressor(["ridge"]).fit(X, y, weight).predict(X), expected)


@pytest.mark.parametrize(("name", "l1_ratio"), [("lasso", 1.0), ("elastic_net", 0.5)])
def test_the_elastic_net_has_the_penalty_of_lowest_inner_error(data, name, l1_ratio):
    X, y, weight = data
    groups = np.arange(120) % 3  # one group per inner fold, which fixes the folds
    model = SuperLearnerRegressor([name], cv=3).set_params(**{f"{name}__n_folds": 3})
    predictions = model.fit(X, y, weight, groups).predict(X)

    def fit(alpha, rows):
        """Standardise y as well, as glmnet does."""
        Z, std = standardize(X, weight, rows), compute_std(rows)
        net = ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-9, max_iter=10**5)
        return std * net.fit(Z[rows], y[rows] / std, weight[rows]).predict(Z)

    def compute_std(rows):
        return np.sqrt(np.cov(y[rows], aweights=weight[rows], ddof=0))

    def compute_inner_error(alpha):
        errors = (weight * (y - fit(alpha, groups != v)) ** 2 * (groups == v) for v in range(3))
        return sum(errors).sum()

    Xty = (weight * y) @ standardize(X, weight) / weight.sum() / compute_std(groups >= 0)
    alphas = np.abs(Xty).max() / l1_ratio * np.geomspace(1, 1e-4, 100)[35:75]
    chosen = min(alphas, key=lambda alpha: np.abs(fit(alpha, groups >= 0) - predictions).max())
    assert_allclose(predictions, fit(chosen, groups >= 0), atol=2e-3)
    assert compute_inner_error(chosen) == pytest.approx(
        min(map(compute_inner_error, alphas)), rel=1e-4
    )


def test_lasso_recovers_sparse_coefficients_with_more_columns_than_rows(rng):
    X = rng.normal(size=(1060, 150))
    y = 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(0, 0.3, 1060)
    model = SuperLearnerRegressor(["lasso"], cv=2, random_state=0).fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) > 0.98


@pytest.mark.parametrize("noise", [0.05, 1, 4])
def test_truncated_path_selects_the_same_penalty_as_the_full_path(rng, monkeypatch, noise):
    X = rng.normal(size=(150, 110))
    y = X[:, :10].sum(axis=1) + rng.normal(0, noise, 150)
    model = SuperLearnerRegressor(["lasso"], cv=2, random_state=0).set_params(lasso__n_folds=3)
    staged = model.fit(X, y).predict(X)
    monkeypatch.setattr("subsemble.learners.linear.elastic_net._MAX_UNSTAGED_COLUMNS", 200)
    assert_allclose(staged, model.fit(X, y).predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("name", "l1_ratio"), [("ridge", 0), ("elastic_net", 0.5), ("lasso", 1)])
def test_penalised_logistic_regression_matches_sklearn(data, name, l1_ratio, n_classes):
    X, y, weight = data[0], to_classes(data[1], n_classes), data[2] / data[2].mean()
    actual = SuperLearnerClassifier([name], cv=2, random_state=0).fit(X, y, weight).predict_proba(X)
    Z = standardize(X, weight)
    largest = np.abs(np.eye(n_classes)[y].T * weight @ Z).max() / max(l1_ratio, 0.1)
    reference_model = LogisticRegression(
        l1_ratio=l1_ratio, solver="saga", tol=1e-3, max_iter=999, random_state=0
    )
    path = [
        reference_model.set_params(alpha=penalty).fit(Z, y, weight).predict_proba(Z)
        for penalty in largest * np.geomspace(1, 1e-4, 15)[1:-2]
    ]
    assert min(np.abs(actual - reference).max() for reference in path) < 0.03


@pytest.mark.parametrize("name", ["ridge", "lasso"])
def test_logistic_penalty_prevents_overfitting_to_noise_columns(rng, name):
    X = rng.normal(size=(2100, 30))
    truth = softmax(np.column_stack([X[:, 0], -X[:, 0]]), axis=1)
    y = (rng.random(2100) < truth[:, 1]).astype(int)
    model = SuperLearnerClassifier([name], cv=2, random_state=0).fit(X[:100], y[:100])
    unpenalised = LogisticRegression(alpha=1e-4).fit(X[:100], y[:100])
    actual, reference = (log_loss(y[100:], m.predict_proba(X[100:])) for m in (model, unpenalised))
    assert actual < min(np.log(2), 0.7 * reference)
