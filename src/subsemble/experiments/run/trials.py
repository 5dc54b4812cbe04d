"""Fit and score one method on a block of trials."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from subsemble.evaluation.metrics import compute_metrics, compute_test_loss
from subsemble.experiments.config.datasets import Spec, has_curve
from subsemble.experiments.run import measurements, methods
from subsemble.experiments.run.learners import measure_learners
from subsemble.experiments.run.readings import SharedIntercept
from subsemble.experiments.run.rows import TrainTestSplit
from subsemble.experiments.run.simulations import simulate
from subsemble.experiments.run.splits import split_table
from subsemble.experiments.run.timing import measure_latency, measure_time
from subsemble.runtime.seeds import derive_seed

Row = dict[str, Any]


@dataclass
class _FitResult:
    row: Row  # the measurements, without the metrics
    model: Any
    held_out: pd.DataFrame


def run_trials(spec: Spec, table_path: str | None) -> list[Row]:
    """Return a row per trial and metalearner, and as many again if the method has an oracle."""
    dataset = spec["dataset"]
    table = None if table_path is None else pd.read_parquet(table_path)
    first, last = spec["trials"]
    rows = []
    for trial in range(first, last + 1):
        split = simulate(dataset, trial) if table is None else split_table(table, dataset, trial)
        metadata = {
            "trial": trial,
            "seed": dataset["seed"],
            "task": split.task,
            "positive_class": split.classes[1] if len(split.classes) == 2 else None,
            "train_rows": len(split.train),
            "test_rows": len(split.test),
            "table_rows": None if table is None else len(table),
            "has_duplicates": "duplicates" in split.test.roles,
        }
        rows += [metadata | row for row in _run_trial(spec, split, trial)]
    return rows


def _run_trial(spec: Spec, split: TrainTestSplit, trial: int) -> list[Row]:
    """An exception is recorded in the unfinished rows, so that the other trials continue."""
    keys = [
        {"is_oracle": is_oracle, "companion": companion}
        for is_oracle in ([False, True] if spec["oracle"] else [False])
        for companion in [None, *spec["method"].get("companions", [])]
    ]
    rows = []
    try:
        for result in _iter_results(spec, split, trial):
            rows.append(_score_result(result, split, spec))
    except Exception as error:
        logging.exception(f"Trial {trial} failed: {error}")
        rows += [{"failure": f"{type(error).__name__}: {error}"}] * (len(keys) - len(rows))
    return [key | row for key, row in zip(keys, rows, strict=True)]


def _iter_results(spec: Spec, split: TrainTestSplit, trial: int) -> Iterator[_FitResult]:
    method, seed = spec["method"], derive_seed(spec["dataset"]["seed"], trial)
    estimator = methods.build_trial_estimator(method, split, seed, spec["threads"])
    # An untimed fit loads the method's code, unless few rows would take as long as many.
    has_fixed_cost = method["estimator"] == "autogluon" or method["settings"].get("time_limit")
    if spec["warm_up"] and trial == spec["trials"][0] and not has_fixed_cost:
        with suppress(Exception):  # 500 rows may be too few. The real fit reports other errors.
            methods.fit_estimator(clone(estimator), split.train[:500])
    results = _fit_with_companions(estimator, spec, split)
    for result in results:
        if trial == 1 and spec["warm_up"]:
            predict = measurements.get_predict_method(result.model, split)
            result.row["one_row_seconds"] = measure_latency(predict, split.test.X)
        if trial == 1 and has_curve(spec["dataset"]):
            result.row["curve"] = measurements.predict_curve(result.model, split)
        yield result
    if spec["oracle"]:
        yield from _fit_oracle(estimator, spec, split, results[0].row["max_subsets"])


def _fit_with_companions(estimator: Any, spec: Spec, split: TrainTestSplit) -> list[_FitResult]:
    """Fit once, then reuse the fitted learners with each companion metalearner."""
    if (companions := spec["method"].get("companions", [])) or spec.get("learners"):
        estimator.set_params(keep_level_one=True)
    # A timed fit must do all the work of a user's fit, including the intervals.
    needs_intervals = spec["interval_level"] or spec["warm_up"]
    if hasattr(estimator, "prediction_intervals") and not needs_intervals:
        estimator.set_params(prediction_intervals=False)
    with measure_time() as fit_time:
        methods.fit_estimator(estimator, split.train)
        models = [estimator, *(_make_companion(estimator, name, split) for name in companions)]
    with measure_time() as predict_time:
        predictions = measurements.predict_test_rows(models, split)
    seconds = {
        "fit_seconds": fit_time["wall"],
        "predict_seconds": predict_time["wall"],
        "cpu_seconds": fit_time["cpu"] + predict_time["cpu"],
    }
    results = []
    for model, prediction in zip(models, predictions, strict=True):
        held_out = measurements.tabulate_predictions(model, prediction, split)
        results.append(_FitResult(measurements.count_subsets(model) | seconds, model, held_out))
    return results


def _make_companion(model: Any, name: str, split: TrainTestSplit) -> Any:
    if name != "shared_intercept":
        return model.with_metalearner(name)
    if hasattr(model, "subset_counts_"):
        return SharedIntercept(model, split.train)
    return model.with_metalearner("ols")  # A random Subsemble already has a single intercept.


def _fit_oracle(srt: Any, spec: Spec, split: TrainTestSplit, max_subsets: int) -> list[_FitResult]:
    """Select the random Subsemble of 1..M subsets with the lowest test loss (section 5.2)."""
    best: dict[int, _FitResult] = {}
    losses: dict[int, list[float]] = defaultdict(list)
    seconds = dict.fromkeys(["fit_seconds", "predict_seconds", "cpu_seconds"], 0.0)
    for n_subsets in range(1, max_subsets + 1):
        results = _fit_with_companions(methods.make_random_subsemble(srt, n_subsets), spec, split)
        seconds = {key: total + results[0].row[key] for key, total in seconds.items()}
        for index, result in enumerate(results):
            loss = compute_test_loss(result.held_out)
            if all(loss < earlier for earlier in losses[index]):
                best[index] = result
            losses[index].append(loss)
    for index, result in best.items():
        result.row |= seconds | {"max_subsets": max_subsets, "candidate_losses": losses[index]}
    return list(best.values())


def _score_result(result: _FitResult, split: TrainTestSplit, spec: Spec) -> Row:
    held_out = result.held_out
    if spec["interval_level"] and not split.classes:
        bounds = measurements.predict_intervals(result.model, split.test.X, spec["interval_level"])
        held_out = held_out.assign(**bounds)
    if spec["single_split"]:
        held_out = held_out.assign(block=measurements.assign_jackknife_blocks(split.test))
    row = result.row | compute_metrics(held_out, spec["metrics"])
    if spec.get("learners") and not isinstance(result.model, SharedIntercept):
        row["learners"] = measure_learners(result.model, split)
    if spec["keep_predictions"]:
        row["predictions"] = held_out.to_dict("list")
    return row
