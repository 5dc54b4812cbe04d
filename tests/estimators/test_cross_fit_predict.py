"""Out-of-fold predictions of a whole ensemble."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

import subsemble
from subsemble import SuperLearnerClassifier, SuperLearnerRegressor


def test_one_learner_equals_cross_val_predict(rng):
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    folds = KFold(4, shuffle=True, random_state=0)
    actual = SuperLearnerRegressor(["linear"], cv=folds).cross_fit_predict(X, y)
    assert actual == pytest.approx(cross_val_predict(LinearRegression(), X, y, cv=folds))


@pytest.mark.parametrize("family", ["SuperLearner", "Subsemble", "SupervisedSubsemble", "SRT"])
def test_the_model_is_that_of_fit_and_stores_nothing_more(rng, family):
    X = rng.normal(size=(400, 2))
    y = np.abs(3 * X[:, 0]) + rng.normal(size=400)
    fitted, crossed = (
        getattr(subsemble, f"{family}Regressor")(["linear", "tree", "mean"], random_state=0)
        for _ in range(2)
    )
    predictions = crossed.cross_fit_predict(X, y)
    assert crossed.predict(X).tolist() == fitted.fit(X, y).predict(X).tolist()
    assert len(pickle.dumps(crossed)) == pytest.approx(len(pickle.dumps(fitted)), abs=200)
    assert np.mean((predictions - y) ** 2) == pytest.approx(fitted.risk_, rel=0.1)


def test_a_flexible_metalearner_does_not_fit_noise(rng):
    X, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    model = SuperLearnerRegressor(["linear", "knn"], metalearner=DecisionTreeRegressor())
    assert abs(np.corrcoef(model.cross_fit_predict(X, y), y)[0, 1]) < 0.2


def test_every_input_row_gets_probabilities(rng):
    """Duplicates are merged and rows of weight 0 dropped within the fit."""
    X = np.tile(rng.normal(size=(100, 2)), (2, 1))
    y, weight = X[:, 0] > 0, np.append(np.zeros(5), np.ones(195))
    probabilities = SuperLearnerClassifier(["ridge"]).cross_fit_predict(X, y, weight)
    assert probabilities.sum(axis=1) == pytest.approx(np.ones(200))
    assert np.mean(probabilities.argmax(axis=1) == y) > 0.93
    assert probabilities[5:100].tolist() == probabilities[105:].tolist()


def test_the_first_period_has_no_prediction(rng):
    X, y = rng.normal(size=(120, 2)), rng.normal(size=120)
    predictions = SuperLearnerRegressor(["linear"]).cross_fit_predict(X, y, time=np.arange(120))
    assert np.flatnonzero(np.isnan(predictions)).tolist() == list(range(20))
