import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import PredefinedSplit

from subsemble import SRTRegressor
from subsemble.experiments.run.readings import OneStandardErrorLasso, SharedIntercept
from subsemble.experiments.run.rows import LabeledData


def test_the_lasso_follows_the_one_standard_error_rule(rng):
    X = rng.normal(size=(100, 5))
    X = X / X.std(axis=0)
    y = X[:, 0] - X[:, 1] / 2 + rng.normal(size=100)
    folds = PredefinedSplit(np.random.default_rng(3).permutation(100) % 10)
    path = LassoCV(eps=1e-4, cv=folds, tol=1e-10).fit(X, y)
    errors = pd.DataFrame(path.mse_path_.T)
    limit = errors.mean().min() + errors.sem()[errors.mean().argmin()]
    alpha = path.alphas_[errors.mean() <= limit].max()

    model = OneStandardErrorLasso(random_state=3).fit(7 * X, y)
    assert model.alpha_ == pytest.approx(alpha)
    assert alpha > path.alpha_
    assert model.predict(7 * X) == pytest.approx(Lasso(alpha, tol=1e-10).fit(X, y).predict(X))


def test_a_shared_intercept_is_least_squares_with_one_constant(rng):
    X = pd.DataFrame({"x": rng.normal(size=200)})
    y = (np.where(X["x"] > 0, 9, 0) + X["x"] + rng.normal(size=200)).to_numpy()
    srt = SRTRegressor.paper(learners=["linear"], max_depth=1, keep_level_one=True).fit(X, y)

    def make_design_matrix(column):
        return np.column_stack([np.ones(200), np.eye(2)[srt.apply(X)] * column.to_numpy()])

    coefficients = np.linalg.lstsq(make_design_matrix(srt.level_one()), y)[0]
    expected = make_design_matrix(srt.predict_learners(X)) @ coefficients
    assert SharedIntercept(srt, LabeledData(X, y)).predict(X) == pytest.approx(expected)
