"""Compatibility with scikit-learn's conventions and tools."""

import doctest

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

import subsemble
from subsemble import SRTRegressor, SuperLearnerRegressor

NAMES = [name for name in subsemble.__all__ if name.endswith(("Regressor", "Classifier"))]


def get_expected_failures(estimator):
    if not type(estimator).__name__.startswith("Subsemble"):
        return {}
    reason = "A weighted row lies in one random subset, but its repeats are assigned to several."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [getattr(subsemble, name)(["linear", "tree"]) for name in NAMES],
    expected_failed_checks=get_expected_failures,
    xfail_strict=True,
)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_the_inherited_docstring_example_runs(name, monkeypatch):
    # For speed. `test_docs.py` runs the same examples with the default learners.
    monkeypatch.setattr("subsemble.learners.library.DEFAULT_LEARNERS", ["ridge"])
    docstring = getattr(subsemble, name).__doc__
    assert f"model = {name}(" in docstring
    example = doctest.DocTestParser().get_doctest(docstring, {}, name, None, None)
    assert not doctest.DocTestRunner().run(example).failed


def test_set_params_reaches_a_learner_given_by_name(kind):
    X, y = kind.data()
    names = ["tree"]
    depth_zero = kind(names, tree__max_depth=0).fit(X, y)
    means = kind(["mean"]).fit(X, y)
    assert_allclose(kind.predict(depth_zero, X), kind.predict(means, X))
    assert clone(depth_zero).get_params()["tree__max_depth"] == 0
    assert names == ["tree"]
    assert kind(names).get_params()["tree__max_depth"] == 30


def test_set_params_reaches_the_default_learners_of_this_estimator_only():
    assert SRTRegressor().set_params(mlp__width=8).get_params()["mlp__width"] == 8
    assert SRTRegressor().get_params()["mlp__width"] != 8


def test_a_learner_can_be_replaced_or_dropped(regressor):
    X, y = regressor.data()
    model = regressor(["linear", "tree", "mean"], tree="drop", mean=Ridge()).fit(X, y)
    assert set(model.summary()["learner"]) == {"linear", "mean"}
    assert isinstance(model.get_params()["mean"], Ridge)


@pytest.mark.parametrize("key", ["forest__n_estimators", "tree__depth", "n_subset"])
def test_set_params_names_an_unknown_key(key):
    with pytest.raises(ValueError, match=key.split("__")[key.startswith("tree")]):
        SuperLearnerRegressor(["tree"]).set_params(**{key: 3})


def test_grid_search_scores_equal_those_of_a_plain_loop(regressor):
    X, y = regressor.data()
    learners, folds = [("own", Ridge()), "tree"], KFold(3)
    grid = {"own__alpha": [1.0, 1e6], "tree__max_depth": [0, 4]}
    search = GridSearchCV(regressor(learners), grid, cv=folds).fit(X, y)
    scores = [
        cross_val_score(regressor(learners, **p), X, y, cv=folds).mean()
        for p in search.cv_results_["params"]
    ]
    assert_allclose(search.cv_results_["mean_test_score"], scores)
    assert len(set(scores)) == 4


def test_groups_are_routed_with_and_without_metadata_routing(regressor):
    X, y = regressor.data()
    groups, folds = np.arange(len(y)) // 5, list(GroupKFold(2).split(X, y, np.arange(200) // 5))
    options = {"cv": folds, "params": {"groups": groups}, "error_score": "raise"}
    plain = cross_validate(regressor(), X, y, **options)["test_score"]
    with config_context(enable_metadata_routing=True):
        routed = cross_validate(regressor().set_fit_request(groups=True), X, y, **options)
    assert_array_equal(routed["test_score"], plain)
    assert (cross_val_score(regressor(), X, y, cv=folds) != plain).all()


def test_fit_does_not_mutate_the_learners_or_the_data(regressor):
    X, y = regressor.data()
    X[0, 0], ridge = 50.0, Ridge()
    X.flags.writeable = y.flags.writeable = False
    regressor([ridge, "linear"]).fit(X, y)
    assert ridge.get_params() == Ridge().get_params()
    assert not hasattr(ridge, "coef_")


def make_small_default(estimator):
    return estimator(cv=2).set_params(boosting__n_estimators=20, mlp__width=8, mlp__depth=1)


@parametrize_with_checks(
    [make_small_default(SRTRegressor), make_small_default(subsemble.SRTClassifier)],
    expected_failed_checks=lambda estimator: {
        "check_sample_weight_equivalence_on_dense_data": (
            "Minibatches and tuning depend on the row count, which repeated rows increase."
        )
    },
    xfail_strict=True,
)
def test_conventions_with_the_default_learners(estimator, check):
    check(estimator)
