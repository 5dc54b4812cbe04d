"""Each learner beside its ensemble and the discrete Super Learner."""

import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.analysis.learners import compute_learner_means
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES, require_predictions
from subsemble.experiments.tables.markup import Table, format_estimate, format_number


@TABLES.add("learners", require_predictions)
def make_learners_table(trials: pd.DataFrame, view: View) -> Table:
    data, rows = compute_learner_means(trials), []
    for key, group in group_rows(data, case_columns(data) + variant_columns(data)):
        for position, row in enumerate(group.to_dict("records")):
            labels = ["", ""] if position else [view.dataset(key), view.method(key)]
            names = "weight", "risk", "loss"
            cells = [format_estimate(row[name], row[f"{name}_se"]) for name in names]
            rows.append([*labels, row["learner"], *cells, format_number(row["relative_loss"])])
    header = ["Data set", "Method", "Learner", "Weight", "Risk", "Test loss", "Relative loss"]
    caption = (
        f"Means over {trials['trial'].nunique()} trial(s), ± their standard errors. The risk is "
        "cross-validated on the training rows. The discrete Super Learner is the learner with the "
        "lowest risk. The relative loss is the geometric mean of the ratios to the ensemble's."
    )
    return Table(data, caption, header, rows, 3)
