"""Run this file as a script for the table of coverages in docs/evaluation.md."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from subsemble.evaluation.statistics import (
    estimate_auc,
    estimate_by_jackknife,
    estimate_row_mean,
)

DIRECTORY = Path(__file__).parent


@pytest.mark.parametrize("unit", ["rows", "groups"])
def test_auc_and_standard_error_match_cvauc(unit):
    group, fold, label, score = (
        c.to_numpy() for _, c in pd.read_csv(DIRECTORY / "cvauc.csv").items()
    )
    expected = pd.read_csv(DIRECTORY / "cvauc_expected.csv", index_col=0).loc[unit]
    units = group if unit == "groups" else np.arange(600)
    actual = estimate_auc(label == 1, score, np.ones(600), units, fold)
    assert actual.value == pytest.approx(expected["auc"])
    assert actual.standard_error == pytest.approx(expected["standard_error"], rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_auc_influence_equals_derivative_by_weight(seed):
    rng = np.random.default_rng(seed)
    label, score, weight = np.arange(30) < 9, rng.integers(6, size=30), rng.uniform(0.2, 3, 30)
    actual = estimate_auc(label, score, weight, np.arange(30), np.zeros(30, int))
    auc = roc_auc_score(label, score, sample_weight=weight)
    perturbed = [
        roc_auc_score(label, score, sample_weight=weight * (1 + 1e-6 * e)) for e in np.eye(30)
    ]
    assert actual.value == pytest.approx(auc)
    np.testing.assert_allclose(actual.influences, (np.array(perturbed) - auc) / 1e-6, atol=1e-6)


def test_auc_interval_with_one_group_per_fold_matches_t_test(rng):
    label, site = np.arange(120) % 2 == 0, np.arange(120) // 20
    score = label + rng.normal(size=120)
    aucs = [roc_auc_score(label[site == each], score[site == each]) for each in range(6)]
    actual = estimate_auc(label, score, np.ones(120), site, site).compute_interval(0.9)
    np.testing.assert_allclose(actual, stats.ttest_1samp(aucs, 0).confidence_interval(0.9))


def compute_coverage(n_groups, size, positive_fraction, n_trials):
    """The true AUC is 0.8. A group's rows share their class, and half of their noise."""
    rng, units, hits = np.random.default_rng(0), np.repeat(np.arange(n_groups), size), 0
    label = units < positive_fraction * n_groups
    for _ in range(n_trials):
        noise = rng.normal(size=n_groups)[units] + rng.normal(size=len(units))
        score = 2 * stats.norm.ppf(0.8) * label + noise
        low, high = estimate_auc(
            label, score, np.ones(len(units)), units, units % 5
        ).compute_interval()
        hits += low <= 0.8 <= high
    return hits / n_trials


@pytest.mark.parametrize("size", [1, 8])
def test_the_interval_covers_the_true_auc(size):
    assert 0.92 < compute_coverage(200, size, 0.3, n_trials=500) < 0.975


@pytest.mark.parametrize("sigma", [0.01, 0.5, 1])
def test_the_interval_of_a_skewed_loss_covers_its_mean(rng, sigma):
    """The squared errors of a lognormal target. Student's interval covers 72% at a sigma of 1."""
    variance = (np.exp(sigma**2) - 1) * np.exp(sigma**2)
    losses = (rng.lognormal(0, sigma, (1000, 150)) - np.exp(sigma**2 / 2)) ** 2
    estimates = [estimate_row_mean(each, np.ones(150), np.arange(150)) for each in losses]
    lower, upper = np.transpose([each.compute_loss_interval(0.95, 0) for each in estimates])
    assert 0.91 < np.mean((lower <= variance) & (variance <= upper)) < 0.98
    assert (-estimates[0]).compute_loss_interval(0.95, 0) == pytest.approx((-upper[0], -lower[0]))


def test_the_difference_of_two_means_is_a_paired_t_test(rng):
    first = rng.normal(size=15)
    second = first + rng.normal(0.3, 0.2, 15)
    a, b = (estimate_row_mean(each, np.ones(15), np.arange(15)) for each in (first, second))
    expected = stats.ttest_rel(first, second).confidence_interval(0.95)
    np.testing.assert_allclose((a - b).compute_interval(0.95), expected)


def test_the_jackknife_of_a_mean_of_groups_is_its_standard_error(rng):
    values = rng.normal(size=(25, 4))
    actual = estimate_by_jackknife(lambda rows: values.ravel()[rows].mean(), np.arange(100) // 4)
    assert actual.standard_error == pytest.approx(stats.sem(values.mean(axis=1)))


if __name__ == "__main__":
    for case in [(100, 1, 0.3), (1000, 1, 0.3), (500, 1, 0.04), (30, 10, 0.5), (200, 10, 0.3)]:
        print(case, compute_coverage(*case, n_trials=4000))
