"""The critical-difference diagram of Demšar (2006), with its bars from Wilcoxon's tests."""

from collections.abc import Iterator
from math import ceil, floor

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from subsemble.evaluation.significance import ALPHA
from subsemble.experiments.analysis.ranks import Ranking, require_several_datasets
from subsemble.experiments.config.view import View
from subsemble.experiments.figures.style import Plot, get_page_width
from subsemble.experiments.registry import FIGURES

_BAR_HEIGHT, _LABEL_HEIGHT = 0.05, 0.14  # in inches


@FIGURES.add("critical_difference", require_several_datasets)
def plot_critical_difference(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    ranking = Ranking.from_trials(trials, view)
    ranks, cliques, n_datasets = ranking.ranks.mean(), ranking.find_cliques(), len(ranking.scores)
    n_left, label_offset = ceil(len(ranks) / 2), _BAR_HEIGHT * len(cliques) + 1.5 * _LABEL_HEIGHT
    depth = label_offset + _LABEL_HEIGHT * n_left
    figure = Figure(figsize=(get_page_width(), depth + 0.6), layout="constrained")
    axes = figure.add_subplot()
    low, high = floor(ranks.min()), max(ceil(ranks.max()), 2)

    for position, (label, rank) in enumerate(ranks.items()):
        # The better half is labelled on the left and the rest on the right, so no lines cross.
        is_left, method = position < n_left, ranking.methods[label]
        y = label_offset + _LABEL_HEIGHT * (position if is_left else len(ranks) - 1 - position)
        edge, colour = low if is_left else high, view.get_style(method)["color"]
        width = 1.2 if method in view.styles else 0.4
        axes.plot([rank, rank, edge], [0, y, y], color=colour, linewidth=width, clip_on=False)
        n_scores = ranking.scores[label].count()
        name = label if n_scores == n_datasets else f"{label}, {n_scores} sets"
        axes.annotate(
            f"{name}  {rank:.1f}" if is_left else f"{rank:.1f}  {name}",
            (edge, y),
            (-3 if is_left else 3, 0),
            textcoords="offset points",
            horizontalalignment="right" if is_left else "left",
            verticalalignment="center",
            fontsize=7,
            fontweight="bold" if method == view.baseline else "normal",
        )
    for position, (first, last) in enumerate(cliques):
        ends, y = ranks.iloc[[first, last]], _BAR_HEIGHT * (position + 1.5)
        axes.plot(ends, [y, y], color="black", linewidth=1.8, clip_on=False)

    axes.set(xlim=(low, high), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"Mean rank by {view.compare_by} over {n_datasets} data sets")
    caption = (
        "Mean ranks, the best on the left. A bar joins methods of which no pair differs at "
        f"p < {ALPHA}, by Wilcoxon's signed-rank test with Holm's correction for all pairs."
    )
    yield Plot("critical_difference", figure, caption)
