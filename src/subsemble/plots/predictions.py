"""Plot the held-out predictions that `evaluate` returns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from subsemble.evaluation import METADATA_COLUMNS
from subsemble.evaluation.statistics import estimate_auc
from subsemble.learners.base import subsample_rows
from subsemble.plots.style import BLUE, COLOURS, GREY, ORANGE, apply_style, truncate
from subsemble.runtime.checks import check_choice
from subsemble.survival.outcomes import Outcomes

LIMITS = (-0.02, 1.02)  # 0 to 1, with a margin
MAX_POINTS = 5_000
MAX_BINS, MIN_BIN_ROWS = 10, 20


@apply_style
def plot_roc(predictions: pd.DataFrame, method: str = "ensemble") -> Figure:
    """Plot the ROC curve of the second class; if multiclass, of the 7 most frequent classes.

    Parameters
    ----------
    predictions : DataFrame
        From `evaluate` with `return_predictions=True`.
    method : str, default="ensemble"

    Returns
    -------
    Figure
        A curve pools the folds, while its AUC is their mean, as in `evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from subsemble import SuperLearnerClassifier, evaluate
    >>> from subsemble.plots import plot_roc
    >>> model = SuperLearnerClassifier(["tree"])
    >>> _, held_out = evaluate(model, *load_iris(return_X_y=True), return_predictions=True)
    >>> plot_roc(held_out).axes[0].get_xlabel()
    'False positive rate'
    """
    rows = _select_rows(predictions, method, needs_classes=True)
    figure, axes = _make_square_figure("ROC curve", method)
    weight, folds, units = rows["weight"].to_numpy(), rows["fold"].to_numpy(), np.arange(len(rows))
    for colour, label, is_class, proba in _iter_classes(rows, method):
        fpr, tpr, _ = roc_curve(is_class, proba, sample_weight=weight)
        if pd.Series(is_class).groupby(folds).nunique().max() == 2:
            label += f", AUC {estimate_auc(is_class, proba, weight, units, folds).value:.3f}"
        axes.plot(fpr, tpr, color=colour, label=label)
    axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=LIMITS, ylim=LIMITS)
    axes.legend(loc="lower right")
    return figure


@apply_style
def plot_calibration(predictions: pd.DataFrame, method: str = "ensemble") -> Figure:
    """Plot each class's observed frequency against its predicted probability, in quantile bins.

    Parameters
    ----------
    predictions : DataFrame
        From `evaluate` with `return_predictions=True`.
    method : str, default="ensemble"

    Returns
    -------
    Figure
        With the classes that `plot_roc` shows. For a censored outcome, the frequency of an event
        by the horizon is a Kaplan-Meier estimate.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from subsemble import SuperLearnerClassifier, evaluate
    >>> from subsemble.plots import plot_calibration
    >>> model = SuperLearnerClassifier(["tree"])
    >>> _, held_out = evaluate(model, *load_iris(return_X_y=True), return_predictions=True)
    >>> plot_calibration(held_out).axes[0].get_ylabel()
    'Observed frequency'
    """
    if "horizon" in getattr(predictions, "attrs", {}):
        return _plot_survival_calibration(_select_rows(predictions, method, False), method)
    rows = _select_rows(predictions, method, needs_classes=True)
    figure, axes = _make_square_figure("Calibration", method)
    for colour, label, is_class, proba in _iter_classes(rows, method):
        means = _average_bins(proba, is_class, rows["weight"].to_numpy())
        axes.plot(*means, "o-", color=colour, markersize=4, label=label)
    axes.set(xlabel="Predicted probability", ylabel="Observed frequency", xlim=LIMITS, ylim=LIMITS)
    axes.legend(loc="upper left")
    return figure


@apply_style
def plot_predictions(predictions: pd.DataFrame, method: str = "ensemble") -> Figure:
    """Plot observed against predicted targets, with their means in quantile bins.

    Parameters
    ----------
    predictions : DataFrame
        From `evaluate` with `return_predictions=True`.
    method : str, default="ensemble"

    Returns
    -------
    Figure
        It shows a random sample of at most 5,000 rows. The means use all rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from subsemble import SuperLearnerRegressor, evaluate
    >>> from subsemble.plots import plot_predictions
    >>> model = SuperLearnerRegressor(["ridge"])
    >>> _, held_out = evaluate(model, *load_diabetes(return_X_y=True), return_predictions=True)
    >>> plot_predictions(held_out).axes[0].get_xlabel()
    'Predicted'
    """
    rows = _select_rows(predictions, method, needs_classes=False)
    figure, axes = _make_square_figure("Predictions", method)
    predicted, observed, weight = rows[[method, "observed", "weight"]].to_numpy().T
    sample = subsample_rows(MAX_POINTS, np.arange(len(rows)), seed=0)
    label = "rows" if len(sample) == len(rows) else f"{len(sample):,} of {len(rows):,} rows"
    axes.plot(predicted[sample], observed[sample], ".", color=BLUE, alpha=0.3, mew=0, label=label)
    means = _average_bins(predicted, observed, weight)
    axes.plot(*means, "D-", color=ORANGE, markersize=4, label="means of bins")
    ends = np.array([*axes.get_xlim(), *axes.get_ylim()])
    limits = ends.min(), ends.max()
    axes.set(xlabel="Predicted", ylabel="Observed", xlim=limits, ylim=limits)
    axes.legend(loc="upper left")
    return figure


def _plot_survival_calibration(rows: pd.DataFrame, method: str) -> Figure:
    figure, axes = _make_square_figure("Calibration", method)
    outcomes = Outcomes.from_target(rows[["event", "observed"]], rows["weight"])
    predicted, horizon = rows[method].to_numpy(), rows.attrs["horizon"]
    bins = _assign_bins(predicted)
    means = np.bincount(bins, outcomes.weight * predicted) / np.bincount(bins, outcomes.weight)
    members = (outcomes.take(np.flatnonzero(bins == label)) for label in range(len(means)))
    observed = [1 - each.estimate_survival(horizon) for each in members]
    axes.plot(means, observed, "o-", color=BLUE, markersize=4, clip_on=False)
    limits = 0, min(1.1 * max(*means, *observed, 0.01), 1)
    axes.set(xlim=limits, ylim=limits, ylabel="Observed frequency (Kaplan-Meier)")
    axes.set_xlabel(f"Predicted probability of an event by time {horizon:g}")
    return figure


def _select_rows(predictions: Any, method: str, needs_classes: bool) -> pd.DataFrame:
    """Validate the arguments, and drop the rows of the folds in which `method` failed."""
    is_frame = isinstance(predictions, pd.DataFrame)
    names = list(predictions.columns.unique(0)) if is_frame else []
    if not set(METADATA_COLUMNS) <= set(names):
        raise ValueError("Pass the second result of evaluate(..., return_predictions=True).")
    check_choice("method", method, [name for name in names if name not in METADATA_COLUMNS])
    rows = predictions[predictions[[method]].notna().all(axis=1).to_numpy()]
    if rows.empty:
        raise ValueError(f"{method!r} failed in every fold, so it has no predictions.")
    has_classes = rows.columns.nlevels == 2
    if needs_classes and not has_classes:
        raise ValueError("This plot needs classes. For regression, use plot_predictions.")
    if has_classes and not needs_classes:
        raise ValueError("plot_predictions needs numbers. For classes, use plot_calibration.")
    return rows


def _iter_classes(rows: pd.DataFrame, method: str) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield the colour, label, indicator and predicted probabilities of each class to plot."""
    probabilities, observed = rows[method], rows["observed"]
    classes = probabilities.columns.tolist()
    frequent = observed.value_counts().index[: len(COLOURS)].tolist()
    indices = [1] if len(classes) == 2 else sorted(map(classes.index, frequent))
    for colour, k in zip(COLOURS, indices, strict=False):
        label = f"class {truncate(classes[k], 24)}"
        yield colour, label, observed.eq(classes[k]).to_numpy(), probabilities.iloc[:, k].to_numpy()


def _assign_bins(predicted: np.ndarray) -> np.ndarray:
    n_bins = int(np.clip(len(predicted) // MIN_BIN_ROWS, 2, MAX_BINS))
    edges = np.quantile(predicted, np.arange(1, n_bins) / n_bins)
    return np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]


def _average_bins(predicted: np.ndarray, observed: np.ndarray, weight: np.ndarray) -> list:
    bins = _assign_bins(predicted)
    totals = np.bincount(bins, weight)
    return [np.bincount(bins, weight * values) / totals for values in (predicted, observed)]


def _make_square_figure(subject: str, method: str) -> tuple[Figure, Axes]:
    """The diagonal joins the corners, so the caller must give both axes the same limits."""
    figure = Figure(figsize=(4.8, 4.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color=GREY, transform=axes.transAxes)
    axes.set_title(f"{subject} of {truncate(method, 30)}, on held-out rows")
    return figure, axes
