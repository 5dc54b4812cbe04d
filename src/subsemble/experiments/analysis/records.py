"""The blocks' records on disk, and the tidy table of trials that they form."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from subsemble.experiments.analysis.grouping import get_swept_columns, to_label
from subsemble.experiments.analysis.performance import add_trial_measures
from subsemble.experiments.config.metrics import select_extra_metrics
from subsemble.experiments.config.view import View
from subsemble.files import atomic_path, write_csv

# A record's path, the columns that label its rows, and whether to select its oracle's rows.
type Records = list[tuple[str, dict[str, Any], bool]]

_COUNT_COLUMNS = ["n_subsets", "max_subsets", "table_rows"]  # nullable
_FLOAT_COLUMNS = [
    *("mspe", "n_subsets", "max_subsets", "loss", "auc", "signal_mse"),
    *("fit_seconds", "predict_seconds", "one_row_seconds", "cpu_seconds"),
]
RESULT_COLUMNS = [
    *_FLOAT_COLUMNS,
    *("task", "positive_class", "train_rows", "test_rows", "table_rows", "seed", "failure"),
]
_ESTIMATE_COLUMNS = ["estimate", "standard_error", "lower", "upper", "estimand", "null_value"]


def iter_labeled_rows(records: Records) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """Yield each row's labels and the row. All labels are strings, including swept settings."""
    for path, labels, is_oracle in records:
        text = {key: to_label(value) for key, value in labels.items()}
        record = read_json(path)
        for row in record["rows"]:
            if row.get("is_oracle", False) == is_oracle:
                method = "_".join(filter(None, [labels["method"], row.get("companion")]))
                yield text | {"method": method}, row | {"dataset_settings": record["dataset"]}


def read_trials(records: Records, view: View) -> pd.DataFrame:
    """Return a row per trial and method. A swept setting is "" where it does not apply."""
    trials = pd.DataFrame([labels | row for labels, row in iter_labeled_rows(records)])
    numeric = [*_COUNT_COLUMNS, *_FLOAT_COLUMNS, *view.metrics]
    numeric += _ESTIMATE_COLUMNS if view.has_estimand else []
    trials = trials.reindex(columns=list(dict.fromkeys([*trials, *RESULT_COLUMNS, *numeric])))
    trials = trials.astype(dict.fromkeys(numeric, float))
    trials = trials.fillna(dict.fromkeys(get_swept_columns(trials), ""))
    return add_trial_measures(trials) if view.has_estimand else trials


def write_trials(trials: pd.DataFrame, view: View, output: str) -> None:
    trials = trials.astype(dict.fromkeys(_COUNT_COLUMNS, "Int64"))
    results = [*RESULT_COLUMNS, *view.metrics]
    if view.has_estimand:
        results = [
            *_ESTIMATE_COLUMNS,
            "fit_seconds",
            "cpu_seconds",
            "train_rows",
            "seed",
            "failure",
        ]
        results += [*trials.filter(regex=r"^result\."), *select_extra_metrics(view.metrics)]
    labels = ["dataset", "trial", "method", *get_swept_columns(trials)]
    write_csv(trials[list(dict.fromkeys(labels + results))], output)


def write_provenance(records: Records, output: str) -> None:
    jobs = [
        {"labels": labels} | {key: value for key, value in read_json(path).items() if key != "rows"}
        for path, labels, is_oracle in records
        if not is_oracle
    ]
    write_json(jobs, output, indent=1)


def read_json(path: str) -> Any:
    return json.loads(Path(path).read_text())


def write_json(content: Any, output: str, indent: int | None = None) -> None:
    write_text(json.dumps(content, indent=indent) + "\n", output)


def write_text(text: str, output: str | Path) -> None:
    with atomic_path(output) as path:
        path.write_text(text, encoding="utf-8")
