"""Tables of error and CPU time as ratios to a peer's."""

import pandas as pd

from subsemble.experiments.analysis.grouping import get_swept_columns, group_rows
from subsemble.experiments.analysis.means import compute_means
from subsemble.experiments.analysis.ratios import compute_ratios, get_ratio_metric, summarize_ratios
from subsemble.experiments.analysis.stored import add_stored_scores
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables import markup
from subsemble.experiments.tables.markup import Table


@TABLES.add("ratios")
def make_ratios_table(trials: pd.DataFrame, view: View) -> Table:
    metric, trials = get_ratio_metric(view), add_stored_scores(trials, view)
    data = _select_comparisons([summarize_ratios(trials, view, p) for p in view.peers], view)
    rows = []
    for key, group in group_rows(data, ["peer", "task"]):
        for position, row in enumerate(group.to_dict("records")):
            against = f"{view.method({'method': key['peer']})}, {key['task']}"
            cells = ["" if position else against, view.method(row), str(row["datasets"])]
            for quantity in ("loss", "time"):
                worst = markup.format_number(row[f"{quantity}_worst"])
                cells += [
                    markup.format_number(row[f"{quantity}_geometric_mean"]),
                    markup.format_interval(row[f"{quantity}_low"], row[f"{quantity}_high"]),
                    markup.format_number(row[f"{quantity}_median"]),
                    f"{worst} ({row[f'{quantity}_worst_dataset']})" if worst else "",
                ]
            rows.append(cells)
    spread = ["95% interval", "Median", "Worst"]
    header = ["Against", "Method", "Sets", metric.capitalize(), *spread, "Time", *spread]
    caption = (
        f"{view.get_label(metric)} and CPU time over the peer's: the geometric mean over "
        "data sets with its interval, the median and the worst set. Below 1 is better."
    )
    return Table(data, caption, header, rows, 2)


@TABLES.add("ratios_by_dataset")
def make_dataset_ratios_table(trials: pd.DataFrame, view: View) -> Table:
    metric, all_trials = get_ratio_metric(view), add_stored_scores(trials, view)
    data = _select_comparisons([compute_ratios(all_trials, view, p) for p in view.peers], view)
    means = compute_means(trials, view)
    keys = ["dataset", "method", *get_swept_columns(means)]
    data = data.merge(means[keys].assign(loss_se=means[f"{metric}_se"]), how="left")
    rows, columns = [], ["loss_ratio", "cpu_seconds", "time_ratio"]
    for row in data.to_dict("records"):
        labels = [view.method({"method": row["peer"]}), view.dataset(row), view.method(row)]
        values = [markup.format_number(row[name]) for name in columns]
        rows.append([*labels, markup.format_estimate(row["loss"], row["loss_se"]), *values])
    header = ["Against", "Data set", "Method", metric.capitalize(), "Ratio", "CPU (s)", "Ratio"]
    caption = (
        f"{view.get_label(metric)} ± its standard error and CPU time on each data set, "
        "and their ratios to the peer's."
    )
    return Table(data, caption, header, rows, 3)


def _select_comparisons(frames: list[pd.DataFrame], view: View) -> pd.DataFrame:
    """Keep the experiment's methods and the peers, except a peer compared with itself."""
    data = pd.concat(frames, ignore_index=True)
    is_named = data["method"].isin([*view.method_labels, *view.peers])
    is_swept = data[get_swept_columns(data, "method.")].ne("").any(axis=1)
    return data[is_named & ((data["method"] != data["peer"]) | is_swept)]
