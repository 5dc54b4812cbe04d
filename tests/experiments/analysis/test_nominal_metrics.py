"""Metrics such as bias and coverage, which are best at a nominal value."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from subsemble.experiments.analysis.means import compute_means
from subsemble.experiments.config.metrics import resolve_metrics


def add_metric(view, entry):
    return replace(
        view,
        metrics=resolve_metrics({"metrics": [entry], "has_estimand": False, "interval_level": 0.9}),
    )


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        ("coverage", [0.99, 0.89, 0.5]),
        ("mine.bias", [-3, 0.1, 2]),
        ("mine.squared_bias", [3, 0.1, 2]),
        ({"metric": "mine.slope", "nominal": 1}, [0, 1.1, 2]),
    ],
)
def test_the_best_value_is_nearest_to_the_nominal_one(view, entry, values):
    view = add_metric(view, entry)
    assert view.compute_rank_key([*view.metrics][-1], np.array(values)).argmin() == 1


@pytest.mark.parametrize("success_count", [0, 5, 8])
def test_a_proportion_of_trials_gets_wilsons_interval(view, make_trials, success_count):
    trials = make_trials(["synth1"], "a").assign(
        covered=(np.arange(8) < success_count).astype(float)
    )
    row = compute_means(trials, add_metric(view, "mine.covered")).iloc[0]
    expected = binomtest(success_count, 8).proportion_ci(method="wilson")
    assert (row["covered_low"], row["covered_high"]) == pytest.approx(expected)
