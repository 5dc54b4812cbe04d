"""Treatment effects, against R's tmle 2.1.1, DoubleML, and simulations with a known effect."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from subsemble.causal import estimate_ate, estimate_ate_from_predictions
from subsemble.report import OverlapWarning

TABLE = pd.read_csv(Path(__file__).with_name("nuisance.csv"))  # simulated, with some truncation
LINEAR = {"outcome_model": ["linear"], "propensity_model": ["linear"], "random_state": 0}


@pytest.mark.parametrize(
    ("outcome", "link", "options", "expected"),
    [
        ("y", np.asarray, {}, (1.2479665925, 0.2585769991)),
        ("b", expit, {}, (0.3903694687, 0.1480176107)),
        ("y", np.asarray, {"sample_weight": TABLE["w"]}, (1.4918080577, 0.2645296812)),
        ("y", np.asarray, {"groups": TABLE["id"]}, (1.2479665925, 0.2072828350)),
    ],
)
def test_tmle_equals_that_of_r(outcome, link, options, expected):
    """From tmle(Y, A, W, Q = cbind(q0, q1), g1W = g), with family, obsWeights and id."""
    predictions = TABLE["g"], link(TABLE["q0"]), link(TABLE["q1"])
    with pytest.warns(OverlapWarning):
        result = estimate_ate_from_predictions(TABLE["a"], TABLE[outcome], *predictions, **options)
    assert (result.estimate, result.standard_error) == pytest.approx(expected, abs=1e-8)


@pytest.mark.filterwarnings("ignore")
def test_aipw_equals_that_of_doubleml():
    doubleml = pytest.importorskip("doubleml")
    data = doubleml.DoubleMLData(TABLE, "y", "a", "w")
    peer = doubleml.DoubleMLIRM(data, DummyRegressor(), DummyClassifier())
    names = {"ml_m": "g", "ml_g0": "q0", "ml_g1": "q1"}
    peer.fit(external_predictions={"a": {k: TABLE[[v]].to_numpy() for k, v in names.items()}})
    columns = (TABLE[name] for name in ("a", "y", "g", "q0", "q1"))
    result = estimate_ate_from_predictions(*columns, "aipw", truncation=0.01)
    assert (result.estimate, result.standard_error) == pytest.approx((*peer.coef, *peer.se))
    assert result.confidence_interval(0.9) == pytest.approx(
        peer.confint(level=0.9).iloc[0].tolist()
    )


def simulate(rng, n_rows=1000):
    X = rng.normal(size=(n_rows, 2))
    treated = rng.random(n_rows) < expit(0.6 * X[:, 0])
    return X, treated, (1 + X[:, 1]) * treated + 2 * X[:, 0] + rng.normal(size=n_rows)


@pytest.mark.parametrize("method", ["tmle", "aipw"])
@pytest.mark.parametrize(
    "models", [(LinearRegression(), DummyClassifier()), (DummyRegressor(), LogisticRegression())]
)
def test_one_correct_model_removes_the_confounding(rng, method, models):
    X, treated, y = simulate(rng, 3000)
    assert y[treated].mean() - y[~treated].mean() > 1.8
    assert estimate_ate(X, treated, y, method, *models, 0).estimate == pytest.approx(1, abs=0.15)


def test_weights_define_the_population(rng):
    X, treated, y = simulate(rng)
    result = estimate_ate(X, treated, y, sample_weight=X[:, 1] > 0, **LINEAR)
    assert result.estimate == pytest.approx(1 + np.sqrt(2 / np.pi), abs=0.2)


def test_duplicated_rows_do_not_shrink_the_standard_error(rng):
    arrays = simulate(rng, 400)
    once = estimate_ate(*arrays, **LINEAR)
    thrice = estimate_ate(*(np.repeat(array, 3, axis=0) for array in arrays), **LINEAR)
    assert thrice.standard_error == pytest.approx(once.standard_error, rel=0.15)


def test_labels_and_an_arm_without_events(rng):
    X, treated, y = simulate(rng, 400)
    outcome = np.where((y > 1) & ~treated, "dead", "alive")
    result = estimate_ate(X, np.where(treated, "drug", "placebo"), outcome, **LINEAR)
    assert result.treated_mean == pytest.approx(0, abs=1e-3)
    assert result.estimate == pytest.approx(-0.33, abs=0.1)  # P(2 x + noise > 1)


def test_invalid_arguments_name_their_cause(rng):
    X, treated, y = simulate(rng, 100)
    cases = {
        "exactly 2 distinct values": (X, np.arange(100) % 3, y),
        "holds '.' and '.'. Pass booleans": (X, np.where(treated, "a", "b"), y),
        "treatment is missing in": (X, np.where(y > 2, np.nan, treated), y),
        "outcome is missing in": (X, treated, np.where(y > 2, np.nan, y)),
        "at least 5 rows.* has 1 treated and 99 control": (X, np.arange(100) < 1, y),
        "column 2 of X determines the treatment": (np.column_stack([X, treated]), treated, y),
        "column 2 of X equals the outcome": (np.column_stack([X, y]), treated, y),
    }
    for message, arguments in cases.items():
        with pytest.raises(ValueError, match=message):
            estimate_ate(*arguments)


def test_the_default_corrects_a_confounder_that_both_models_smooth(rng, monkeypatch):
    monkeypatch.setattr("subsemble.learners.library.DEFAULT_LEARNERS", ["linear"])
    X = rng.normal(size=(2000, 2))
    is_extreme = np.abs(X[:, 0]) > 0.7
    treated = rng.random(2000) < 0.3 + 0.4 * is_extreme
    y = rng.normal(0, 0.3, 2000) + treated + is_extreme
    uncorrected = estimate_ate(X, treated, y, outcome_model=["linear"], random_state=0)
    assert uncorrected.estimate == pytest.approx(1.4, abs=0.08)  # 0.7 against 0.3 are extreme
    assert estimate_ate(X, treated, y, random_state=0).estimate == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_useless_covariates_leave_the_difference_of_means(seed, monkeypatch):
    """Their predictions are nearly constant, which must not give the correction a large slope."""
    monkeypatch.setattr("subsemble.learners.library.DEFAULT_LEARNERS", ["ridge"])
    rng = np.random.default_rng(seed)
    X, treated = rng.normal(size=(400, 3)), rng.random(400) < 0.5
    y = treated + rng.normal(size=400)
    result = estimate_ate(X, treated, y, random_state=0)
    assert result.estimate == pytest.approx(y[treated].mean() - y[~treated].mean(), abs=0.04)
    assert result.predictions[["control_outcome", "treated_outcome"]].std().max() < 0.35
