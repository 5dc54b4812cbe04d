"""Time fits on Dask worker processes and on H2O, for Friedman #1 data in Parquet files."""

import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, SubprocessCluster
from sklearn.datasets import make_friedman1

from subsemble import SRTRegressor
from subsemble.experiments.run.timing import get_peak_bytes, measure_time

CELLS_PER_FILE = 10**6
N_TEST = 20_000


def make_friedman_table(n_rows: int, n_inputs: int, seed: int, noise: float = 1.0) -> pd.DataFrame:
    X, y = make_friedman1(n_rows, n_features=n_inputs, noise=noise, random_state=seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@contextmanager
def write_friedman_files(n_rows: int, n_inputs: int) -> Iterator[str]:
    file_rows = CELLS_PER_FILE // n_inputs
    with TemporaryDirectory() as directory:
        for seed, start in enumerate(range(0, n_rows, file_rows), start=1):
            table = make_friedman_table(min(file_rows, n_rows - start), n_inputs, seed)
            table.to_parquet(f"{directory}/{seed}.parquet", compression=None, use_dictionary=False)
        yield directory


@dataclass
class ClusterRun:
    rows: int
    inputs: int = 10
    workers: int = 2
    worker_gb: float = 2
    learners: list[str] | None = None

    def run_dask(self) -> dict[str, Any]:
        cluster = SubprocessCluster(
            host="127.0.0.1",
            n_workers=self.workers,
            threads_per_worker=1,
            worker_kwargs={"memory_limit": f"{self.worker_gb}GB", "dashboard": False},
            scheduler_kwargs={"dashboard": False},
            dashboard_address="127.0.0.1:0",
        )
        files = write_friedman_files(self.rows, self.inputs)
        with cluster, Client(cluster) as client, files as directory:
            client.wait_for_workers(self.workers)
            started = client.run(_load_code, self.learners)
            table, model = dd.read_parquet(directory), SRTRegressor(self.learners, random_state=0)
            result: dict[str, Any] = {}
            with _record_time(client, result, ""):
                model.fit(table.drop(columns="y"), table["y"])
            result["subsets"] = model.n_subsets_
            with _record_time(client, result, "predict_"):
                result["rows_predicted"] = int(model.predict(table).count().compute())
            result["client_mb"], peaks = get_peak_bytes() / 1e6, client.run(get_peak_bytes)
        test = make_friedman_table(N_TEST, self.inputs, seed=0)
        signal = make_friedman_table(N_TEST, self.inputs, seed=0, noise=0)["y"]
        predictions = model.predict(test)
        return result | {
            "worker_mb": max(peaks.values()) / 1e6,
            "restarts": len(peaks.keys() - started.keys()),
            "model_mb": len(pickle.dumps(model)) / 1e6,
            "mse": np.mean((predictions - test["y"]) ** 2),
            "mse_without_noise": np.mean((predictions - signal) ** 2),
        }

    def run_h2o(self) -> dict[str, Any]:
        """Stack a GLM, a GBM and a forest with default parameters, over three folds."""
        import h2o
        from h2o import estimators

        resources = {"nthreads": self.workers, "max_mem_size": "10G"}
        h2o.init(ip="127.0.0.1", verbose=False, telemetry=False, **resources)
        try:
            h2o.no_progress()
            with write_friedman_files(self.rows, self.inputs) as directory:
                train = h2o.import_file(directory)
            folds = {"nfolds": 3, "fold_assignment": "Modulo"}
            folds["keep_cross_validation_predictions"] = True
            names = ("GeneralizedLinear", "GradientBoosting", "RandomForest")
            models = [getattr(estimators, f"H2O{name}Estimator")(seed=1, **folds) for name in names]
            with measure_time() as seconds:
                for model in models:
                    model.train(y="y", training_frame=train)
                stack = estimators.H2OStackedEnsembleEstimator(base_models=models)
                stack.train(y="y", training_frame=train)
            test = h2o.H2OFrame(make_friedman_table(N_TEST, self.inputs, seed=0))
            return {"seconds": seconds["wall"], "mse": stack.model_performance(test).mse()}
        finally:
            h2o.cluster().shutdown()


@contextmanager
def _record_time(client: Client, result: dict[str, Any], prefix: str) -> Iterator[None]:
    """Record the wall time, and the total CPU time of the client, scheduler and workers."""

    def get_cpu_seconds() -> float:
        workers = sum(client.run(time.process_time).values())
        return time.process_time() + client.run_on_scheduler(time.process_time) + workers

    with measure_time(get_cpu_seconds) as seconds:
        yield
    result.update({f"{prefix}seconds": seconds["wall"], f"{prefix}cpu_seconds": seconds["cpu"]})


def _load_code(learners: list[str] | None) -> None:
    table = make_friedman_table(50, 5, seed=0)
    SRTRegressor(learners).fit(table.drop(columns="y"), table["y"])


def run_on_cluster(tool: str, **settings: Any) -> pd.DataFrame:
    run = ClusterRun(**settings)
    return pd.DataFrame([{"method": tool, **vars(run), **getattr(run, f"run_{tool}")()}])
