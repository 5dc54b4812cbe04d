"""Run a method that estimates a parameter on a block of simulated trials."""

import logging
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import stdtrit

from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.run.simulations import compute_estimand, simulate_table
from subsemble.experiments.run.timing import measure_time

RESULT_KEYS = ("estimate", "standard_error", "degrees_of_freedom", "lower", "upper")


class InvalidResultError(TypeError):
    """A method's result has the wrong form. Unlike non-convergence, that stops the job."""


def run_estimation_trials(spec: Spec) -> list[Spec]:
    """Return a row per trial. An exception in the method is recorded as non-convergence."""
    dataset, (first, last) = spec["dataset"], spec["trials"]
    method = resolve_function(spec["method"]["function"], spec["method"]["settings"])
    metrics = {
        name: resolve_function(metric["metric"], metric.get("settings", {}))
        for name, metric in spec["metrics"].items()
    }
    truth, rows = compute_estimand(dataset), list[Spec]()
    shared = {"seed": dataset["seed"], "task": "estimation", "train_rows": dataset["n_train"]}
    shared |= {"estimand": truth, "null_value": dataset.get("null_value", 0)}
    for trial in range(first, last + 1):
        data, rng = (
            simulate_table(dataset, trial),
            np.random.default_rng([dataset["seed"], trial, 2]),
        )
        try:
            with measure_time() as seconds:
                result = method(data, rng)
            row = parse_result(result, spec["interval_level"])
        except InvalidResultError as error:
            raise ValueError(f"{spec['method']['function']} {error}") from None
        except Exception as error:
            row = {"failure": f"{type(error).__name__}: {error}"}
            if not any("failure" in earlier for earlier in rows):
                logging.exception(f"Trial {trial} failed: {error}")
        else:
            row |= {"fit_seconds": seconds["wall"], "cpu_seconds": seconds["cpu"]}
            pair = np.array([truth]), np.array([row["estimate"]])
            row |= {name: float(metric(*pair)) for name, metric in metrics.items()}
        rows.append(row | shared | {"trial": trial})
    return rows


def resolve_function(path: str, settings: Spec) -> Callable[..., Any]:
    try:
        return partial(pkgutil.resolve_name(path), **settings)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"{path} cannot be imported: {error}") from error


def parse_result(result: Any, level: float) -> Spec:
    """Add Wald's interval if there is none. Raises ValueError if a value shows non-convergence."""
    if not isinstance(result, Mapping) or "estimate" not in result:
        raise InvalidResultError(f"must return a dict with the key 'estimate', not {result!r:.80}")
    extras = {key: value for key, value in result.items() if key not in RESULT_KEYS}
    row = {key: _to_number(key, value) for key, value in result.items() if key in RESULT_KEYS}
    has_interval = "lower" in row and "upper" in row
    if not has_interval and ({"lower", "upper"} & row.keys() or (extras and len(row) == 1)):
        raise InvalidResultError(
            f"returned the keys {', '.join(map(str, result))}. Name the uncertainty "
            "'standard_error', or 'lower' and 'upper'"
        )
    degrees_of_freedom, error = row.pop("degrees_of_freedom", np.inf), row.get("standard_error", 0)
    if "standard_error" in row and not has_interval:
        margin = float(stdtrit(degrees_of_freedom, (1 + level) / 2)) * error
        row |= {"lower": row["estimate"] - margin, "upper": row["estimate"] + margin}
    # An end may be infinite, as in a one-sided interval.
    is_ordered = row.get("lower", 0) <= row.get("upper", 0)
    if not (isfinite(row["estimate"]) and isfinite(error) and error >= 0 and is_ordered):
        raise ValueError("the estimate, its standard error or its interval is undefined")
    return row | {f"result.{key}": _to_number(key, value) for key, value in extras.items()}


def _to_number(key: str, value: Any) -> float:
    if value is None:
        return np.nan
    if not isinstance(number := np.asarray(value).squeeze()[()], Real | np.bool_):
        raise InvalidResultError(f"must return a number as {key!r}, not {value!r:.80}")
    return float(number)
