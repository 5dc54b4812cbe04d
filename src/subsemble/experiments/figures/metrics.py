"""Each metric against each swept setting, or by method where nothing is swept."""

import re
from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from subsemble.experiments.analysis.grouping import (
    get_swept_columns,
    group_rows,
    iter_points,
    list_levels,
)
from subsemble.experiments.analysis.means import compute_means
from subsemble.experiments.config.view import View
from subsemble.experiments.figures import style
from subsemble.experiments.figures.style import Plot
from subsemble.experiments.registry import FIGURES


@FIGURES.add("metrics")
def plot_all_metrics(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    summary = compute_means(trials, view)
    for metric in dict.fromkeys([view.compare_by, *view.metrics]):
        yield from _iter_plots(metric, summary, view)


@FIGURES.add(lambda view: {metric: metric for metric in view.metrics})
def plot_metric(metric: str, trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    if (means := compute_means(trials, view))[metric].isna().all():
        raise ValueError(f"figures: no trial has a value of {metric}")
    yield from _iter_plots(metric, means, view)


def _iter_plots(metric: str, summary: pd.DataFrame, view: View) -> Iterator[Plot]:
    measured = summary.dropna(subset=metric)
    caption = f"{view.get_label(metric)} over the trials, with its 95% interval."
    settings = [column for column in get_swept_columns(measured) if list_levels(measured[column])]
    settings = [each for each in settings if len(list_levels(measured[each])) > 1] or settings[:1]
    for setting in settings:
        name = re.sub(r"\W", "_", setting.partition(".")[2])
        figure = _plot_by_setting(measured, metric, setting, view)
        unswept = " Open markers are a method or a data set that the sweep does not reach."
        unswept *= bool(measured[setting].eq("").any())
        yield Plot(f"{metric}_by_{name}", figure, caption + unswept)
    if not settings and len(measured):
        yield Plot(metric, _plot_by_method(measured, metric, view), caption)


def _plot_by_method(summary: pd.DataFrame, metric: str, view: View) -> Figure:
    labels = [view.method_labels[name] for name in summary["method"].unique()]
    cases = group_rows(summary, ["dataset"])
    figure, all_axes = style.make_panels(len(cases), height=0.7 + 0.2 * len(labels))
    for axes, (case, rows) in zip(all_axes, cases, strict=True):
        style.draw_intervals(axes, rows, metric, labels, view)
        if (nominal := view.metrics[metric].get("nominal")) is not None:
            axes.axvline(nominal, color="0.6", linewidth=0.8)
        axes.set_xlabel(_get_axis_label(metric, rows, view))
        style.set_title(axes, view.dataset(case))
    return figure


def _plot_by_setting(summary: pd.DataFrame, metric: str, setting: str, view: View) -> Figure:
    cases = list(iter_points(summary, exclude=[setting]))
    values = list_levels(summary[setting])
    figure, all_axes = style.make_panels(len(cases), columns=3)
    for axes, (case, rows) in zip(all_axes, cases, strict=True):
        x_positions, lines = _set_x_ticks(axes, values), group_rows(rows, ["method"])
        if metric.endswith("seconds"):
            style.set_log_scale_if_wide(axes.yaxis, rows[metric])
        for position, (key, line) in enumerate(lines):
            line_style = view.get_style(key["method"]) | {"label": view.method(key)}
            if line[setting].eq("").all():
                line = pd.concat([line.assign(x=x) for x in sorted(x_positions.values())])
                line_style |= {"markerfacecolor": "white"}
            else:
                line = line.assign(x=line[setting].map(x_positions)).sort_values("x")
            _draw_line(axes, line, metric, position - (len(lines) - 1) / 2, line_style)
        style.draw_nominal_line(axes, metric, view)
        axes.set(xlabel=view.get_setting_label(setting), ylabel=_get_axis_label(metric, rows, view))
        is_swept = rows[setting].ne("").any()
        style.set_title(axes, view.format_point(case) + ("" if is_swept else " (not swept)"))
    style.add_legend(figure)
    return figure


def _draw_line(axes: Axes, line: pd.DataFrame, metric: str, shift: float, line_style: dict) -> None:
    """Offset each method horizontally by `shift`, so that the intervals do not overlap."""
    points = ScaledTranslation(2.5 * shift / 72, 0, axes.figure.dpi_scale_trans)
    transform = axes.transData + points
    axes.plot(line["x"], line[metric], transform=transform, **line_style)
    columns = [metric]
    if not metric.endswith("seconds"):
        columns += [f"{metric}_low", f"{metric}_high"]
        ends = line[columns[1:]].to_numpy().T
        axes.plot([line["x"]] * 2, ends, color=line_style["color"], lw=0.8, transform=transform)
    # Autoscaling ignores lines with an offset transform.
    for column in columns:
        axes.update_datalim(line[["x", column]].dropna().to_numpy(float))
    axes.margins(x=0.1)


def _set_x_ticks(axes: Axes, values: list[str]) -> dict[str, float]:
    """Return each swept value's x coordinate: numbers to scale, other values evenly spaced."""
    positions = pd.to_numeric(pd.Series(values), errors="coerce")
    if positions.isna().any():
        positions = pd.Series(range(len(values)))
        if sum(map(len, values)) > 30:
            axes.tick_params("x", labelrotation=20)
    style.set_log_scale_if_wide(axes.xaxis, positions)
    axes.tick_params("x", which="minor", bottom=False)
    if len(values) <= 8 or positions.tolist() == list(range(len(values))):
        axes.set_xticks(positions, values)
    return dict(zip(values, positions, strict=True))


def _get_axis_label(metric: str, rows: pd.DataFrame, view: View) -> str:
    if metric != "loss":
        return view.get_label(metric)
    labels = {"regression": "Test MSPE", "survival": "Integrated Brier score"}
    return labels.get(rows["task"].iloc[0], "Test log loss")
