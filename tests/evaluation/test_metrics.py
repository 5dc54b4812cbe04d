import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from subsemble.evaluation.metrics import compute_metrics
from subsemble.experiments.config.metrics import resolve_metrics, select_extra_metrics

RNG = np.random.default_rng(0)
Y, PREDICTION, WEIGHT = RNG.uniform(0.01, 0.99, (3, 50))
LABEL = (Y > 0.6).astype(int)
REGRESSION = pd.DataFrame({"y": Y, "prediction": PREDICTION, "weight": WEIGHT})
CLASSIFICATION = pd.DataFrame(
    {"y": LABEL, "p_0": 1 - PREDICTION, "p_1": PREDICTION, "weight": WEIGHT}
)


def compute_metric(held_out, entry):
    extra = select_extra_metrics(
        resolve_metrics({"metrics": [entry], "interval_level": 0.9, "has_estimand": False})
    )
    return compute_metrics(held_out, extra)[next(iter(extra))]


def compute_weighted(function, y, prediction, **settings):
    return function(y, prediction, sample_weight=WEIGHT, **settings)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("r2", compute_weighted(metrics.r2_score, Y, PREDICTION)),
        ("neg_mean_absolute_error", -compute_weighted(metrics.mean_absolute_error, Y, PREDICTION)),
        ("absolute_error", compute_weighted(metrics.mean_absolute_error, Y, PREDICTION)),
        ("error", compute_weighted(metrics.root_mean_squared_error, Y, PREDICTION)),
        (
            "sklearn.metrics.median_absolute_error",
            compute_weighted(metrics.median_absolute_error, Y, PREDICTION),
        ),
        (
            {"metric": "quantile", "settings": {"quantile": 0.9}},
            compute_weighted(metrics.mean_pinball_loss, Y, PREDICTION, alpha=0.9),
        ),
    ],
)
def test_regression_metrics(entry, expected):
    assert compute_metric(REGRESSION, entry) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("accuracy", compute_weighted(metrics.accuracy_score, LABEL, PREDICTION > 0.5)),
        ("average_precision", compute_weighted(metrics.average_precision_score, LABEL, PREDICTION)),
        ("error", 1 - compute_weighted(metrics.roc_auc_score, LABEL, PREDICTION)),
        ("log_loss", compute_weighted(metrics.log_loss, LABEL, PREDICTION)),
        (
            "sklearn.metrics.brier_score_loss",
            compute_weighted(metrics.brier_score_loss, LABEL, PREDICTION),
        ),
        (
            {
                "metric": "sklearn.metrics.fbeta_score",
                "response": "labels",
                "settings": {"beta": 2},
            },
            compute_weighted(metrics.fbeta_score, LABEL, PREDICTION > 0.5, beta=2),
        ),
    ],
)
def test_classification_metrics(entry, expected):
    assert compute_metric(CLASSIFICATION, entry) == pytest.approx(expected)


@pytest.mark.parametrize("entry", ["accuracy", "roc_auc", "coverage"])
def test_inapplicable_metric_is_nan(entry):
    assert np.isnan(compute_metric(REGRESSION, entry))


@pytest.mark.parametrize("entry", ["r2", "neg_mean_squared_error"])
def test_a_regression_scorer_is_nan_for_classes(entry):
    assert np.isnan(compute_metric(CLASSIFICATION, entry))


def test_metric_direction():
    entries = ["r2", "poisson", "a.my_score", "a.my_loss", "coverage"]
    entries.append({"metric": "a.gain", "better": "higher"})
    resolved = resolve_metrics({"metrics": entries, "interval_level": 0.9, "has_estimand": False})
    expected = ["higher", "lower", "higher", "lower", None, "higher"]
    assert [metric["better"] for metric in resolved.values()][-6:] == expected
