import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from subsemble import SuperLearnerRegressor


def test_the_reported_folds_reproduce_the_level_one_data(rng):
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    model = SuperLearnerRegressor(["linear"], keep_level_one=True, bound_predictions=False)
    folds = PredefinedSplit(model.fit(X, y).folds()["fold"])
    expected = cross_val_predict(LinearRegression(), X, y, cv=folds)
    assert_allclose(model.level_one()["linear"], expected)


def test_the_reported_folds_respect_groups_weights_and_subsets(kind):
    X, y = kind.data()
    groups, weight = np.arange(200) // 5, np.arange(200) >= 5
    model = kind(keep_level_one=True).fit(X, y, weight, groups)
    table = model.folds()
    assert (table[:5] == -1).all(axis=None)
    assert (table["fold"].groupby(groups).nunique() == 1).all()
    assert table["subset"][5:].nunique() == model.n_subsets_
    if hasattr(model, "apply"):
        assert_array_equal(table["subset"][5:], model.apply(X[5:]))
