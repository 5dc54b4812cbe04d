"""External scikit-learn estimators as learners."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor, evaluate
from subsemble.learners.external import find_weight_parameters


@pytest.fixture
def data(rng):
    X = rng.normal(size=(90, 3))
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.5, 90), rng.uniform(0.2, 3, 90)


@pytest.mark.parametrize("passthrough", [False, True])
def test_the_regressor_equals_scikit_learns_stacking(data, passthrough):
    X, y, weight = data
    learners = [("ridge", Ridge(30)), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]
    shared = {"cv": KFold(4), "passthrough": passthrough}
    actual = SuperLearnerRegressor(learners, metalearner=Ridge(5), **shared).fit(X, y, weight)
    reference = StackingRegressor(learners, Ridge(5), **shared).fit(X, y, sample_weight=weight)
    assert_allclose(actual.predict(X), reference.predict(X))


@pytest.mark.parametrize("cuts", [[1], [0, 1.5]])
def test_the_classifier_equals_scikit_learns_stacking(data, cuts):
    X, y = data[0], np.array(["z", "m", "a"])[np.digitize(data[1], cuts)]
    learners = [("logistic", LogisticRegression()), ("bayes", GaussianNB())]
    actual = SuperLearnerClassifier(learners, metalearner=LogisticRegression(), cv=KFold(4))
    reference = StackingClassifier(learners, cv=KFold(4))
    assert_allclose(actual.fit(X, y).predict_proba(X), reference.fit(X, y).predict_proba(X))


def test_weights_reach_every_step_of_a_pipeline(data):
    X, y, weight = data
    pipeline = make_pipeline(StandardScaler(), Ridge(50))
    actual = SuperLearnerRegressor([pipeline]).fit(X, y, weight)
    pipeline.fit(X, y, standardscaler__sample_weight=weight, ridge__sample_weight=weight)
    assert_allclose(actual.predict(X), pipeline.predict(X))


@pytest.mark.parametrize(
    "wrapper",
    [
        TransformedTargetRegressor(LinearRegression()),
        GridSearchCV(LinearRegression(), {"fit_intercept": [True]}, cv=2),
    ],
    ids=["target", "search"],
)
def test_weights_reach_a_wrapped_estimator(data, wrapper):
    actual = SuperLearnerRegressor([wrapper], cv=2).fit(*data)
    assert_allclose(actual.predict(data[0]), LinearRegression().fit(*data).predict(data[0]))


def test_decision_function_is_converted_to_probabilities(data):
    X, y = data[0], data[1] > 1
    expected = expit(RidgeClassifier().fit(X, y).decision_function(X))
    actual = SuperLearnerClassifier([RidgeClassifier()]).fit(X, y)
    assert_allclose(actual.predict_proba(X)[:, 1], expected)


def test_class_absent_from_a_fold_keeps_its_column(data):
    X, y = data[0], np.where(np.arange(90) == 0, 1, 2 * (data[1] > 1))
    model = SuperLearnerClassifier([("bayes", GaussianNB())], cv=KFold(3), keep_level_one=True)
    held_out = model.fit(X, y).level_one()["bayes"][:30]
    assert_allclose(held_out[1], 0)
    assert_allclose(held_out[[0, 2]], GaussianNB().fit(X[30:], y[30:]).predict_proba(X[:30]))


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
def test_class_weight_uses_the_original_labels(data, labels):
    X, y = data[0], np.where(data[1] > 1, *labels)
    learner = make_pipeline(LogisticRegression(class_weight={labels[0]: 20, labels[1]: 1}))
    model = SuperLearnerClassifier([learner])
    assert_allclose(model.fit(X, y).predict_proba(X), learner.fit(X, y).predict_proba(X))
    train, test = np.arange(60), np.arange(60, 90)
    expected = learner.fit(X[train], y[train]).predict_proba(X[test])
    loss = -np.log(expected[np.arange(30), np.searchsorted(learner.classes_, y[test])]).mean()
    assert evaluate(model, X, y, cv=[(train, test)])["risk"]["ensemble"] == pytest.approx(loss)


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ("linear", "must be a list"),
        ([], "must be a list"),
        (["Forest"], "Did you mean 'forest'"),
        ([Ridge], "instance"),
        ([LogisticRegression()], "must be a regressor"),
        ([("a__b", Ridge())], "'a__b'"),
        ([("a", "drop")], "dropped"),
    ],
)
def test_invalid_library_is_rejected(data, learners, message):
    with pytest.raises(ValueError, match=message):
        SuperLearnerRegressor(learners).fit(*data)


def test_an_estimator_with_a_steps_parameter_is_not_taken_for_a_pipeline():
    estimator = LinearRegression()
    estimator.steps = 100
    assert find_weight_parameters(estimator) == ["sample_weight"]
