"""`fit` and `predict` on a Dask cluster. The workers read the files, one file per task."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click
import pandas as pd

from subsemble.cli.messages import logger
from subsemble.cli.prediction import PredictedChunk, TablePredictor, count_unseen_categories
from subsemble.cli.training import TrainingSetup, cast_categories
from subsemble.files import TEXT, list_table_files, read_partition
from subsemble.inspection import get_class_order
from subsemble.learners.warm_up import compile_kernels

try:
    import dask
    import dask.dataframe as dd
    from dask import delayed
    from distributed import Client, LocalCluster
except ImportError:
    message = "A cluster needs Dask: install subsemble with its `cluster` extra."
    raise click.ClickException(message) from None


@contextmanager
def connect(workers: int | None, scheduler: str | None, threads: int | None) -> Iterator[Client]:
    if workers and scheduler:
        raise click.UsageError("Give --workers or --scheduler, not both.")
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"dataframe.convert-string": False}))
        if workers:
            compile_kernels()  # here, because concurrent cache writes are not locked
            local = LocalCluster(
                n_workers=workers,
                threads_per_worker=threads or 1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",  # None would open port 8787 on all interfaces
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(local).scheduler_address
        client = stack.enter_context(Client(scheduler))
        if not client.nthreads():
            logger.warning(f"Waiting for a worker to join {scheduler}.")
            client.wait_for_workers(1)
        yield client


def _read_lazily(data: Path, *read_arguments: Any) -> list:
    files = list_table_files(data)
    return [delayed(read_partition)(file.resolve(), *read_arguments) for file in files]


def _to_dask_frame(partitions: list, types: dict) -> dd.DataFrame:
    typed_tables = [partition[0] for partition in partitions]
    return dd.from_delayed(typed_tables, pd.DataFrame(columns=list(types)), verify_meta=False)


def fit_on_cluster(client: Client, data: Path, setup: TrainingSetup) -> Any:
    """Fit on all files. `setup` comes from a preview, and its row count is updated."""
    target, roles = setup.y.name, {role: column.name for role, column in setup.fit_params.items()}
    types = {name: setup.types[name] for name in (*setup.X, target, *roles.values())}
    # Each pass rereads the files: persisting them would leave the workers no memory for fitting.
    all_rows = _to_dask_frame(_read_lazily(data, types, setup.read_options), types)
    table = all_rows.dropna(subset=[target])
    n_read, n_rows = map(int, dask.compute(all_rows[target].size, all_rows[target].count()))
    if n_rows < n_read:
        logger.warning(f"Dropped {n_read - n_rows:,} of {n_read:,} rows: {target!r} is missing.")
    logger.info(f"Using {n_rows:,} rows on {len(client.nthreads())} worker(s).")
    setup.metadata["rows"] = n_rows
    X, y = cast_categories(table[list(setup.X)], types), table[target]
    if setup.has_classes:  # The preview may lack some categories.
        y = y.astype(TEXT if setup.y.dtype == "category" else setup.y.dtype)
    model = setup.estimator.fit(X, y, **{role: table[name] for role, name in roles.items()})
    if setup.has_classes:
        model.class_order_ = get_class_order(setup.y, model.classes_)
    return model


def predict_on_cluster(
    client: Client, predictor: TablePredictor, data: Path, copy: Sequence[str]
) -> Iterator[PredictedChunk]:
    partitions = _read_lazily(data, predictor.types, predictor.read_options, copy)
    outputs = predictor.predict(_to_dask_frame(partitions, predictor.types))
    categories = delayed(predictor.categories, traverse=False)
    pairs = zip(partitions, outputs.to_delayed(optimize_graph=False), strict=True)
    chunks = [
        delayed((partition[1], output, delayed(count_unseen_categories)(partition[0], categories)))
        for partition, output in pairs
    ]
    futures = client.compute(chunks)
    while futures:
        yield futures.pop(0).result()
