"""The performance measures of a study of an estimand, with their Monte Carlo standard errors."""

from collections.abc import Sequence

import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, variant_columns
from subsemble.experiments.analysis.means import compute_means
from subsemble.experiments.config.errors import format_unknown_name
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES, require_estimand
from subsemble.experiments.tables.markup import Table, format_estimate

SHOWN_MEASURES = ("bias", "empirical_se", "model_se", "mse", "coverage", "power")


@TABLES.add("performance", require_estimand)
def make_performance_table(
    trials: pd.DataFrame, view: View, measures: Sequence[str] = SHOWN_MEASURES
) -> Table:
    """The CSV has every measure, and the other formats `measures`."""
    for name in set(measures).difference(view.metrics):
        raise ValueError(f"measures: {format_unknown_name(name, view.metrics, 'measure')}")
    keys, means = case_columns(trials) + variant_columns(trials), compute_means(trials, view)
    counts = {"trials": ("trial", "size"), "failed": ("failure", "count")}
    data = trials.groupby(keys, sort=False).agg(estimand=("estimand", "first"), **counts)
    data = means[keys].merge(data.reset_index())
    for name in view.metrics:
        data[[name, f"{name}_mcse"]] = means[[name, f"{name}_se"]]
    measures = [name for name in measures if data[name].notna().any()]
    header, rows = _make_scenario_columns(data, view)
    n_labels, counts_shown = len(header) + 1, ["failed"] if data["failed"].any() else []
    header += ["Method", *map(view.get_label, measures), *map(str.capitalize, counts_shown)]
    for cells, row in zip(rows, data.to_dict("records"), strict=True):
        cells += [view.method(row), *(format_estimate(row[m], row[f"{m}_mcse"]) for m in measures)]
        cells += [str(row[name]) for name in counts_shown]
    caption = (
        f"Performance over {trials['trial'].nunique():,} trials, ± Monte Carlo standard errors. "
        f"Coverage and power are those of {100 * (view.confidence_level or 0):g}% intervals."
    )
    return Table(data, caption, header, rows, n_labels)


def _make_scenario_columns(data: pd.DataFrame, view: View) -> tuple[list[str], list[list[str]]]:
    """A narrow column for each setting that varies, filled in the first row of each scenario."""
    cases = data[case_columns(data)].replace({"dataset": view.dataset_labels})
    shown = cases.mask(cases.duplicated(), "").loc[:, cases.nunique() > 1]
    header = [view.get_setting_label(column) or "Data set" for column in shown]
    return header, shown.to_numpy().tolist()
