"""The learners inside each ensemble, summarised over the trials."""

import numpy as np
import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.analysis.means import estimate_metric

ENSEMBLE = "(ensemble)"
RATIOS = ("relative_risk", "relative_loss")  # to the ensemble's


def compute_learner_means(trials: pd.DataFrame) -> pd.DataFrame:
    """Return a row per data set, ensemble and learner. The ratios' means are geometric."""
    keys, rows = case_columns(trials) + variant_columns(trials), []
    for key, group in group_rows(_explode_learners(trials, keys), [*keys, "learner"]):
        row = key | {"trials": len(group)}
        for name in ("weight", "risk", "loss", "selected"):
            mean = estimate_metric(group, name)
            row |= {name: mean.value, f"{name}_se": mean.standard_error}
        for name in RATIOS:
            mean = estimate_metric(group, name)
            values = np.exp([mean.value, *mean.compute_interval()])
            row |= dict(zip([name, f"{name}_low", f"{name}_high"], values, strict=True))
        rows.append(row)
    return pd.DataFrame(rows)


def _explode_learners(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return a row per trial and learner, with the logarithms of RATIOS."""
    table = trials.reindex(columns=[*keys, "trial", "test_rows", "table_rows", "learners"])
    table = table.dropna(subset="learners").explode("learners", ignore_index=True)
    if table.empty:
        raise ValueError(
            "learners and relative_risks need a regressor or classifier of this library"
        )
    table = table.join(pd.DataFrame(table["learners"].tolist()))
    reference = table[[*keys, "trial"]].merge(table[table["learner"] == ENSEMBLE], how="left")
    with np.errstate(divide="ignore"):
        table[list(RATIOS)] = np.log(table[["risk", "loss"]] / reference[["risk", "loss"]])
    return table
