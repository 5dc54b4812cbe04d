"""Calibration, callable scorers, scores by centre, and partial dependence."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.inspection import PartialDependenceDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score, log_loss, make_scorer

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor, evaluate
from subsemble.plots import plot_partial_dependence


@pytest.fixture(scope="module")
def evaluation():
    rng = np.random.default_rng(0)
    X, centres = rng.normal(size=(400, 2)), np.repeat(list("abcd"), 100)
    y = np.where((rng.random(400) < expit(X[:, 0])) & (centres != "d"), "ill", "well")

    def compute_brier(y, probabilities):
        return brier_score_loss(y == "well", probabilities)

    scoring = ["calibration_slope", "calibration_intercept", "roc_auc", compute_brier]
    scoring.append(make_scorer(f1_score, pos_label="ill"))
    options = {"groups": centres, "scoring": scoring, "by_group": True, "return_predictions": True}
    scores, held_out = evaluate(SuperLearnerClassifier(["linear"]), X, y, **options)
    return scores, y, held_out["ensemble", "well"].to_numpy()


def test_calibration_equals_a_logistic_regression(evaluation):
    scores, y, p = evaluation
    row = scores.loc["all", "ensemble"]
    peer = LogisticRegression(alpha=0, tol=1e-10).fit(logit(p)[:, None], y)
    assert row["calibration_slope"] == pytest.approx(peer.coef_.item(), rel=1e-4)
    shifted = expit(logit(p) + row["calibration_intercept"])
    assert shifted.mean() == pytest.approx(np.mean(y == "well"))


def test_callables_get_the_original_labels(evaluation):
    scores, y, p = evaluation
    expected = brier_score_loss(y == "well", p), f1_score(y == "ill", p < 0.5)
    actual = scores.loc[("all", "ensemble"), ["compute_brier", "f1_score"]]
    assert actual.tolist() == pytest.approx(expected)


def test_each_centre_is_scored_on_its_own_rows(evaluation):
    scores, y, p = evaluation
    by_centre = scores.xs("ensemble", level="method")
    assert by_centre.index.tolist() == ["all", *"abcd"]
    assert by_centre.loc["b", "risk"] == pytest.approx(log_loss(y[100:200], p[100:200]))
    assert by_centre["roc_auc"].isna().tolist() == [False] * 4 + [True]  # d has one class.


def test_partial_dependence_recovers_additive_effects(rng):
    X = pd.DataFrame({"age": rng.integers(20, 80, 200), "arm": rng.choice(["u", "v"], 200)})
    X["dose"] = rng.random(200)
    model = SuperLearnerRegressor(["linear"]).fit(X, 0.1 * X["age"] + 3 * X["arm"].eq("v"))
    age, arm = plot_partial_dependence(model, X, ["age", "arm"]).axes
    assert np.polyfit(*age.lines[0].get_data(), 1)[0] == pytest.approx(0.1)
    effects = dict(zip(*arm.lines[0].get_data(), strict=True))
    assert effects["v"] - effects["u"] == pytest.approx(3)
    display = PartialDependenceDisplay.from_estimator(model, X, ["dose"], grid_resolution=3)
    assert np.ptp(display.pd_results[0]["average"]) == pytest.approx(0, abs=1e-6)


def test_partial_dependence_draws_every_class_in_a_style_of_its_own(rng):
    X = rng.random((300, 1))
    model = SuperLearnerClassifier(["tree"]).fit(X, (10 * X[:, 0]).astype(int))
    lines = plot_partial_dependence(model, X, [0]).axes[0].lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 10
    assert sum(line.get_ydata() for line in lines) == pytest.approx(1)
