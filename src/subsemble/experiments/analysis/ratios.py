"""Error and CPU time as ratios to a peer's, on the same splits."""

import numpy as np
import pandas as pd

from subsemble.evaluation.statistics import estimate_trial_mean
from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.config.view import View


def get_ratio_metric(view: View) -> str:
    """A ratio requires a metric whose optimum is 0."""
    return view.compare_by if view.get_sign(view.compare_by) > 0 else "loss"


def compute_ratios(trials: pd.DataFrame, view: View, peer: str) -> pd.DataFrame:
    """Return a row per data set and method, from the trials that it shares with `peer`."""
    trials = trials.assign(loss=trials[get_ratio_metric(view)]).dropna(subset="loss")
    split, scores = [*case_columns(trials), "trial"], ["loss", "cpu_seconds"]
    # The reference for a swept peer is its first variant.
    peer_trials = trials[trials["method"] == peer].drop_duplicates(split)[split + scores]
    if peer_trials.empty:
        raise ValueError(f"peers: {peer!r} has no {get_ratio_metric(view)} on these splits")
    paired = trials.merge(peer_trials.rename(columns={s: f"peer_{s}" for s in scores}), on=split)
    keys = [*case_columns(trials), "task", *variant_columns(trials)]
    data = paired.groupby(keys, sort=False)[scores + [f"peer_{s}" for s in scores]].mean()
    data["loss_ratio"] = data["loss"] / data["peer_loss"]
    data["time_ratio"] = data["cpu_seconds"] / data["peer_cpu_seconds"]
    return data.reset_index().assign(peer=peer)


def summarize_ratios(trials: pd.DataFrame, view: View, peer: str) -> pd.DataFrame:
    """Return the ratios' geometric mean, median and maximum, per task and method."""
    data, rows = compute_ratios(trials, view, peer), []
    if get_ratio_metric(view) != "loss":  # A user-specified metric applies to all tasks.
        data["task"] = "all tasks"
    for key, group in group_rows(data, ["peer", "task", *variant_columns(trials)]):
        row = key | {"datasets": len(group)}
        for quantity in ("loss", "time"):
            values = group[f"{quantity}_ratio"]
            log_mean = estimate_trial_mean(np.log(values))
            low, high = np.exp(log_mean.compute_interval())
            worst = group.loc[values.fillna(0).idxmax()].to_dict()
            row |= {
                f"{quantity}_geometric_mean": np.exp(log_mean.value),
                f"{quantity}_low": low,
                f"{quantity}_high": high,
                f"{quantity}_median": values.median(),
                f"{quantity}_worst": values.max(),
                f"{quantity}_worst_dataset": view.dataset(worst),
            }
        rows.append(row)
    return pd.DataFrame(rows)
