"""Score the predictions that the fit jobs stored, and concatenate them into one table."""

from pathlib import Path
from typing import Any

import pandas as pd

from subsemble.evaluation.metrics import compute_metrics
from subsemble.experiments.analysis.records import Records, iter_labeled_rows, read_json, write_json
from subsemble.files import atomic_path


def score_records(records: Records, metrics: dict[str, Any], directory: str) -> None:
    """Copy each record to `directory`, with the metrics in place of the predictions."""
    for path in dict.fromkeys(path for path, _, _ in records):
        record = read_json(path)
        for row in record["rows"]:
            if "predictions" in row:
                row |= compute_metrics(pd.DataFrame(row.pop("predictions")), metrics)
        write_json(record | {"metrics": metrics}, str(Path(directory, Path(path).name)))


def write_predictions(records: Records, output: str) -> None:
    frames: list[Any] = [
        pd.DataFrame(labels | {"trial": row["trial"]} | row["predictions"])
        for labels, row in iter_labeled_rows(records)
        if "predictions" in row
    ]
    with atomic_path(output) as path:
        table = pd.concat(frames or [pd.DataFrame()])
        table.drop(columns="block", errors="ignore").to_parquet(path, index=False)
