"""Mean ranks, wins and tests over many data sets."""

import numpy as np
import pandas as pd

from subsemble.evaluation.significance import ALPHA, compute_friedman_p_value
from subsemble.experiments.analysis.ranks import Ranking, require_several_datasets
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables import markup
from subsemble.experiments.tables.markup import Bold, Table


@TABLES.add("ranks", require_several_datasets)
def make_ranks_table(trials: pd.DataFrame, view: View) -> Table:
    ranking = Ranking.from_trials(trials, view)
    scores, ranks = ranking.scores, ranking.ranks
    candidates = [label for label, method in ranking.methods.items() if method == view.baseline]
    baseline = candidates[0] if candidates else scores.columns[0]
    columns = {
        "mean_rank": ranks.mean(),
        "mean_rank_se": ranks.sem(),
        "datasets": scores.count(),
        "best_on": scores.eq(scores.min(axis=1), axis=0).sum(),
        "wins": scores.lt(scores[baseline], axis=0).sum(),
        "ties": scores.eq(scores[baseline], axis=0).sum(),
        "losses": scores.gt(scores[baseline], axis=0).sum(),
        "p_value": ranking.compute_p_values(baseline).reindex(scores.columns),
        "friedman_p_value": (friedman := compute_friedman_p_value(scores.to_numpy())),
    }
    data = pd.DataFrame(columns).rename_axis("method").reset_index()
    rows = [
        [
            Bold(baseline) if row["method"] == baseline else row["method"],
            markup.format_estimate(row["mean_rank"], row["mean_rank_se"]),
            *(str(row["datasets"]), str(row["best_on"])),
            "" if row["method"] == baseline else "{wins} / {ties} / {losses}".format(**row),
            markup.format_p_value(row["p_value"]),
        ]
        for row in data.to_dict("records")
    ]
    caption = (
        f"Mean rank ± its standard error by {view.compare_by} over {len(scores)} data sets, "
        "on each among the methods that have a score there. Wins, ties, losses and p are against "
        f"{baseline}. p is from Wilcoxon's signed-rank test, with Holm's correction."
    )
    if not np.isnan(friedman):
        result = markup.format_p_clause(friedman)
        caption += f" Friedman's test of the methods that have every set: {result}."
    header = ["Method", "Mean rank", "Sets", "Best on", "Wins / ties / losses", "p"]
    return Table(data, caption, header, rows, 1, _describe_ranks(data, baseline, len(scores)))


def _describe_ranks(data: pd.DataFrame, baseline: str, n_datasets: int) -> str:
    ranks = data.set_index("method")["mean_rank"]
    sentence = f"Over {n_datasets} data sets, {baseline} has a mean rank of {ranks[baseline]:.1f}"
    ahead = data[data["mean_rank"] < ranks[baseline]]
    if ahead.empty:
        return f"{sentence}, the best of {len(data)} methods."
    return (
        f"{sentence} among {len(data)} methods. The best is {ranks.index[0]}, "
        f"at {ranks.iloc[0]:.1f}. It trails {len(ahead)} method(s), "
        f"{(ahead['p_value'] < ALPHA).sum()} of them with p < {ALPHA}."
    )
