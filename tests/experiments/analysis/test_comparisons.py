import numpy as np
import pandas as pd
import pytest
from scipy import stats

from subsemble.evaluation.significance import adjust_p_values, compute_friedman_p_value
from subsemble.experiments.analysis.means import estimate_metric
from subsemble.experiments.analysis.ranks import Ranking


def test_holms_adjustment():
    assert adjust_p_values(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx(
        [0.09, 0.04, 0.09, 0.5]
    )


def test_the_jackknife_of_a_mean_is_the_t_test(rng):
    def make_trial(losses):
        replicates = [np.delete(losses, row).mean() for row in range(len(losses))]
        return pd.DataFrame([{"trial": 1, "loss": losses.mean(), "loss.jackknife": replicates}])

    a, b = rng.normal(size=(2, 20))
    assert estimate_metric(make_trial(a), "loss").standard_error == pytest.approx(stats.sem(a))
    difference = estimate_metric(make_trial(a), "loss", minus=make_trial(b))
    assert difference.p_value == pytest.approx(stats.ttest_rel(a, b).pvalue)


def test_cliques_join_methods_without_significant_differences(rng):
    scores = pd.DataFrame(rng.uniform(1, 1.1, (12, 5)) * [1, 1, 2, 4, 4])
    scores = scores.mul(10.0 ** np.arange(12), axis=0)  # The scale of a data set must not matter.
    assert Ranking(scores, {}).find_cliques() == [(0, 1), (3, 4)]


def test_friedmans_test_of_a_constant_order():
    scores = np.array([[1.0, 2.0, 3.0]] * 6)
    assert compute_friedman_p_value(scores) == pytest.approx(stats.chi2.sf(6 * 2, 2))
