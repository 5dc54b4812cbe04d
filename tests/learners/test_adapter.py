"""The built-in learners as scikit-learn estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from subsemble.learners import BUILT_IN, Linear, Ridge, Tree


def get_expected_failures(learner):
    reason = "min_leaf_size counts rows, so a repeated row is not equivalent to a weight."
    is_tree = isinstance(learner, Tree)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_tree else {}


@parametrize_with_checks(
    [Linear(), Tree(task="classification")],
    expected_failed_checks=get_expected_failures,
    xfail_strict=True,
)
def test_sklearn_estimator_checks(estimator, check):
    check(estimator)


def test_standalone_linear_is_least_squares(rng):
    X, y, weight = rng.normal(size=(50, 3)), rng.normal(size=50), rng.random(50)
    actual, reference = (
        learner.fit(X, y, weight).predict(X) for learner in (Linear(), LinearRegression())
    )
    assert_allclose(actual, reference)


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"mean"}))
def test_standalone_learner_fits_regression_and_classification(rng, name):
    X = rng.normal(size=(300, 2))
    for y in (X[:, 0], np.where(X[:, 0] > 0, "up", "down")):
        model = BUILT_IN[name](random_state=0).fit(X[:150], y[:150])
        assert model.score(X[150:], y[150:]) > 0.8
    assert list(model.classes_) == ["down", "up"]


def test_learner_in_a_pipeline_inherits_the_ensemble_task(kind, rng):
    X = rng.normal(size=(200, 5))
    y = kind.target(X[:, 3] + rng.normal(0, 0.2, 200))
    screened = make_pipeline(SelectKBest(lambda X, y: np.abs((y - y.mean()) @ X), k=1), Ridge())
    model = kind([screened], cv=2).fit(X, y)
    assert model.score(X, y) > 0.85
    assert all(
        pipeline[-1].task == kind.pick("regression", "classification")
        for pipeline in model.fitted_learners()[0].values()
    )
