"""One metric over several swept settings: a nested-loop plot and a heat map."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from subsemble.experiments.analysis.grouping import (
    find_swept_column,
    get_swept_columns,
    group_rows,
    iter_points,
    list_levels,
    select_point,
)
from subsemble.experiments.analysis.means import compute_means
from subsemble.experiments.config.errors import format_unknown_name
from subsemble.experiments.config.view import View
from subsemble.experiments.figures import style
from subsemble.experiments.figures.style import Plot
from subsemble.experiments.registry import FIGURES
from subsemble.experiments.tables.markup import round_to_error


@FIGURES.add("nested_loop", lambda view: None if view.n_sweeps else "a sweep")
def plot_nested_loop(trials: pd.DataFrame, view: View, metric: str | None = None) -> Iterator[Plot]:
    """All scenarios along one axis, in the order of nested loops (Rücker and Schwarzer, 2014)."""
    means = _compute_metric_means(trials, view, metric := metric or view.compare_by)
    scenarios = list(iter_points(means, exclude=[]))
    keys = pd.DataFrame([key for key, _ in scenarios])
    keys["dataset"] = [view.dataset({"dataset": name}) for name in keys["dataset"]]
    loops = [column for column in keys if keys[column].nunique() > 1]
    heights = [2.2, 0.34 * max(len(loops), 1)]
    figure = Figure((style.get_page_width(), sum(heights) + 0.6), layout="constrained")
    axes, key_axes = figure.subplots(2, sharex=True, height_ratios=heights)
    values = pd.DataFrame([rows.set_index("method")[metric].to_dict() for _, rows in scenarios])
    x = np.add.outer(np.arange(len(values)), [0, 0.5, 1]).ravel()
    for method, column in values.items():
        line = view.get_style(str(method)) | {"label": view.method({"method": method})}
        axes.plot(x, np.repeat(column, 3), markevery=(1, 3 * (1 + len(values) // 30)), **line)
    style.draw_nominal_line(axes, metric, view)
    axes.set(ylabel=view.get_label(metric), xlim=(0, len(values)), xticks=[])
    for depth, column in enumerate(loops):
        name = view.get_setting_label(column) or "Data set"
        _draw_loop(key_axes, keys[column], name, baseline=-depth)
    key_axes.set_ylim(0.95 - len(loops), 1)
    key_axes.set_axis_off()
    style.add_legend(figure)
    caption = f"{view.get_label(metric)} in each scenario. The steps below show the settings."
    yield Plot(f"nested_loop_{metric}", figure, caption)


def _draw_loop(axes: Axes, values: pd.Series, name: str, baseline: float) -> None:
    levels = list_levels(values)
    heights = values.map({level: i / max(len(levels) - 1, 1) for i, level in enumerate(levels)})
    axes.stairs(baseline + 0.4 * heights, baseline=None, color="0.35", linewidth=0.8)
    axes.text(0, baseline + 0.5, f"{name}: {', '.join(levels)}", size="small", clip_on=True)


@FIGURES.add("heat_map", lambda view: None if view.n_sweeps > 1 else "two swept settings")
def plot_heat_map(
    trials: pd.DataFrame,
    view: View,
    metric: str | None = None,
    x: str | None = None,
    y: str | None = None,
) -> Iterator[Plot]:
    """A panel per method, data set and value of the other sweeps."""
    means = _compute_metric_means(trials, view, metric := metric or view.compare_by)
    x, y = (name and find_swept_column(means, name) for name in (x, y))
    unused = (column for column in get_swept_columns(means) if column not in (x, y))
    x, y = x or next(unused), y or next(unused)
    label, nominal = view.get_label(metric), view.metrics[metric].get("nominal")
    # A sequential scale survives greyscale, so a nominal value is shown as the distance from it.
    means["shade"] = means[metric] if nominal is None else (means[metric] - nominal).abs()
    norm = Normalize(means["shade"].min() if nominal is None else 0, means["shade"].max())
    error = 3 * np.nan_to_num(means[f"{metric}_se"].median())  # for equal digits in all cells
    panels = [
        (key | point, rows)
        for key, variants in group_rows(means, ["method"])
        for point, rows in iter_points(variants, exclude=[x, y])
    ]
    columns, rows = (list_levels(means[axis]) or [""] for axis in (x, y))
    n_columns = style.get_max_columns(0.7 + 0.42 * len(columns))
    figure, all_axes = style.make_panels(len(panels), n_columns, height=0.75 + 0.26 * len(rows))
    for axes, (key, cells) in zip(all_axes, panels, strict=True):
        shades = np.full((len(rows), len(columns)), np.nan)
        for (i, row), (j, column) in product(enumerate(rows), enumerate(columns)):
            for cell in select_point(cells, {x: column, y: row}).to_dict("records"):
                shades[i, j] = cell["shade"]
                color = "white" if norm(cell["shade"]) > 0.6 else "black"
                [digits], exponent = round_to_error([cell[metric]], error)
                axes.text(j, i, digits + exponent, c=color, ha="center", va="center", size="small")
        image = axes.imshow(shades, "Blues", norm, aspect="auto", origin="lower")
        axes.set_xticks(range(len(columns)), columns)
        axes.set_yticks(range(len(rows)), rows)
        axes.set(xlabel=view.get_setting_label(x), ylabel=view.get_setting_label(y))
        axes.spines[:].set_visible(True)
        style.set_title(axes, f"{view.method(key)}\n{view.dataset(key)}")
    scale = f"{label}: distance from {nominal:g}" if nominal is not None else label
    figure.colorbar(image, ax=all_axes, location="bottom", aspect=40, pad=0.08, label=scale)
    yield Plot(f"heat_map_{metric}", figure, f"{label} at each pair of the swept settings.")


def _compute_metric_means(trials: pd.DataFrame, view: View, metric: str) -> pd.DataFrame:
    if metric not in view.metrics:
        raise ValueError(f"figures: {format_unknown_name(metric, view.metrics, 'metric')}")
    means = compute_means(trials, view)
    if not (is_defined := np.isfinite(means[metric])).any():
        raise ValueError(f"figures: no trial has a value of {metric}")
    return means[is_defined]
