from io import BytesIO

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor, evaluate
from subsemble.plots import plot_calibration, plot_predictions, plot_roc

NAME = r"_$\nonsense{$"  # invalid as mathtext
rng = np.random.default_rng(0)
X = rng.normal(size=(400, 2))
y = X[:, 0] + rng.normal(size=400)


def evaluate_linear(estimator_class, target, **options):
    return evaluate(estimator_class(["linear"]), X, target, 2, return_predictions=True, **options)


@pytest.mark.parametrize("labels", [(False, True), ("A", NAME), (3, 7)])
def test_binary_curves_match_scikit_learn(labels):
    target = np.where(y > 0, labels[1], labels[0])
    scores, rows = evaluate_linear(SuperLearnerClassifier, target, scoring="roc_auc")
    probabilities = rows["ensemble"].iloc[:, 1]
    figure = plot_roc(rows)
    figure.savefig(BytesIO(), dpi=20)
    curve = figure.axes[0].lines[1]
    np.testing.assert_allclose(curve.get_data(), roc_curve(y > 0, probabilities)[:2])
    assert curve.get_label() == f"class {labels[1]}, AUC {scores['roc_auc']['ensemble']:.3f}"
    expected = calibration_curve(y > 0, probabilities, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(plot_calibration(rows).axes[0].lines[1].get_data(), expected[::-1])


def test_multiclass_plots_the_most_frequent_classes():
    _, rows = evaluate_linear(SuperLearnerClassifier, np.minimum(np.arange(400) // 45, 8))
    assert len(plot_roc(rows).axes[0].get_legend().get_texts()) == 7
    with pytest.raises(ValueError, match="needs numbers"):
        plot_predictions(rows)


def test_regression_plots_observed_against_predicted():
    scores, rows = evaluate_linear(SuperLearnerRegressor, y)
    axes = plot_predictions(rows, "linear").axes[0]
    np.testing.assert_allclose(axes.lines[1].get_data(), [rows["linear"], y])
    assert axes.get_xlim() == axes.get_ylim()
    for arguments, message in [
        ((rows,), "needs classes"),
        ((scores,), "second"),
        ((rows, "a"), "one of"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot_roc(*arguments)
