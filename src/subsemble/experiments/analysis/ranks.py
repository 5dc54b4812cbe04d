"""Compare methods over many data sets, after Demšar (2006) and Benavoli et al. (2016)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import pandas as pd
from scipy.spatial.distance import squareform

from subsemble.evaluation.significance import ALPHA, adjust_p_values, compute_wilcoxon_p_value
from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.analysis.stored import add_stored_scores
from subsemble.experiments.config.view import View


@dataclass(frozen=True)
class Ranking:
    """The columns of `scores` are the methods' labels, sorted by mean rank."""

    scores: pd.DataFrame  # a row per data set; lower is better; NaN where a method has none
    methods: dict[str, str]  # the method's name for each label

    @classmethod
    def from_trials(cls, trials: pd.DataFrame, view: View) -> Self:
        metric = view.compare_by
        trials = add_stored_scores(trials, view).dropna(subset=metric)
        variants = trials[variant_columns(trials)].to_dict("records")
        trials = trials.assign(label=[view.method(variant) for variant in variants])
        means = {}
        for case, rows in group_rows(trials, case_columns(trials)):
            shared = rows.pivot(index="trial", columns="label", values=metric).dropna()
            means[view.dataset(case)] = view.compute_rank_key(metric, shared.mean())
        scores = pd.DataFrame(means).T[trials["label"].unique()].dropna(how="all")
        order = scores.rank(axis=1).mean().sort_values(kind="stable").index
        return cls(scores[order], dict(zip(trials["label"], trials["method"], strict=True)))

    @property
    def ranks(self) -> pd.DataFrame:
        """On each data set, among the methods that have a score there. Ties are averaged."""
        return self.scores.rank(axis=1)

    def compute_p_values(self, label: str) -> pd.Series:
        """Test each other method against `label` by Wilcoxon's test, with Holm's correction."""
        reference, others = self.scores[label].to_numpy(), self.scores.drop(columns=label)
        p_values = [compute_wilcoxon_p_value(values, reference) for values in others.to_numpy().T]
        return pd.Series(adjust_p_values(p_values), others.columns)

    def find_cliques(self) -> list[tuple[int, int]]:
        """Return the first and last index of each maximal run without a significant pair."""
        pairs = combinations(self.scores.to_numpy().T, 2)
        p_values = adjust_p_values([compute_wilcoxon_p_value(*pair) for pair in pairs])
        differs, runs = squareform(p_values < ALPHA), [(0, 0)]
        for first in range(len(differs)):
            last = max(first, runs[-1][1])
            while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
                last += 1
            if last > max(first, runs[-1][1]):
                runs.append((first, last))
        return runs[1:]


def require_several_datasets(view: View) -> str | None:
    return None if len(view.datasets) > 1 else "at least two data sets"
