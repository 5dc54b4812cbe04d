"""The curves that the methods fit to a simulation."""

from collections.abc import Iterator

import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.config.datasets import has_curve
from subsemble.experiments.config.view import View
from subsemble.experiments.figures.style import Plot, add_legend, make_panels, set_title
from subsemble.experiments.registry import FIGURES


def _require_curve(view: View) -> str | None:
    return None if any(map(has_curve, view.datasets)) else "a regression simulated from x1, x2, ..."


@FIGURES.add("curves", _require_curve)
def plot_curves(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    # This loads scipy.stats, which is slow and which the other figures do not need.
    from subsemble.experiments.run.simulations import compute_signal, make_x1_grid, simulate

    fits = trials.dropna(subset="curve")
    cases = group_rows(fits, case_columns(fits) + variant_columns(fits))
    n_variants = len(group_rows(fits, variant_columns(fits)))
    figure, all_axes = make_panels(len(cases), columns=min(4, n_variants))
    for axes, (case, fit) in zip(all_axes, cases, strict=True):
        dataset, curve = fit["dataset_settings"].iloc[0], pd.DataFrame(fit["curve"].iloc[0])
        split = simulate(dataset, trial=1)
        grid = make_x1_grid(split)
        x1, signal = grid["x1"], compute_signal(dataset, grid)
        points = split.train.X["x1"][:2000], split.train.y[:2000]
        axes.plot(*points, ".", color="0.8", markersize=2, label="Training rows")
        axes.plot(x1, signal, "k--", linewidth=0.7, label="Signal", zorder=3)
        colour = view.get_style(case["method"])["color"]
        axes.plot(x1, curve["prediction"], color=colour, label=view.method(case))
        for edge in x1.rolling(2).mean()[curve["subset"].diff().fillna(0) != 0]:
            axes.axvline(edge, color="0.4", linestyle=":", linewidth=0.7, label="Edge of a subset")
        axes.set(xlabel="x1", ylabel="y")
        set_title(axes, f"{view.dataset(case)}: {view.method(case)}")
    add_legend(figure)
    caption = "The first trial's fits along x1, with any other input at its median."
    if others := sorted(set(trials["dataset"]) - set(fits["dataset"])):
        names = ", ".join(view.dataset({"dataset": name}) for name in others)
        figure.suptitle(f"Not shown, as they have no known curve along x1: {names}", fontsize=6)
    yield Plot("curves", figure, caption)
