"""Encode and predict a table in memory, in batches that bound the memory use."""

import numpy as np
import pandas as pd

from subsemble.data.sample import BATCH_ROWS, Features
from subsemble.data.tables import Table
from subsemble.model.ensemble import Ensemble, PredictionCache
from subsemble.preprocessing.drift import select_inspected_rows
from subsemble.preprocessing.encoding import Encoder
from subsemble.report import UnusualInputWarning, warn_caller
from subsemble.runtime.threads import LocalWorkers, limit_native_threads


def predict_table(
    ensembles: list[Ensemble],
    encoder: Encoder,
    table: Table,
    level: float | None,
    n_jobs: int | None,
    warn: bool = False,
) -> np.ndarray:
    """The outputs of `ensembles`, side by side. `warn` reports input drift."""

    def predict_batch(features: Features) -> np.ndarray:
        cache: PredictionCache = {}
        return np.hstack([ensemble.predict(features, level, cache) for ensemble in ensembles])

    rows = table.iloc if isinstance(table, pd.DataFrame) else table
    inspected = table if len(table) <= BATCH_ROWS else rows[select_inspected_rows(len(table))]
    features = Features.from_table(encoder, inspected)
    with limit_native_threads():
        if inspected is table:
            outputs = predict_batch(features)
        else:
            batches = (rows[i : i + BATCH_ROWS] for i in range(0, len(table), BATCH_ROWS))
            tasks = [lambda b=b: predict_batch(Features.from_table(encoder, b)) for b in batches]
            outputs = np.concatenate(list(LocalWorkers(n_jobs).run(tasks)))
    if warn and (message := encoder.format_drift_warning(inspected, features.values)):
        warn_caller(message, UnusualInputWarning)
    return outputs
