"""Invariants that every built-in learner must satisfy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.data.inputs import Inputs
from subsemble.learners import BUILT_IN
from subsemble.losses import ClassLogLoss, SquaredError
from subsemble.preprocessing.encoding import Encoder

pytestmark = pytest.mark.filterwarnings("error")
each_learner = pytest.mark.parametrize("name", BUILT_IN)
each_task = pytest.mark.parametrize("kind", [SuperLearnerRegressor, SuperLearnerClassifier])
FAST_PARAMETERS = {
    "forest": {"forest__n_estimators": 30},
    "boosting": {"boosting__n_estimators": 30},
}


def make_ensemble(kind, name):
    model = kind([name], cv=KFold(2), keep_level_one=True, random_state=0)
    return model.set_params(**FAST_PARAMETERS.get(name, {}))


def make_table(rng, kind, n_rows=80):
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    X = X.assign(c=rng.integers(4, size=n_rows), d=rng.choice(["p", "q", "r"], n_rows))
    y = (X["a"] + X["b"] ** 2 + (X["d"] == "p") + rng.normal(0, 0.3, n_rows)).to_numpy()
    X["b"] = X["b"].mask(rng.random(n_rows) < 0.1)
    return X, np.digitize(y, [0.7, 2]) if kind is SuperLearnerClassifier else y


def predict_outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@each_learner
@each_task
def test_held_out_targets_do_not_leak_into_their_predictions(rng, kind, name):
    X, y = make_table(rng, kind)
    before = make_ensemble(kind, name).fit(X, y).level_one()
    # Early stopping selects a checkpoint on the other held-out rows, so change only one row.
    for row in (0, 7, 21):
        changed = np.where(np.arange(80) == row, y.min() if y[row] > y.mean() else y.max(), y)
        after = make_ensemble(kind, name).fit(X, changed).level_one()
        assert_allclose(before.iloc[row], after.iloc[row], atol=1e-9)
    assert not np.allclose(before[40:], after[40:])


@pytest.mark.parametrize("name", ["tree", "forest"])
@each_task
def test_shared_bins_give_the_same_trees_as_per_fold_bins(rng, kind, name):
    X, y = make_table(rng, kind, 200)
    loss = ClassLogLoss(np.unique(y)) if kind is SuperLearnerClassifier else SquaredError()
    sample = Inputs(X, y, None, None, None).to_sample(
        Encoder.fit(X, np.arange(200)), loss, np.arange(200)
    )
    rows, learner = np.flatnonzero(rng.random(200) < 0.7), BUILT_IN[name]()
    shared = learner.fit_rows(sample, rows, seed=1)
    per_fold = learner.fit_rows(sample.take(rows), np.arange(len(rows)), seed=1)
    assert_allclose(shared.predict(sample.features), per_fold.predict(sample.features), atol=1e-9)


@each_learner
@each_task
def test_predictions_are_invariant_to_scale_and_offset(rng, kind, name):
    (X, y), (new, _), weight = make_table(rng, kind), make_table(rng, kind), rng.uniform(0.5, 2, 80)

    def convert_units(X):
        return X.assign(a=X["a"] * 1e-9, b=X["b"] * 1e7 - 3e9, c=X["c"] * 1.8 + 1.7e6)

    scale, offset = (1e-8, 1e-3) if kind is SuperLearnerRegressor else (1, 0)
    expected = predict_outputs(make_ensemble(kind, name).fit(X, y, weight), new)
    other = make_ensemble(kind, name).fit(convert_units(X), y * scale + offset, weight * 1024)
    assert_allclose(
        (predict_outputs(other, convert_units(new)) - offset) / scale, expected, atol=1e-4
    )


@each_learner
@each_task
def test_sample_weights_resolve_conflicting_targets(rng, kind, name):
    X, y = rng.normal(size=(200, 1)), np.arange(200) % 2
    for heavy in (0, 1):
        model = make_ensemble(kind, name).fit(X, y, np.where(y == heavy, 9.0, 1.0))
        predictions = predict_outputs(model, rng.normal(size=(200, 1))).reshape(200, -1)[:, -1]
        assert abs(predictions.mean() - (1 - heavy)) > 0.7


@each_learner
def test_a_constant_target_is_predicted(rng, name):
    X, _ = make_table(rng, SuperLearnerRegressor)
    assert_allclose(
        make_ensemble(SuperLearnerRegressor, name).fit(X, np.full(80, 0.1)).predict(X), 0.1
    )


@each_learner
def test_uninformative_columns_give_the_mean(rng, name):
    y = rng.normal(5, 1, 60)
    for column in (np.ones(60), np.full(60, np.nan), pd.Series([None] * 60, dtype="str")):
        X = pd.DataFrame({"x": column})
        assert_allclose(
            make_ensemble(SuperLearnerRegressor, name).fit(X, y).predict(X), 5, atol=0.7
        )


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("forest__n_estimators", 0),
        ("forest__max_features", 1.5),
        ("forest__max_features", "sqrt"),
        ("tree__cp", -1),
        ("lasso__n_folds", 1),
        ("elastic_net__l1_ratio", 0),
        ("knn__n_neighbors", 2.5),
        ("gp__max_samples", 10**6),
        ("boosting__learning_rate", 0),
        ("mlp__width", None),
    ],
)
def test_invalid_parameter_is_named_in_the_error(parameter, value):
    name, key = parameter.split("__")
    with pytest.raises(ValueError, match=f"'{name}'.*{key}.*{value}"):
        SuperLearnerRegressor([name]).set_params(**{parameter: value}).check_parameters()


def test_knn_rejects_more_than_max_rows():
    x = np.arange(200_001.0)
    with pytest.raises(ValueError, match=r"'knn'.*200,000.*200,001"):
        SuperLearnerRegressor(["knn"]).fit(x[:, None], x)
