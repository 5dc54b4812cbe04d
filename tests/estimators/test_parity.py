"""Agreement with R's SuperLearner 2.0-40, subsemble 0.1.0 and rpart on simulated rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from subsemble import (
    SRTRegressor,
    SubsembleRegressor,
    SuperLearnerClassifier,
    SuperLearnerRegressor,
)

DATA_DIRECTORY = Path(__file__).parent / "parity"
EXPECTED = json.loads((DATA_DIRECTORY / "expected.json").read_text())
TRAIN, TEST = pd.read_csv(DATA_DIRECTORY / "train.csv"), pd.read_csv(DATA_DIRECTORY / "test.csv")
X, FOLDS = TRAIN[["x1", "x2", "x3"]], PredefinedSplit(TRAIN["fold"])


def assert_agrees(key, **values):
    for name, value in values.items():
        assert_allclose(value, EXPECTED[key][name], rtol=0, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("metalearner", ["convex", "nnls"])
def test_super_learner(metalearner):
    learners = ["linear", "mean", ("neighbours", KNeighborsRegressor(10))]
    model = SuperLearnerRegressor(learners, metalearner=metalearner, cv=FOLDS).fit(X, TRAIN["y"])
    table = model.summary()
    assert_agrees(
        f"super_learner_{metalearner}",
        cv_risk=table["risk"],
        weights=table["weight"],
        predictions=model.predict(TEST),
    )


def test_binary_super_learner():
    learners = ["linear", "mean", ("neighbours", KNeighborsClassifier(10))]
    model = SuperLearnerClassifier(learners, metalearner="nnls", cv=FOLDS).fit(X, TRAIN["label"])
    table = model.summary()
    assert_agrees(
        "super_learner_nnls_binary",
        cv_risk=table["brier"],
        weights=table["weight"],
        predictions=model.predict_proba(TEST)[:, 1],
    )


def test_weighted_super_learner():
    model = SuperLearnerRegressor(["linear", "mean"], metalearner="nnls", cv=FOLDS)
    table = model.fit(X, TRAIN["y"], sample_weight=TRAIN["weight"]).summary()
    assert_agrees(
        "super_learner_nnls_weighted",
        cv_risk=table["risk"],
        weights=table["weight"],
        predictions=model.predict(TEST),
    )


def test_subsemble():
    model = SubsembleRegressor(["linear"], metalearner="ols", cv=FOLDS)
    table = model.fit(X, TRAIN["y"], subsets=TRAIN["subset"]).summary()
    coefficients = [table["intercept"][0], *table["weight"]]
    assert_agrees("subsemble_ols", coefficients=coefficients, predictions=model.predict(TEST))


def test_srt():
    model = SRTRegressor.paper(learners=["linear"], cv=FOLDS).fit(X, TRAIN["y"])
    assert_agrees(
        "srt_paper",
        subset_counts=model.subset_counts_,
        cv_risk=model.selection_risks_,
        n_subsets=model.n_subsets_,
        subset_sizes=np.sort(np.bincount(model.apply(X))),
        predictions=model.predict(TEST),
    )
