"""Fit times against peers, in one run and with equal threads, on Friedman #1 data."""

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from subsemble import SRTRegressor, SuperLearnerRegressor
from subsemble.experiments.run.timing import get_peak_bytes
from subsemble.runtime.allocator import keep_freed_memory

type Timing = dict[str, Any]


@dataclass
class Benchmark:
    n_rows: int
    n_trees: int
    r_script: str = ""

    def __post_init__(self) -> None:
        self.train = datasets.make_friedman1(self.n_rows, noise=1.0, random_state=0)
        self.test = datasets.make_friedman1(5000, noise=1.0, random_state=1)

    def measure_python(self, method: str, estimator: Any) -> Timing:
        """Return the fastest of the fits that start within a second, after a warm-up fit."""
        with threadpool_limits(1):
            estimator.fit(self.train[0][:100], self.train[1][:100])
            seconds, first_start = np.inf, time.perf_counter()
            while (start := time.perf_counter()) < first_start + 1:
                estimator.fit(*self.train)
                seconds = min(seconds, time.perf_counter() - start)
            mse = np.mean((estimator.predict(self.test[0]) - self.test[1]) ** 2)
        return {"method": method, "seconds": seconds, "mse": mse}

    def measure_r(self, method: str, peer: str) -> Timing:
        with TemporaryDirectory() as directory:
            files = [Path(directory, "train.csv"), Path(directory, "test.csv")]
            for file, (X, y) in zip(files, (self.train, self.test), strict=True):
                pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(file, index=False)
            command = ["Rscript", self.r_script, peer, *map(str, files), str(self.n_trees)]
            seconds, mse = map(float, subprocess.check_output(command).split()[-2:])
        return {"method": method, "seconds": seconds, "mse": mse}

    def make_super_learner(self, **settings: Any) -> Any:
        learners = ["linear", "lasso", "tree", "forest"]
        model = SuperLearnerRegressor(learners, random_state=0)
        return model.set_params(forest__n_estimators=self.n_trees, **settings)

    def make_sklearn_forest(self, forest_class: Any = RandomForestRegressor, **extra: Any) -> Any:
        """Use the parameters of the built-in forest."""
        parameters = {"max_features": 1 / 3, "min_samples_split": 5, "random_state": 0}
        return forest_class(n_estimators=self.n_trees, **parameters, **extra)

    def make_sklearn_learners(self) -> list[tuple[str, Any]]:
        tree = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7)
        return [
            ("linear", LinearRegression()),
            ("lasso", make_pipeline(StandardScaler(), LassoCV(cv=10))),
            ("tree", tree.set_params(ccp_alpha=0.01 * self.train[1].var())),
            ("forest", self.make_sklearn_forest()),
        ]

    def compare_super_learner(self) -> Iterator[Timing]:
        make_model = self.make_super_learner
        yield self.measure_python("ours", make_model())
        # scikit-learn's metalearner has an intercept and unconstrained slopes; R's has neither.
        yield self.measure_python("ours, ols", make_model(metalearner="ols"))
        yield self.measure_python("ours, forests by fold", make_model(forest__out_of_bag=False))
        yield self.measure_python("scikit-learn", StackingRegressor(self.make_sklearn_learners()))
        yield self.measure_r("R SuperLearner", "super_learner")

    def compare_same_learners(self) -> Iterator[Timing]:
        learners = self.make_sklearn_learners()
        for jobs, suffix in ((1, ""), (2, ", 2 threads")):
            model = SuperLearnerRegressor(learners, metalearner="ols", n_jobs=jobs, random_state=0)
            yield self.measure_python(f"ours{suffix}", model)
            peer = StackingRegressor(learners, n_jobs=jobs)
            yield self.measure_python(f"scikit-learn{suffix}", peer)

    def compare_threads(self) -> Iterator[Timing]:
        yield self.measure_python("2 threads", self.make_super_learner(n_jobs=2))
        yield self.measure_python("1 thread", self.make_super_learner())

    def compare_forest(self) -> Iterator[Timing]:
        """Ours is a Super Learner of one forest, so its time includes out-of-bag predictions."""
        from sklearnex.ensemble import RandomForestRegressor as OneDal

        model = self.make_super_learner(learners=["forest"], forest__out_of_bag=True)
        yield self.measure_python("ours", model)
        yield self.measure_python("scikit-learn", self.make_sklearn_forest())
        yield self.measure_python("oneDAL", self.make_sklearn_forest(OneDal, n_jobs=1))
        yield self.measure_r("ranger", "ranger")

    def compare_growth(self) -> Iterator[Timing]:
        """Fit each model in a new process, to measure its own peak memory."""
        models = {"SRT": SRTRegressor(random_state=0), "Super Learner": self.make_super_learner()}
        for method, model in models.items():
            with ProcessPoolExecutor(1, get_context("spawn"), keep_freed_memory) as pool:
                yield pool.submit(self.measure_memory, method, model).result()

    def measure_memory(self, method: str, model: Any) -> Timing:
        return self.measure_python(method, model) | {"peak_mb": get_peak_bytes() / 2**20}


def run_benchmark(name: str, n_rows: int, n_trees: int, r_script: str) -> pd.DataFrame:
    """Run `Benchmark.compare_<name>`. `ratio` is each method's time over the first method's."""
    table = pd.DataFrame(getattr(Benchmark(n_rows, n_trees, r_script), f"compare_{name}")())
    table.insert(0, "rows", n_rows)
    return table.assign(trees=n_trees, ratio=table["seconds"] / table["seconds"][0])
