"""Plot risks and scores."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from subsemble.inspection import format_number, get_loss
from subsemble.plots.style import BLUE, ORANGE, apply_style, truncate
from subsemble.runtime.checks import check_choice


@apply_style
def plot_selection(model: Any) -> Figure:
    """Plot the selection risk of each sub-tree that SRT explored, and mark the selected one.

    Parameters
    ----------
    model : fitted SRTRegressor or SRTClassifier

    Returns
    -------
    Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from subsemble import SRTRegressor
    >>> from subsemble.plots import plot_selection
    >>> model = SRTRegressor(["ridge"]).fit(*load_diabetes(return_X_y=True))
    >>> plot_selection(model).axes[0].get_ylabel()
    'Selection risk (mean squared error)'
    """
    check_is_fitted(model)
    if not hasattr(model, "selection_risks_"):
        raise ValueError(f"Only SRT selects its subsets; a {type(model).__name__} does not.")
    counts, risks = np.asarray(model.subset_counts_), np.asarray(model.selection_risks_)
    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(counts, risks, "o-", color=BLUE, markersize=4, label="sub-trees")
    chosen = counts == model.n_subsets_
    label = f"chosen: {model.n_subsets_}"
    axes.plot(counts[chosen], risks[chosen], "D", color=ORANGE, markersize=8, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Number of subsets", ylabel=f"Selection risk ({get_loss(model).label})")
    axes.set_title("The selection risk is optimistic: it is not the model's error")
    axes.legend()
    return figure


@apply_style
def plot_risks(risks: pd.DataFrame, loss: str | None = None, score: str = "risk") -> Figure:
    """Plot the result of `evaluate`, best first, with error bars of one standard error.

    Parameters
    ----------
    risks : DataFrame
    loss : str, optional
        The name in the x-axis label. By default, `score`.
    score : str, default="risk"
        Or a name that `evaluate` was given as `scoring`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from subsemble import SuperLearnerRegressor, evaluate
    >>> from subsemble.plots import plot_risks
    >>> model = SuperLearnerRegressor(["ridge", "mean"])
    >>> scores = evaluate(model, *load_diabetes(return_X_y=True), scoring="r2")
    >>> plot_risks(scores, score="r2").axes[0].get_yticklabels()[-1].get_text()
    'mean'
    """
    errors = {name: f"{name}_standard_error" for name in risks} | {"risk": "standard_error"}
    check_choice("score", score, [name for name in errors if errors[name] in risks])
    table = risks[[score, errors[score]]].sort_values(score, ascending=score == "risk")
    figure = Figure(figsize=(6.5, 1.0 + 0.3 * len(table)), layout="constrained")
    axes = figure.subplots()
    for row, (method, value, error) in enumerate(table.itertuples()):
        colour, marker = (ORANGE, "D") if method == "ensemble" else (BLUE, "o")
        axes.errorbar(value, row, xerr=error, fmt=marker, color=colour, capsize=3)
        text = f"{format_number(value, 4)} ± {format_number(error, 2)}"
        text = "failed" if np.isnan(value) else text
        axes.text(1.02, row, text, va="center", transform=axes.get_yaxis_transform())
    axes.xaxis.set_major_locator(MaxNLocator(4))
    # On a linear axis, one poor learner would hide the differences among the rest.
    if score == "risk" and table[score].max() > 20 * table[score].min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter("")
    axes.xaxis.set_major_formatter("{x:g}")  # The default's multiplier would overlap the label.
    axes.set_yticks(range(len(table)), map(truncate, table.index))
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.set_xlabel(f"Cross-validated {loss or score}, ± 1 standard error")
    axes.grid(axis="y", linestyle=":", linewidth=0.6)
    return figure
