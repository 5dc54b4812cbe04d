"""Figures for the paper's Table 1: the paired trials, and the variation over seeds."""

from collections.abc import Iterator
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from subsemble.experiments.analysis.grouping import get_point_columns, group_rows
from subsemble.experiments.config.view import View
from subsemble.experiments.figures import style
from subsemble.experiments.figures.style import Plot
from subsemble.experiments.registry import FIGURES
from subsemble.experiments.tables.published import group_over_seeds, require_seed_sweep
from subsemble.experiments.tables.table1 import join_paired_trials, require_oracle


@FIGURES.add("paired", require_oracle)
def plot_paired(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    caption = (
        "Test MSPE (top) and number of subsets (bottom) in each trial. "
        "A line joins SRT and the oracle on the same split."
    )
    for metalearner, pair in view.pairs.items():
        yield Plot(f"paired_{metalearner}", _draw_paired_trials(trials, view, pair), caption)


def _draw_paired_trials(trials: pd.DataFrame, view: View, pair: list[str]) -> Figure:
    cases = group_rows(join_paired_trials(trials, pair), get_point_columns(trials))
    n_columns = min(len(cases), style.get_max_columns())
    n_bands = ceil(len(cases) / n_columns)
    figure, all_axes = style.make_panels(2 * n_bands * n_columns, n_columns, height=1.9)
    pairs = np.array(all_axes).reshape(n_bands, 2, n_columns).swapaxes(1, 2).reshape(-1, 2)
    for axes in pairs[len(cases) :].flat:
        axes.remove()
    for (errors, counts), (case, rows) in zip(pairs, cases, strict=False):
        # Jitter the trials, so that equal counts do not overlap.
        x = np.linspace(-0.2, 0.2, len(rows) + 2)[1:-1, None] + [0, 1]
        for axes, metric in ((errors, "mspe"), (counts, "subsets")):
            y = rows[[f"srt_{metric}", f"oracle_{metric}"]].to_numpy()
            axes.plot(x.T, y.T, color="0.75", linewidth=0.6)
            for side, method in enumerate(pair):
                label = view.method_labels[method]
                axes.plot(
                    x[:, side], y[:, side], label=label, **view.get_style(method, linestyle="")
                )
            axes.set_xticks([0, 1], ["SRT", "Oracle"])
        style.set_title(errors, view.format_point(case))
        errors.ticklabel_format(axis="y", scilimits=(-3, 4))
        counts.set_ylim(0, rows["max_subsets"].max() + 0.5)
        counts.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    for errors, counts in pairs[::n_columns]:
        errors.set_ylabel("Test MSPE")
        counts.set_ylabel("Subsets")
    style.add_legend(figure)
    return figure


@FIGURES.add("stability", require_seed_sweep)
def plot_stability(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    caption = "Each point is a cell of Table 1 from one seed. The bar is the published figure."
    for metric in ("mspe", "subsets"):
        yield Plot(f"stability_{metric}", _draw_seeds(trials, view, metric), caption)


def _draw_seeds(trials: pd.DataFrame, view: View, metric: str) -> Figure:
    """Draw a point per seed for the `metric` cells of Table 1, and a bar at the published value."""
    cases = group_over_seeds(trials, view)
    figure, all_axes = style.make_panels(len(cases), columns=3)
    for axes, (case, rows) in zip(all_axes, cases, strict=True):
        rows = rows[rows["cell"].isin([f"srt_{metric}", f"oracle_{metric}"])]
        for side, (_, cell) in enumerate(group_rows(rows, ["cell"])):
            published = cell["published"].iloc[0]
            axes.hlines(published, side - 0.45, side + 0.45, "black", label="Published", zorder=3)
            width = 0.8 / len(view.pairs)
            for position, (key, strip) in enumerate(group_rows(cell, ["metalearner"])):
                method = view.pairs[key["metalearner"]][side]
                x = side - 0.4 + width * (position + np.linspace(0.25, 0.75, len(strip)))
                label = view.method_labels[method]
                axes.plot(x, strip["ours"], label=label, **view.get_style(method, linestyle=""))
        style.set_log_scale_if_wide(axes.yaxis, rows["ours"])
        axes.set_xticks([0, 1], ["SRT", "Oracle"])
        axes.set_ylabel("Mean test MSPE" if metric == "mspe" else "Mean number of subsets")
        style.set_title(axes, view.format_point(case))
    style.add_legend(figure)
    return figure
