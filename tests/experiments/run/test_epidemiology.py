"""Censored outcomes and treatment effects in the pipeline."""

import numpy as np
import pandas as pd
import pytest

from subsemble.experiments.config.errors import ConfigError

SIMULATION = """
    variables: {a: norm(), t: expon(scale=exp(-a)), c: expon(scale=2), died: t <= c}
    hidden: [t, c]
    event: died
    signal: min(t, c)
    noise: 0
"""
STUDY = """
datasets:
  d: %s
methods:
  km: {estimator: kaplan_meier}
  cox: {estimator: cox, settings: {penalty: 0.1}}
  stack: {estimator: super_learner, settings: {learners: [cox, tree]}}
experiments:
  e: {datasets: [d], methods: [km, cox, stack], trials: 2, metrics: [concordance], warm_up: false}
"""


@pytest.mark.parametrize("source", ["simulation", "file"])
def test_survival_methods_are_scored_by_brier_score_and_concordance(
    run_experiment, rng, tmp_path, source
):
    a = rng.normal(size=1500)
    t, c = rng.exponential(np.exp(-a)), rng.exponential(2, 1500)
    table = pd.DataFrame(
        {"a": a, "days": np.minimum(t, c), "state": np.where(t <= c, "Dead", "alive")}
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    dataset = (
        f"{{file: {tmp_path}/a.csv, event: state, folds: 2}}" if source == "file" else SIMULATION
    )
    trials, _ = run_experiment(STUDY % dataset)
    means = trials.groupby("method")[["loss", "concordance"]].mean()
    assert means["concordance"].tolist() == pytest.approx([0.74, 0.5, 0.74], abs=0.03)
    assert means["loss"].tolist() == pytest.approx([0.14, 0.18, 0.14], abs=0.015)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("concordance", "r2", "censored"), ("super_learner", "srt", "does not support an `event`")],
)
def test_what_ignores_censoring_is_rejected(run_experiment, old, new, message):
    with pytest.raises(ConfigError, match=message):
        run_experiment((STUDY % SIMULATION).replace(old, new))


def test_a_parametric_aipw_is_biased_on_the_shipped_designs(run_experiment):
    keys = "datasets: [smooth_confounding, step_confounding], methods: [parametric_aipw], trials: 5"
    trials, _ = run_experiment(f"experiments: {{e: {{{keys}}}}}")
    assert (trials["bias"] / trials["standard_error"]).groupby(trials["dataset"]).mean().gt(2).all()
