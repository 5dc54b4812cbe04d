"""Survival, treatment effects and free text on the command line."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

from subsemble.cli import main


def run(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


@pytest.fixture
def cohort(rng, tmp_path):
    """The hazard is exp(age), and the drug raises the score by 1."""
    age = rng.normal(size=600)
    time, treated = rng.exponential(np.exp(-age)), rng.random(600) < expit(age / 2)
    table = pd.DataFrame({"age": age, "arm": np.where(treated, "Drug", "placebo")})
    table["score"] = age + treated + rng.normal(0, 0.5, 600)
    table["days"], table["status"] = np.minimum(time, 2), 1 + (time < 2)
    table.to_csv(tmp_path / "cohort.csv", sep=";", decimal=",", index=False)
    return tmp_path / "cohort.csv", table


def test_survival_from_fit_to_evaluate(cohort, tmp_path):
    (path, table), model = cohort, tmp_path / "model"
    options = [path, "-t", "days", "--event", "status", "--learners", "cox"]
    assert "holds '1', '2'" in run("fit", *options, "-o", model, exit_code=1)
    options += ["--event-value", 2]
    assert "integrated Brier score" in run("fit", *options, "-o", model)
    assert "needs --at" in run("predict", model, path, exit_code=1)
    curves = pd.read_csv(StringIO(run("predict", model, path, "--at", 0.5, "--at", 1)))
    assert (curves["survival_1"] - np.exp(-np.exp(table["age"]))).abs().mean() < 0.05
    plot = tmp_path / "calibration.png"
    scores = json.loads(run("evaluate", *options, "--at", 1, "--json", "--calibration", plot))
    assert (scores["horizon"], plot.exists()) == (1, True)
    assert scores["risks"][0]["concordance"] == pytest.approx(0.73, abs=0.04)


def test_ate_reports_the_effect_of_the_named_arm(cohort, tmp_path):
    options = [cohort[0], "--treatment", "arm", "-t", "score", "--learners", "linear"]
    options += ["--drop", "days", "--drop", "status"]
    result = json.loads(run("ate", *options, "--json", "--plot", tmp_path / "overlap.png"))
    assert result["treatment"] == "arm = Drug"
    assert 0.8 < result["lower"] < 1 < result["upper"] < 1.2
    assert "arm = placebo on score" in run("ate", *options, "--treated", "PLACEBO")
    assert "one of --treatment and --drop" in run("ate", *options, "--drop", "arm", exit_code=1)


def test_an_ambiguous_indicator_needs_its_value(cohort, tmp_path):
    path, table = cohort
    table["censored"], table["arm"] = 2 - table.pop("status"), -1 * (table["arm"] == "Drug")
    table.to_csv(path, index=False)
    options = [path, "-t", "days", "--event", "censored", "--learners", "cox", "-o", tmp_path / "m"]
    assert "may mean an event or censoring" in run("fit", *options, exit_code=1)
    assert "Brier score" in run("fit", *options, "--event-value", 0)
    assert "--treated" in run("ate", path, "--treatment", "arm", "-t", "score", exit_code=1)


def test_sentences_that_never_repeat_are_an_input(rng, tmp_path):
    moods = rng.choice(["good", "poor"], 200)
    notes = [f"The visit {i} was {mood}, overall" for i, mood in enumerate(moods)]
    pd.DataFrame({"note": notes, "y": moods == "good"}).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    run("fit", path, "-t", "y", "--learners", "ridge", "-o", tmp_path / "model")
    predictions = pd.read_csv(StringIO(run("predict", tmp_path / "model", path)))["prediction"]
    assert predictions.tolist() == (moods == "good").tolist()
