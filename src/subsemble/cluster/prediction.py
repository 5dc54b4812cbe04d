"""Lazy predictions for a Dask DataFrame, aligned with it partition by partition."""

from dataclasses import replace
from math import ceil
from typing import Any

import cloudpickle
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd

from subsemble.cluster.workers import broadcast
from subsemble.data.sample import BATCH_ROWS, Features
from subsemble.model.ensemble import Ensemble
from subsemble.preprocessing.encoding import Encoder
from subsemble.report import UnusualInputWarning
from subsemble.runtime.threads import limit_native_threads

TASK_BYTES = 32e6  # the approximate size of the models that one task loads
# Only operations on each partition of X itself tell Dask that the result is aligned with X. After
# any other, it would match the rows by their index.
_ALIGNED = {"enforce_metadata": False, "transform_divisions": False}


def predict_lazily(
    ensemble: Ensemble, encoder: Encoder, X: Any, level: float | None, names: Any
) -> dd.DataFrame:
    """The outputs of `Ensemble.predict`, in the columns `names`."""
    if not isinstance(X, dd.DataFrame):
        raise ValueError(f"A Dask X must be a DataFrame, not {type(X).__name__}.")
    # Dask must see which columns are read. Otherwise it may shuffle X once for them and once for
    # another column of X, and the two orders differ. A missing column is an error now.
    X = X[list(encoder.select_columns(X._meta, "the model"))]
    empty_sums = pd.DataFrame(np.ones((0, ensemble.loss.n_outputs + 2)), X._meta.index)
    sums = [
        X.map_partitions(_sum_stacks, broadcast((encoder, part)), meta=empty_sums, **_ALIGNED)
        for part in _split_ensemble(ensemble)
    ]
    arguments = encoder, replace(ensemble, stacks={}), level, names
    meta = _finalize_sums(X._meta, arguments, empty_sums)
    return X.map_partitions(_finalize_sums, broadcast(arguments), *sums, meta=meta, **_ALIGNED)


def select_classes(probabilities: dd.DataFrame, classes: np.ndarray) -> dd.Series:
    """The most probable class of each row."""

    def select_block(block: pd.DataFrame) -> pd.Series:
        return pd.Series(classes[block.to_numpy().argmax(axis=1)], block.index, name="prediction")

    meta = select_block(probabilities._meta)
    return probabilities.map_partitions(select_block, meta=meta, **_ALIGNED)


def _split_ensemble(ensemble: Ensemble) -> list[Ensemble]:
    """Ensembles of adjacent subsets, whose sums add up to those of the whole."""
    stacks = list(ensemble.stacks.items())
    size = ceil(len(stacks) * TASK_BYTES / len(cloudpickle.dumps(ensemble)))
    starts = range(0, len(stacks), size)
    return [replace(ensemble, stacks=dict(stacks[i : i + size]), intervals=None) for i in starts]


def _encode_block(encoder: Encoder, block: pd.DataFrame) -> Features:
    table = encoder.select_columns(block.reset_index(drop=True), "the model")
    return Features.from_table(encoder, table)


def _sum_stacks(block: pd.DataFrame, arguments: tuple[Encoder, Ensemble]) -> pd.DataFrame:
    encoder, ensemble = arguments
    sums = np.zeros((len(block), ensemble.loss.n_outputs + 2))
    with limit_native_threads():
        for start in range(0, len(block), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            sums[rows] = ensemble.sum_stacks(_encode_block(encoder, block.iloc[rows]))
    return pd.DataFrame(sums, block.index)


def _finalize_sums(
    block: pd.DataFrame, arguments: tuple, *sums: pd.DataFrame, partition_info: dict | None = None
) -> pd.DataFrame:
    """Dask passes `partition_info`."""
    encoder, ensemble, level, names = arguments
    features = _encode_block(encoder, block)
    # Only the first partition is inspected, or each might issue the same warning.
    is_first = partition_info is not None and partition_info["number"] == 0
    if is_first and (message := encoder.format_drift_warning(block, features.values)):
        distributed.warn(message, UnusualInputWarning)  # It reaches the client too.
    outputs = ensemble.finalize_sums(np.sum(sums, axis=0), features, level)
    return pd.DataFrame(outputs, block.index, names)
