"""The means of any experiment: all metrics with the paired tests, or one metric by method."""

import numpy as np
import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows
from subsemble.experiments.analysis.means import compute_means, compute_paired_tests
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables import markup
from subsemble.experiments.tables.markup import Bold, Table

_HEADINGS = {
    "loss": "Loss",
    "auc": "AUC",
    "signal_mse": "Signal MSE",
    "n_subsets": "Subsets",
    "fit_seconds": "Fit (s)",
}


@TABLES.add("summary")
def make_summary_table(trials: pd.DataFrame, view: View) -> Table:
    data = compute_means(trials, view).merge(compute_paired_tests(trials, view))
    main = view.compare_by
    # Subsets and seconds come last, after the experiment's own metrics.
    last = [name for name in ("n_subsets", "fit_seconds") if name in view.metrics]
    others = [name for name in view.metrics if name not in (*last, "predict_seconds")] + last
    others = [name for name in others if name != main]
    rows = []
    for case, group in group_rows(data, case_columns(data)):
        best = view.compute_rank_key(main, group[main]).min()
        for position, row in enumerate(group.to_dict("records")):
            mean, interval = _format_with_interval(row, main)
            cells = [
                Bold(mean) if view.compute_rank_key(main, row[main]) == best else mean,
                interval,
                markup.format_p_value(row["p_value"]),
                *(markup.format_estimate(row[name], row[f"{name}_se"]) for name in others),
            ]
            rows.append(["" if position else view.dataset(case), view.method(row), *cells])
    headings = [_HEADINGS.get(name, view.get_label(name)) for name in [main, *others]]
    header = ["Data set", "Method", headings[0], "95% interval", "p", *headings[1:]]
    nonempty = [column for column in range(len(header)) if any(row[column] for row in rows)]
    header, *rows = ([line[column] for column in nonempty] for line in [header, *rows])

    caption = f"Means over {trials['trial'].nunique()} trial(s), ± their standard errors. "
    if "loss" in view.metrics:
        is_censored = trials["task"].eq("survival").any()
        censored = ", or for censored times the integrated Brier score" if is_censored else ""
        caption += f"The loss is the MSPE, or the log loss for classes{censored}. "
    caption += f"In bold: {_describe_best(main, view)} by {main}. "
    if data["p_value"].notna().any():
        caption += f"p is from a paired t-test against {view.method_labels[view.baseline]}. "
    return Table(data, caption + _make_notes(trials), header, rows, 2)


def _format_with_interval(row: dict, metric: str) -> tuple[str, str]:
    values = [row[metric], row[f"{metric}_low"], row[f"{metric}_high"]]
    if not np.isfinite(values).all():
        return markup.format_number(row[metric]), ""
    (mean, low, high), exponent = markup.round_to_error(values, row[f"{metric}_se"])
    return f"{mean}{exponent}", f"{low}{exponent} to {high}{exponent}"


@TABLES.add(lambda view: {metric: metric for metric in view.metrics})
def make_metric_table(metric: str, trials: pd.DataFrame, view: View) -> Table:
    """Show one metric with a column per method, as in LeDell's slides."""
    long = compute_means(trials, view).dropna(subset=metric)
    if long.empty:
        raise ValueError(f"tables: no trial has a value of {metric}")
    long["method"] = [view.method(row) for row in long.to_dict("records")]
    methods, records, rows = list(long["method"].unique()), [], []
    for case, group in group_rows(long, case_columns(long)):
        group = group.set_index("method").reindex(methods)
        values, errors = group[metric], group[f"{metric}_se"]
        keys = view.compute_rank_key(metric, values)
        is_best = (keys == keys.min()) & view.is_ranked(metric)
        cells = [markup.format_estimate(values[name], errors[name]) for name in methods]
        cells = [Bold(cell) if best else cell for cell, best in zip(cells, is_best, strict=True)]
        rows.append([view.dataset(case), *cells])
        records.append(case | values.to_dict() | errors.add_suffix(" (se)").to_dict())
    emphasis = f", {_describe_best(metric, view)} in bold" if view.is_ranked(metric) else ""
    caption = f"{view.get_label(metric)}: the mean of {trials['trial'].nunique()} trial(s) "
    caption += f"± its standard error{emphasis}. {_make_notes(trials)}"
    return Table(pd.DataFrame(records), caption, ["Data set", *methods], rows, 1)


def _describe_best(metric: str, view: View) -> str:
    nominal = view.metrics[metric].get("nominal")
    return "the best" if nominal is None else f"the nearest to {nominal:g}"


def _make_notes(trials: pd.DataFrame) -> str:
    on_one_split = trials.reindex(columns=["loss.jackknife"]).iloc[:, 0].notna()
    sentences = []
    if on_one_split.any():
        sentences.append("On a single split, errors come from a jackknife of the test rows.")
    if trials.loc[~on_one_split, "table_rows"].notna().any():
        sentences.append("Where trials share rows, errors have the Nadeau-Bengio correction.")
    classes = trials.reindex(columns=["dataset", "positive_class"]).dropna().drop_duplicates()
    if len(classes):
        named = ", ".join(f"{label!r} in {dataset}" for dataset, label in classes.to_numpy())
        sentences.append(f"The positive class is {named}.")
    return " ".join(sentences)
