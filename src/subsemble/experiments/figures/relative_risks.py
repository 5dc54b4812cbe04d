"""Each learner's errors relative to its ensemble's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.analysis.learners import ENSEMBLE, compute_learner_means
from subsemble.experiments.config.view import View
from subsemble.experiments.figures import style
from subsemble.experiments.figures.style import Plot
from subsemble.experiments.registry import FIGURES, require_predictions

_SERIES = {
    "relative_risk": {"label": "Cross-validated risk", "fmt": "o", "c": "0.45", "mfc": "white"},
    "relative_loss": {"label": "Test loss", "fmt": "s", "c": "#0072B2"},
}


@FIGURES.add("relative_risks", require_predictions)
def plot_relative_risks(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    means = compute_learner_means(trials).query(f"learner != '{ENSEMBLE}'")
    panels = group_rows(means, case_columns(means) + variant_columns(means))
    height = 0.7 + 0.26 * max(len(rows) for _, rows in panels)
    figure, all_axes = style.make_panels(len(panels), style.get_max_columns(2.3), height)
    for axes, (key, rows) in zip(all_axes, panels, strict=True):
        axes.axvline(1, color="0.7", linewidth=0.8, label="Ensemble")
        for offset, (name, line) in zip((-0.15, 0.15), _SERIES.items(), strict=True):
            errors = rows[[f"{name}_low", f"{name}_high"]].to_numpy().T - rows[name].to_numpy()
            y = np.arange(len(rows)) + offset
            axes.errorbar(rows[name], y, xerr=np.abs(errors), elinewidth=0.8, **line)  # type: ignore[arg-type]
        axes.set_yticks(range(len(rows)), rows["learner"])
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Ratio to the ensemble's")
        style.set_log_scale_if_wide(axes.xaxis, rows["relative_loss"])
        style.set_title(axes, f"{view.method(key)}\n{view.dataset(key)}")
    style.add_legend(figure)
    caption = (
        "Geometric means over the trials, with 95% intervals. Above 1, the ensemble is better."
    )
    yield Plot("relative_risks", figure, caption)
