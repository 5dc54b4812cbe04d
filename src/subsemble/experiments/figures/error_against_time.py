"""Each method's error against its time, both relative to the first peer's."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from subsemble.experiments.analysis.grouping import group_rows
from subsemble.experiments.analysis.ratios import get_ratio_metric, summarize_ratios
from subsemble.experiments.analysis.stored import add_stored_scores
from subsemble.experiments.config.view import View
from subsemble.experiments.figures import style
from subsemble.experiments.figures.style import Plot
from subsemble.experiments.registry import FIGURES

_X, _Y = "time_geometric_mean", "loss_geometric_mean"
_MAX_RATIO = 1.3  # Stored methods above this ratio would compress the y axis.


@FIGURES.add("error_against_time")
def plot_error_against_time(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    name, metric = next(iter(view.peers)), view.get_label(get_ratio_metric(view))
    data = summarize_ratios(add_stored_scores(trials, view), view, name).dropna(subset=_X)
    if data.empty:
        raise ValueError(f"figures: error_against_time needs the cpu_seconds of {name!r}")
    peer, tasks = view.method({"method": name}), group_rows(data, ["task"])
    has_others = not data["method"].isin(list(view.styles)).all()
    figure, all_axes = style.make_panels(len(tasks), height=4.5 if has_others else 3)
    if has_others:
        figure.set_figwidth(style.get_page_width())
    for axes, (key, rows) in zip(all_axes, tasks, strict=True):
        axes.axhline(1, color="0.85", linewidth=0.8)
        axes.axvline(1, color="0.85", linewidth=0.8)
        n_datasets = rows["datasets"].max()
        is_styled = rows["method"].isin(list(view.styles))
        _draw_styled_methods(axes, rows[is_styled], n_datasets, view)
        if has_others:
            _draw_other_methods(axes, rows, is_styled)
        axes.margins(0.08)
        style.set_log_scale_if_wide(axes.xaxis, rows[_X])
        axes.set(xlabel=f"Time / that of {peer}", ylabel=f"{metric} / that of {peer}")
        style.set_title(axes, f"{key['task'].capitalize()}, {n_datasets} set(s)")
    style.add_legend(figure)
    caption = "Geometric means over the data sets. Lower left is better. Our times are CPU seconds."
    if view.peer_scores:
        caption += " Stored times are as their source measured them, on its own hardware."
    yield Plot("error_against_time", figure, caption)


def _draw_styled_methods(axes: Axes, rows: pd.DataFrame, n_datasets: int, view: View) -> None:
    for key, line in group_rows(rows, ["method"]):
        # A mean over fewer sets than the others' is not directly comparable.
        label = view.method(key) + ("" if line["datasets"].min() == n_datasets else " (fewer sets)")
        line_style = view.get_style(key["method"], linestyle="")
        axes.plot(line[_X], line[_Y], markersize=6, label=label, zorder=3, **line_style)
        for row in line.to_dict("records"):
            note = ", ".join(view.format_settings(row, "method."))
            axes.annotate(note, (row[_X], row[_Y]), (4, 4), textcoords="offset points", fontsize=6)


def _draw_other_methods(axes: Axes, rows: pd.DataFrame, is_styled: pd.Series) -> None:
    """Draw the other stored methods in grey, and label those on the Pareto front."""
    top = max(_MAX_RATIO, rows.loc[is_styled, _Y].max())
    others, is_complete = rows[~is_styled], rows["datasets"] == rows["datasets"].max()
    categories = {
        "Other methods": (rows[~is_styled & is_complete], "0.65"),
        "On fewer sets": (rows[~is_styled & ~is_complete], "white"),
    }
    for label, (points, fill) in categories.items():
        if len(visible := points[points[_Y] <= top]):
            axes.plot(visible[_X], visible[_Y], "o", color="0.65", mfc=fill, label=label)
    if len(above := others[others[_Y] > top]):
        axes.plot(above[_X], [top] * len(above), "^", color="0.65", label=f"Above {top:.2g}")

    by_time = rows[is_complete & (rows[_Y] <= top)].sort_values(_X)
    front = by_time[by_time[_Y] == by_time[_Y].cummin()]
    axes.step(front[_X], front[_Y], "k:", where="post", linewidth=0.7, label="Best for its time")
    _annotate_points(axes, front[~is_styled[front.index]], gap=0.035 * (top - rows[_Y].min()))


def _annotate_points(axes: Axes, points: pd.DataFrame, gap: float) -> None:
    """Put each label in the empty lower left, at least `gap` below the previous one."""
    height, line = float("inf"), {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5}
    for name, x, y in points[["method", _X, _Y]].to_numpy():
        height = min(y - gap / 2, height - gap)
        axes.annotate(name, (x, y), (x / 1.5, height), ha="right", fontsize=6, arrowprops=line)
        axes.plot(x / 6, height)  # An invisible point extends the axes to fit the label.
