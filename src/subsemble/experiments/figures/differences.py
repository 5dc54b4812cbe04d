"""Each method's paired difference from the baseline."""

from collections.abc import Iterator

import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows
from subsemble.experiments.analysis.means import compute_paired_tests
from subsemble.experiments.config.view import View
from subsemble.experiments.figures.style import Plot, draw_intervals, make_panels, set_title
from subsemble.experiments.registry import FIGURES


@FIGURES.add("differences")
def plot_differences(trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    tests = compute_paired_tests(trials, view).dropna(subset="difference")
    if tests.empty:
        raise ValueError("figures: differences needs the baseline and another method")
    labels = list(dict.fromkeys(view.method(row) for row in tests.to_dict("records")))
    cases = group_rows(tests, case_columns(tests))
    figure, all_axes = make_panels(len(cases), columns=3, height=0.7 + 0.2 * len(labels))
    for axes, (case, rows) in zip(all_axes, cases, strict=True):
        axes.axvline(0, color="0.6", linewidth=0.8)
        draw_intervals(axes, rows, "difference", labels, view)
        set_title(axes, view.dataset(case))
    metric, baseline = view.get_label(view.compare_by), view.method_labels[view.baseline]
    side = {1: " (left is better)", -1: " (right is better)", 0: ""}[view.get_sign(view.compare_by)]
    figure.supxlabel(f"{metric} minus that of {baseline}{side}", wrap=True)
    caption = f"The mean difference from {baseline} on the same splits, with its 95% interval."
    yield Plot("differences", figure, caption)
