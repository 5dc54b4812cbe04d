"""The zip plot of Morris, White and Crowther (2019): every interval, sorted by its error."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.config.view import View
from subsemble.experiments.figures import style
from subsemble.experiments.figures.style import Plot
from subsemble.experiments.registry import FIGURES, require_estimand

MAX_INTERVALS = 1000  # per panel, evenly spaced in rank: more would overlap in print
MAX_PANELS = 24  # per file


@FIGURES.add("zip", require_estimand)
def plot_zip(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    """A row of panels per scenario and a column per method, if the width allows."""
    trials, level = trials.dropna(subset="lower"), 100 * (view.confidence_level or 0)
    if trials.empty:
        raise ValueError("figures: zip needs a method that returns a standard error or an interval")
    panels = group_rows(trials, case_columns(trials) + variant_columns(trials))
    n_variants = len(group_rows(trials, variant_columns(trials)))
    caption = (
        f"The {level:g}% intervals, centred on the true value and sorted by their standardised "
        "error. Black ones miss it, and should lie above the dashed line. The titles give the "
        "coverage."
    )
    n_columns = min(n_variants if n_variants > 1 else 4, style.get_max_columns())
    page_size = MAX_PANELS // n_columns * n_columns
    for page, start in enumerate(range(0, len(panels), page_size), start=1):
        shown = panels[start : start + page_size]
        figure, all_axes = style.make_panels(len(shown), n_columns, height=1.5)
        for axes, (key, rows) in zip(all_axes, shown, strict=True):
            _draw_intervals(axes, rows)
            scenario = trials.merge(pd.DataFrame([key])[case_columns(trials)])
            axes.set(xlim=_compute_limits(scenario), ylim=(0, 100))
            axes.axhline(level, color="black", linestyle="--", linewidth=0.6)
            axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())  # type: ignore[union-attr]
            coverage = f"{view.method(key)}: {rows['coverage'].mean():.1%}"
            style.set_title(axes, f"{coverage}\n{view.dataset(key)}")
        figure.supylabel("Centile of the standardised error")
        figure.supxlabel("Interval minus the true value")
        yield Plot("zip" if len(panels) <= page_size else f"zip_{page}", figure, caption)


def _draw_intervals(axes: Axes, rows: pd.DataFrame) -> None:
    """An error is standardised by the interval's arm toward the truth, so a miss exceeds 1."""
    errors = rows["estimate"] - rows["estimand"]
    arms = rows["estimate"] - rows["lower"].where(errors > 0, rows["upper"])
    rows = rows.assign(rank=(errors / arms).abs().fillna(0))
    rows = rows.sort_values(["coverage", "rank"], ascending=[False, True])
    positions = np.linspace(0, len(rows) - 1, min(len(rows), MAX_INTERVALS)).round().astype(int)
    rows, centiles = rows.iloc[positions], 100 * (positions + 0.5) / len(rows)
    lower, upper = (rows[end].sub(rows["estimand"]).clip(-1e30, 1e30) for end in ("lower", "upper"))
    colors = np.where(rows["coverage"] == 1, "#8FC3E3", "black")
    axes.hlines(centiles, lower, upper, list(colors), linewidth=min(max(80 / len(rows), 0.25), 1))
    axes.axvline(0, color="0.3", linewidth=0.6)


def _compute_limits(rows: pd.DataFrame) -> tuple[float, float]:
    """Shared by a scenario's methods. A few huge intervals do not compress the others."""
    ends = rows[["lower", "upper"]].sub(rows["estimand"], axis=0).abs().to_numpy()
    limit = 1.15 * np.quantile(np.append(ends[np.isfinite(ends)], 0), 0.99) or 1.0
    return -limit, limit
