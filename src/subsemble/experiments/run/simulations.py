"""Draw a trial's training and test rows from formulas, or from a user-defined function."""

import pkgutil
from graphlib import CycleError, TopologicalSorter
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import ndtr

from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.run.formulas import evaluate_formula, find_variable_names
from subsemble.experiments.run.rows import LabeledData, TrainTestSplit, make_frame

_ROLES = ("groups", "weights", "event")


def simulate(dataset: Spec, trial: int) -> TrainTestSplit:
    # The test rows have their own seed, so that a sweep over n_train does not change them.
    train = _draw_data(dataset, dataset["n_train"], [dataset["seed"], trial, 0])
    test = _draw_data(dataset, dataset["n_test"], [dataset["seed"], trial, 1])
    if dataset["task"] == "regression":
        return TrainTestSplit(train, test, classes=[])
    indices, classes = pd.factorize(np.concatenate([train.y, test.y]), sort=True)
    if len(classes) > max(2, len(indices) / 2):
        raise ValueError(f"the outcome has {len(classes)} distinct values, too many for classes")
    train = LabeledData(train.X, indices[: len(train)], train.roles)
    test = LabeledData(test.X, indices[len(train) :], test.roles)
    return TrainTestSplit(train, test, [str(name).removesuffix(".0") for name in classes])


def make_x1_grid(split: TrainTestSplit) -> pd.DataFrame:
    """Return rows that span the range of x1, with the other inputs at their medians."""
    X = split.train.X
    x1 = np.linspace(X["x1"].min(), X["x1"].max(), 600)
    return pd.DataFrame(X.median().to_dict() | {"x1": x1})


def simulate_table(dataset: Spec, trial: int) -> pd.DataFrame:
    """Return the training rows of `simulate` as one table, with `y` and the roles' columns."""
    columns = _draw_columns(dataset, dataset["n_train"], [dataset["seed"], trial, 0])
    return _to_frame(columns, exclude={"signal", *dataset.get("hidden", [])})


def compute_estimand(dataset: Spec) -> float:
    names = dataset.get("constants", {}) | {"n_train": dataset["n_train"]}
    names |= {key: dataset[key] for key in ("noise", "input_variance") if key in dataset}
    return float(evaluate_formula(dataset["estimand"], names, 1)[0])


def compute_signal(dataset: Spec, variables: pd.DataFrame) -> np.ndarray:
    columns = {str(name): column.to_numpy() for name, column in variables.items()}
    return _evaluate(dataset["signal"], dataset, columns, len(variables))


def _draw_data(dataset: Spec, n_rows: int, seed: list[int]) -> LabeledData:
    columns = _draw_columns(dataset, n_rows, seed)
    names: Spec = {role: dataset[role] for role in _ROLES if role in dataset}
    if "signal" in columns and "event" not in dataset:
        names["signal"] = "signal"
    X = _to_frame(columns, exclude={"y", "signal", *names.values(), *dataset.get("hidden", [])})
    if X.columns.empty:
        raise ValueError("no variable is left as an input")
    roles = {role: np.asarray(columns[name]) for role, name in names.items()}
    return LabeledData(X, np.asarray(columns["y"]), roles)


def _to_frame(columns: Spec, exclude: set[str]) -> pd.DataFrame:
    return make_frame({name: column for name, column in columns.items() if name not in exclude})


def _draw_columns(dataset: Spec, n_rows: int, seed: list[int]) -> Spec:
    """A dict of columns, because each operation on a DataFrame costs as much as a short trial."""
    draw = _draw_from_function if "function" in dataset else _draw_from_formulas
    columns = draw(dataset, n_rows, seed)
    roles = [dataset[role] for role in _ROLES if role in dataset]
    for name in [*roles, *dataset.get("hidden", [])]:
        if name not in columns:
            raise ValueError(f"there is no variable {name!r}; choose from {', '.join(columns)}")
    return columns


def _draw_from_function(dataset: Spec, n_rows: int, seed: list[int]) -> Spec:
    function = pkgutil.resolve_name(dataset["function"])
    table = function(n_rows, np.random.default_rng(seed), **dataset.get("constants", {}))
    if not isinstance(table, pd.DataFrame) or "y" not in table:
        raise ValueError(f"{dataset['function']} must return a DataFrame with a column y")
    return dict(table.items())  # type: ignore[arg-type]


def _draw_from_formulas(dataset: Spec, n_rows: int, seed: list[int]) -> Spec:
    """Return the variables, with the outcome in `y` and its true mean in `signal`."""
    inputs, noise = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    shape = n_rows, dataset["n_inputs"]
    if dataset["inputs"] == "uniform":
        values = inputs.uniform(size=shape)
    else:
        values = inputs.normal(scale=np.sqrt(dataset["input_variance"]), size=shape)
    columns = {f"x{index + 1}": column for index, column in enumerate(values.T)}

    variables = dataset.get("variables", {})
    reserved = {"y", "signal", "pi", "row", *columns, *dataset.get("constants", {})}
    order = [*columns, *sorted(variables)]
    for name in _sort_variables(variables, reserved):
        rng = np.random.default_rng([*seed, crc32(name.encode())])
        columns[name] = _evaluate(variables[name], dataset, columns, n_rows, rng)
    columns = {name: columns[name] for name in order}
    signal = _evaluate(dataset["signal"], dataset, columns, n_rows)

    if "outcome" in dataset:
        y = _evaluate(dataset["outcome"], dataset, columns | {"signal": signal}, n_rows, noise)
        if dataset["task"] == "classification" and not np.all((signal >= 0) & (signal <= 1)):
            raise ValueError("with an `outcome` for classification, `signal` must be P(y = 1)")
        return columns | {"y": y, "signal": signal}
    y = signal + noise.normal(scale=dataset["noise"], size=n_rows)
    if dataset["task"] == "regression":
        return columns | {"y": y, "signal": signal}
    probability = ndtr(signal / dataset["noise"]) if dataset["noise"] else np.heaviside(signal, 0)
    return columns | {"y": (y > 0).astype(int), "signal": probability}


def _evaluate(
    formula: str, dataset: Spec, columns: Spec, n_rows: int, rng: Any = None
) -> np.ndarray:
    names = columns | dataset.get("constants", {}) | {"row": np.arange(n_rows)}
    return evaluate_formula(formula, names, n_rows, rng)


def _sort_variables(variables: Spec, reserved: set[str]) -> list[str]:
    """Sort topologically, because Snakemake loses the config's order when it merges files."""
    for name in reserved & variables.keys():
        raise ValueError(f"the name {name!r} is reserved or already defined")
    graph = {name: find_variable_names(variables[name]) & variables.keys() for name in variables}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise ValueError(f"these variables depend on each other: {cycle}") from error
