"""The partition's sub-trees and the `tree` learner against rpart. `rpart.R` made the fixture."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator

from subsemble import SRTRegressor, SuperLearnerRegressor

EXPECTED = json.loads(Path(__file__).with_name("rpart.json").read_text())


def simulate(k):
    i = np.arange(1, 101 + 37 * (k % 11))
    u = [(i**2 * (7919 + 104729 * j) + 31 * j * i) % 10007 / 10007 for j in 6 * k + np.arange(1, 7)]
    X = pd.DataFrame({"a": u[0], "b": u[1], "c": 8 * u[2] // 1, "d": pd.Categorical(5 * u[3] // 1)})
    y = np.sin((3 + k % 7) * X["a"]) + 3 * (X["b"] - 0.5) * (X["c"] > 3)
    y += k % 2 * X["d"].isin([1, 3]) + (0.5 + k % 3) * u[4]
    return X, y, 0.5 + u[5] if k % 4 == 0 else np.ones(len(i))


class SubsetMean(BaseEstimator):
    """As the metalearner, it makes each selection risk the sub-tree's own training error."""

    def fit(self, X, y, sample_weight):
        self.mean_ = np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize(("k", "expected"), list(enumerate(EXPECTED, start=1)))
def test_subtrees_match_rpart(k, expected):
    model = SRTRegressor.paper(learners=["mean"], metalearner=SubsetMean(), cv=2).fit(*simulate(k))
    assert model.subset_counts_.tolist() == expected["counts"]
    assert_allclose(model.selection_risks_ / model.selection_risks_[0], expected["risks"], 1e-7)


@pytest.mark.parametrize(("k", "expected"), list(enumerate(EXPECTED, start=1)))
def test_tree_learner_matches_rpart(k, expected):
    X, y, weight = simulate(k)
    score = SuperLearnerRegressor(["tree"], cv=2).fit(X, y, weight).score(X, y, weight)
    assert 1 - score == pytest.approx(expected["learner_risk"])
