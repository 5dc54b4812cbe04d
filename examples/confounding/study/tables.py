"""A table of the study's own, from a further value that one method returns."""

import pandas as pd

from subsemble.experiments.config.view import View


def tabulate_weights(trials: pd.DataFrame, view: View) -> pd.DataFrame:
    trials = trials.rename(columns={"data.n_train": "n", "data.confounding": "Confounding"})
    weights = trials.groupby(["n", "Confounding"], sort=False)["result.max_weight"]
    return weights.agg(Median="median", Maximum="max")
