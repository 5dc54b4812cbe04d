"""The paper's Table 1: SRT against its random oracle, on paired trials."""

import numpy as np
import pandas as pd

from subsemble.evaluation.significance import ALPHA, compute_welch_p_value
from subsemble.evaluation.statistics import estimate_trial_mean
from subsemble.experiments.analysis.grouping import get_point_columns, group_rows
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables.markup import Bold, Table, format_estimate, format_p_value

CELLS = {
    "srt_mspe": "SRT MSPE",
    "oracle_mspe": "Oracle MSPE",
    "srt_subsets": "SRT subsets",
    "oracle_subsets": "Oracle subsets",
    "max_subsets": "Max subsets",
}


def join_paired_trials(trials: pd.DataFrame, pair: list[str]) -> pd.DataFrame:
    """Return a row per data set and trial, with SRT's results and the oracle's side by side."""
    index = [*get_point_columns(trials), "trial"]
    srt, oracle = (trials[trials["method"] == method].set_index(index) for method in pair)
    columns = srt["mspe"], oracle["mspe"], srt["n_subsets"], oracle["n_subsets"], srt["max_subsets"]
    return pd.DataFrame(dict(zip(CELLS, columns, strict=True))).reset_index()


def compute_table1(trials: pd.DataFrame, pair: list[str]) -> pd.DataFrame:
    rows = []
    for case, group in group_rows(join_paired_trials(trials, pair), get_point_columns(trials)):
        srt, oracle = group["srt_mspe"], group["oracle_mspe"]
        rows.append(
            case
            | {"srt_mspe": srt.mean(), "oracle_mspe": oracle.mean()}
            | {"p_value": estimate_trial_mean(srt - oracle).p_value}
            | group[["srt_subsets", "oracle_subsets", "max_subsets"]].mean().to_dict()
            | {"welch_p_value": compute_welch_p_value(srt, oracle)}
            | {"srt_wins": (srt < oracle).sum(), "trials": len(group)}
            | group[list(CELLS)].sem().add_suffix("_se").to_dict()
        )
    return pd.DataFrame(rows)


def require_oracle(view: View) -> str | None:
    return None if view.pairs else "an SRT method and its random_oracle among the methods"


def _list_table_names(view: View) -> dict[str, str | None]:
    return {"table1": next(iter(view.pairs), None)} | {f"table1_{m}": m for m in view.pairs}


@TABLES.add(_list_table_names, require_oracle)
def make_table1(metalearner: str, trials: pd.DataFrame, view: View) -> Table:
    data = compute_table1(trials, view.pairs[metalearner])
    rows = []
    for row in data.to_dict("records"):
        srt, oracle, *subsets = (format_cell(cell, row[cell], row[f"{cell}_se"]) for cell in CELLS)
        if row["srt_mspe"] <= row["oracle_mspe"]:
            srt = Bold(srt)
        if row["oracle_mspe"] <= row["srt_mspe"]:
            oracle = Bold(oracle)
        rows.append([view.format_point(row), "MSPE", srt, oracle, format_p_value(row["p_value"])])
        rows.append(["", "# Subsets", *subsets])
    caption = (
        f"SRT Subsemble against the oracle-selected random Subsemble, with the {metalearner} "
        f"metalearner: means of {trials['trial'].nunique()} trials ± their standard errors, "
        "the lower MSPE in bold. Sig / Max holds the p-value of a paired t-test and the most "
        "subsets considered."
    )
    wins = data[data["srt_mspe"] < data["oracle_mspe"]]
    conclusion = (
        f"SRT has a lower MSPE than the random oracle on {len(wins)} of {len(data)} data sets, "
        f"and on {(wins['p_value'] < ALPHA).sum()} of them with p < {ALPHA}."
    )
    header = ["Dataset", "", "SRT", "Random Oracle", "Sig / Max"]
    return Table(data, caption, header, rows, 2, conclusion)


def format_cell(cell: str, value: float, error: float = np.nan) -> str:
    if cell.endswith("mspe"):
        return format_estimate(value, error)
    return " ± ".join(f"{each:.1f}" for each in (value, error) if not np.isnan(each))
