"""The table `learners`, against the same learners run as methods of their own."""

import numpy as np
import pytest

from subsemble.experiments.registry import FIGURES, TABLES

STUDY = """
datasets:
  d: {signal: x1 + 2 * (x2 > 0), n_train: 200, n_test: 200, task: %s}
methods:
  stack: {estimator: %s, settings: {learners: [mean, linear, tree]}}
  linear: {estimator: linear}
experiments:
  e: {datasets: [d], methods: [stack, linear], trials: 3, tables: [learners], warm_up: false}
"""


def make_table(trials, view):
    return TABLES.resolve(view)["learners"].make(trials, view).data.set_index("learner")


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_learner_has_the_loss_of_its_own_fit(run_experiment, task):
    trials, view = run_experiment(STUDY % (task, "super_learner"))
    table, losses = make_table(trials, view), trials.groupby("method")["loss"].mean()
    assert table.index.tolist() == ["(ensemble)", "(discrete)", "mean", "linear", "tree"]
    assert table.loc["(ensemble)", "loss"] == pytest.approx(losses["stack"])
    assert table.loc["linear", "loss"] == pytest.approx(losses["linear"], rel=1e-3)
    for _, discrete, *learners in trials["learners"].dropna():
        assert discrete["loss"] == pytest.approx(min(learners, key=lambda e: e["risk"])["loss"])
    [plot] = FIGURES.resolve(view)["relative_risks"].make(trials, view)
    drawn = plot.figure.axes[0].containers[1].lines[0].get_xdata()
    assert drawn.tolist() == pytest.approx(table["relative_loss"][1:].tolist())


@pytest.mark.parametrize("family", ["srt", "subsemble", "supervised_subsemble"])
def test_convex_weights_sum_to_one_over_the_subsets(run_experiment, family):
    table = make_table(*run_experiment(STUDY % ("regression", family)))
    assert table[["weight", "selected"]].sum().tolist() == pytest.approx([1, 1])
    assert np.isfinite(table[["risk", "loss"]]).all(axis=None)
    assert table.loc["mean", "loss"] > table.loc["linear", "loss"]
