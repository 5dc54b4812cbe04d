"""Censored outcomes, against SciPy, R's survival 3.8, and simulations with known curves."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

import subsemble
from subsemble import SuperLearnerSurvival, evaluate
from subsemble.plots import plot_calibration
from subsemble.report import LearnerFailedWarning
from subsemble.survival import Cox
from subsemble.survival.concordance import compute_concordance
from subsemble.survival.outcomes import Outcomes

COX_COEFFICIENTS = [-0.301409, -0.258553]
TIMES = np.array([0.2, 0.5, 1.0])


def simulate(rng, n_rows=600, censoring_scale=2.0):
    """Exponential times. Also returns the true survival at TIMES."""
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    rate = np.exp(X["a"].to_numpy())
    time, censoring = rng.exponential(1 / rate), rng.exponential(censoring_scale, n_rows)
    y = pd.DataFrame({"event": time <= censoring, "time": np.minimum(time, censoring)})
    return X, y, np.exp(-np.outer(rate, TIMES))


@pytest.mark.parametrize("learners", [None, ["cox"], ["boosting"], [KNeighborsClassifier(60)]])
def test_curves_are_near_the_true_ones(rng, learners):
    (X, y, _), (new, _, expected) = simulate(rng, 1000), simulate(rng)
    model = SuperLearnerSurvival(learners, random_state=0).fit(X, y)
    errors = model.predict_survival(new, TIMES) - expected
    assert np.abs(errors).mean() < (0.03 if learners in (None, ["cox"]) else 0.09)
    assert np.abs(errors.mean(axis=0)).max() < 0.04


def test_kaplan_meier_equals_scipys(rng):
    X, y, _ = simulate(rng, 200)
    y["time"] = y["time"].round(1)
    expected = stats.ecdf(stats.CensoredData.right_censored(y["time"], ~y["event"])).sf
    times = np.linspace(0, 9, 40)
    model = SuperLearnerSurvival(["kaplan_meier"]).fit(X, y)
    assert model.predict_survival(X[:1], times)[0] == pytest.approx(expected.evaluate(times))


def test_cox_equals_rs_coxph():
    """coxph(Surv(time, event) ~ a + b, weights = w, ties = "breslow") on these rows."""
    i = np.arange(40)
    X, weight = np.column_stack([i % 7, np.sin(i)]), 1 + i % 3
    y = pd.DataFrame({"event": i % 4 > 0, "time": i * 5 % 11 + i % 7})
    model = SuperLearnerSurvival([Cox(penalty=0)]).fit(X, y, weight)
    hazards = np.log(-np.log(model.predict_survival([[2, 0], [3, 0], [2, 0.5]], 6)[:, 0]))
    assert (hazards[1:] - hazards[0]) / [1, 0.5] == pytest.approx(COX_COEFFICIENTS, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_curves_are_valid_for_awkward_outcomes(seed):
    """Heavy ties, times of 0, heavy censoring, few rows, weights, groups and missing inputs."""
    rng = np.random.default_rng(seed)
    X, y, _ = simulate(rng, n_rows := [12, 60, 300][seed % 3], censoring_scale=0.05 + seed % 2)
    y["time"], y.loc[0, "event"] = y["time"].round(seed // 2), True
    X = X.mask(rng.random(X.shape) < 0.1).assign(c=rng.choice(["u", "v"], n_rows))
    roles = rng.integers(1, 4, n_rows), np.arange(n_rows) // 2 if seed > 2 else None
    model = SuperLearnerSurvival(random_state=0).fit(X, y, *roles)
    curves = model.predict_survival(X, [*np.linspace(0, model.max_time_, 50), 1e9])
    assert ((curves >= 0) & (curves <= 1)).all() and (np.diff(curves) <= 0).all()
    assert curves[:, -1].tolist() == curves[:, -2].tolist()
    assert (curves[:, 0].mean() < 0.999) == bool((y["event"] & y["time"].eq(0)).any())


def test_hazard_learners_are_excluded_if_one_row_is_at_risk(rng):
    X = rng.normal(size=(20, 2))
    y = pd.DataFrame({"event": np.arange(20) == 19, "time": np.arange(1, 21)})
    with pytest.warns(LearnerFailedWarning, match="too few rows at risk"):
        model = SuperLearnerSurvival(["kaplan_meier", "boosting"]).fit(X, y)
    assert model.predict_survival(X[:1], [19, 20]).tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="too few rows at risk"):
        SuperLearnerSurvival(["boosting"]).fit(X, y)


def test_the_forms_of_y_and_threads_give_the_same_saved_model(rng, tmp_path):
    X, y, _ = simulate(rng, 200)
    model = SuperLearnerSurvival(random_state=0).set_params(boosting__n_estimators=5)
    expected = clone(model).fit(X, y).predict_survival(X, TIMES)
    swapped = pd.DataFrame({"days": y["time"], "dead": y["event"].astype(int)})
    for other in (y.to_records(index=False), swapped):
        subsemble.save(model.set_params(n_jobs=2).fit(X, other), tmp_path / "model")
        assert subsemble.load(tmp_path / "model").predict_survival(X, TIMES) == pytest.approx(
            expected
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"event": False}, "no event"),
        ({"time": -1}, "not negative, not -1"),
        ({"time": np.nan}, "lacks the event or the time"),
        ({"event": 2}, "event must be 1 or True"),
    ],
)
def test_an_invalid_outcome_names_its_cause(rng, changes, message):
    X, y, _ = simulate(rng, 30)
    with pytest.raises(ValueError, match=message):
        SuperLearnerSurvival().fit(X, y.assign(**changes))


def test_an_invalid_status_is_named_in_either_column_order(rng):
    X, y, _ = simulate(rng, 30)
    y = y.assign(status=y.pop("event") + 1)
    for columns in (["time", "status"], ["status", "time"]):
        with pytest.raises(ValueError, match=r"'status' holds \[1, 2\]"):
            SuperLearnerSurvival().fit(X, y[columns])


@pytest.mark.parametrize("name", ["censored", "isCensored", "cens", "CNSR"])
def test_a_column_named_for_censoring_is_ambiguous_except_in_a_structured_array(rng, name):
    y = simulate(rng, 30)[1].rename(columns={"event": name})
    with pytest.raises(ValueError, match="may mean an event or censoring"):
        Outcomes.from_target(y)
    assert Outcomes.from_target(y.to_records(index=False)).event.tolist() == y[name].tolist()


def test_score_rejects_arguments_of_different_lengths(rng):
    X, y, _ = simulate(rng, 30)
    model = SuperLearnerSurvival(["cox"]).fit(X, y)
    for arguments in [(X, y[:20]), (X[:20], y), (X, y, np.ones(40))]:
        with pytest.raises(ValueError, match="inconsistent numbers of samples"):
            model.score(*arguments)


def censor_at_study_end(entry, time):
    return pd.DataFrame({"event": time < 5 - entry, "time": np.minimum(time, 5 - entry)})


@pytest.mark.parametrize("seed", range(4))
def test_a_fold_may_be_censored_before_the_first_period(seed):
    rng = np.random.default_rng(seed)
    X, entry = rng.normal(size=(500, 2)), rng.uniform(0, 5, 500)
    y = censor_at_study_end(entry, 8 * rng.weibull(2, 500))
    model = SuperLearnerSurvival(["boosting"], random_state=0).fit(X, y, time=entry)
    assert model.predict_survival(X, 3).mean() == pytest.approx(np.exp(-9 / 64), abs=0.06)


def test_forward_folds_correct_for_the_shorter_follow_up_of_late_entries(rng):
    X, entry = rng.normal(size=(20_000, 1)), rng.uniform(0, 5, 20_000)
    y = censor_at_study_end(entry, rng.exponential(3 * np.exp(-X[:, 0])))
    times = y["time"][y["event"]].quantile(np.arange(0.025, 1, 0.05))
    survival = np.exp(-np.outer(np.exp(X[:, 0]), times / 3))
    expected = pytest.approx(np.mean(survival * (1 - survival)), abs=0.003)
    model = SuperLearnerSurvival(["cox"], cv=3, random_state=0)
    assert model.fit(X, y, time=entry).risk_ == expected
    scores = evaluate(model, X, y, 3, scoring="calibration_intercept", horizon=2, time=entry)
    assert scores.loc["cox", "risk"] == expected
    assert scores.loc["cox", "calibration_intercept"] == pytest.approx(0, abs=0.08)


def test_concordance_equals_a_count_of_pairs(rng):
    event, time, risk, weight = rng.random(60) < 0.6, *rng.integers(1, 6, (3, 60)).astype(float)
    pairs = [
        (np.sign(risk[i] - risk[j]) / 2 + 0.5, weight[i] * weight[j])
        for i, j in product(range(60), repeat=2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    values, weights = np.transpose(pairs)
    actual = compute_concordance(Outcomes(event, time, weight), risk)
    assert actual == pytest.approx(np.average(values, weights=weights))


def test_evaluate_estimates_the_uncensored_brier_score(rng):
    X, y, _ = simulate(rng, 3000)
    model, options = SuperLearnerSurvival(["kaplan_meier", "cox"]), {"return_predictions": True}
    scores, held_out = evaluate(model, X, y, 3, scoring="calibration_slope", horizon=1, **options)
    times = y["time"][y["event"]].quantile(np.arange(0.025, 1, 0.05))
    survival = np.exp(-np.outer(np.exp(X["a"]), times))
    assert scores.loc["cox", "risk"] == pytest.approx(np.mean(survival * (1 - survival)), abs=0.01)
    assert scores.loc["cox", "calibration_slope"] == pytest.approx(1, abs=0.15)
    assert scores["concordance"]["kaplan_meier"] == 0.5 < 0.7 < scores["concordance"]["ensemble"]
    predicted, observed = plot_calibration(held_out).axes[0].lines[1].get_data()
    assert predicted == pytest.approx(observed, abs=0.1)
