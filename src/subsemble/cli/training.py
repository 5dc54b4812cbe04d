"""Build the training data and the estimator from the arguments of `fit` and `evaluate`."""

import logging
from collections import Counter
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import is_classifier

import subsemble
from subsemble import files
from subsemble.cli.messages import announce_compilation, logger
from subsemble.cli.options import METHODS, split_names
from subsemble.cli.output import check_output
from subsemble.files import ColumnType, ReadOptions, TableError, find_column
from subsemble.learners.presets import PRESETS
from subsemble.learners.warm_up import compile_in_background
from subsemble.losses import ClassLogLoss, make_loss

SURVIVAL_LOSS_LABEL = "integrated Brier score"
_ROLES = {"sample_weight": "weights", "groups": "groups", "treatment": "treatment"}  # to options


@dataclass
class TrainingSetup:
    estimator: Any
    X: pd.DataFrame
    y: pd.Series
    fit_params: dict[str, Any]  # the columns of `_ROLES`, and time
    metadata: dict[str, Any]  # saved with the model, for `predict` and `show`
    types: dict[str, ColumnType]
    read_options: ReadOptions
    row_indices: np.ndarray  # of the table's rows that have a target
    event: np.ndarray | None = None  # False where `y` is censored

    @property
    def target(self) -> Any:
        """The estimator's `y`."""
        return self.y if self.event is None else pd.DataFrame({"event": self.event, "time": self.y})

    @property
    def has_classes(self) -> bool:
        return is_classifier(self.estimator)

    @property
    def loss_label(self) -> str:
        if self.event is not None:
            return SURVIVAL_LOSS_LABEL
        if self.has_classes:
            return ClassLogLoss.label
        return make_loss(self.estimator.loss, self.estimator.quantile).label


def prepare_training(
    data: Path, args: dict[str, Any], is_preview: bool = False, detects_classes: bool = True
) -> TrainingSetup:
    """With `is_preview`, read only enough rows to infer the task and the column types.

    Without `detects_classes`, the task is regression, and the caller interprets the target.
    """
    args = _add_implied_arguments(args)
    _check_cache(args["cache"], data)
    read_options = _make_read_options(args)
    read = files.read_preview if is_preview else files.read_typed_table
    typed = read(data, read_options, args["target"])
    table, types = typed.table, typed.types
    if is_preview:  # The rows without a target are counted later, in all files.
        table = table.dropna(subset=find_column(table.columns, args["target"]))
    X, y = files.split_target(table, args["target"])
    row_indices = np.flatnonzero(table[y.name].notna())
    task, event = "survival", None
    if args["event"]:
        column = pop_column(X, args["event"])
        event = files.parse_event(column, args["event_value"])
        logger.info(f"Task: survival, with {event.sum():,} events in {len(event):,} rows.")
    else:
        task = _choose_task(y, types[y.name], args["task"]) if detects_classes else "regression"
    if task == "classification" and y.dtype.kind not in "biu" and y.dtype != "category":
        y = y.astype(files.TEXT)  # scikit-learn rejects non-integer numbers as classes.

    fit_params = {role: pop_column(X, args[key]) for role, key in _ROLES.items() if args.get(key)}
    kept = [find_column(X.columns, name) for name in args["keep"]]
    if args["time"]:  # It remains an input, for trends and seasonality, unless it is dropped.
        fit_params["time"] = pop_column(X.copy(deep=False), args["time"])
        kept.append(fit_params["time"].name)
        if args["time"] in args["drop"]:
            del X[kept.pop()]
    X, excluded = files.select_inputs(X, kept)
    X = cast_categories(X, types)
    kind_counts = Counter(types[name].kind for name in X)
    inputs = ", ".join(f"{count:,} {kind}" for kind, count in kind_counts.items())
    rows = "" if is_preview else f"Using {len(X):,} rows. "
    logger.info(f"{rows}Input columns: {inputs}.")

    metadata = {
        "target": y.name,
        "rows": len(X),
        "left_out": excluded,
        "missing": args["missing"],
        "columns": {name: asdict(types[name]) for name in X},
        "dialect": asdict(typed.dialect),
        "labels": typed.labels if task == "classification" else {},
    }
    estimator = _make_estimator(task, args)
    read_options = replace(read_options, trained=typed.dialect)
    return TrainingSetup(
        estimator, X, y, fit_params, metadata, types, read_options, row_indices, event
    )


def cast_categories(X: Any, types: dict[str, ColumnType]) -> Any:
    """Cast text columns to `category`, so that the estimator does not infer their type again."""
    names = [name for name in X.columns if types[name].kind in ("category", "text")]
    return X.astype(dict.fromkeys(names, "category")) if names else X


def _add_implied_arguments(args: dict[str, Any]) -> dict[str, Any]:
    """--quantile implies the quantile loss, and a regression loss implies the task."""
    loss, task = args["loss"], args["task"]
    if args["event"]:
        for name in ("task", "loss", "quantile", "metalearner", "method"):
            if args[name] not in (None, "super-learner"):
                raise click.UsageError(f"--{name} does not apply with --event.")
    elif args["event_value"] is not None:
        raise click.UsageError("--event-value needs --event.")
    if args["quantile"] is not None:
        if loss not in (None, "quantile"):
            raise click.UsageError(f"--quantile needs --loss quantile, not --loss {loss}.")
        loss = "quantile"
    if loss not in (None, "log_loss"):
        if task == "classification":
            raise click.UsageError(f"--loss {loss} is for regression. Classifiers use log_loss.")
        task = "regression"
    return args | {"loss": loss, "task": task}


def _check_cache(cache: Path | None, data: Path) -> None:
    if cache is None:
        return
    if data.is_dir() and cache.is_relative_to(data.resolve()):
        raise click.UsageError(f"{cache} is inside the input directory, which is for tables only.")
    check_output(cache / "joblib")
    logger.info(f"Caching completed fits in {cache}. That directory holds training data.")


def _make_read_options(args: dict[str, Any]) -> ReadOptions:
    flags: dict[str, str] = {}  # by column
    pairs = [(args.get(key), key) for key in ("target", "event", *_ROLES.values())]
    for name, key in [*pairs, *((name, "drop") for name in args["drop"])]:
        if name and flags.setdefault(name, key) != key:
            raise TableError(f"{name!r} can be only one of --{flags[name]} and --{key}.")
    options = {field.name: args[field.name] for field in fields(ReadOptions) if field.name in args}
    if time := args["time"]:
        if time == args["target"]:
            raise TableError(f"{time!r} can be only one of --target and --time.")
        options["keep"] += (time,)
        options["drop"] = tuple(name for name in args["drop"] if name != time)
    if args["groups"]:  # Long IDs would lose digits as floats.
        options["text"] += (args["groups"],)
    if args["weights"]:
        options["keep"] += (args["weights"],)
        options["number"] += (args["weights"],)
    if args["task"] == "regression" or args["event"]:
        options["number"] += (args["target"],)
    return ReadOptions(**options)


def _choose_task(y: pd.Series, column: ColumnType, requested: str | None) -> str:
    n_values, is_numeric = y.nunique(), y.dtype.kind in "iuf"
    if not requested and column.kind == "category" and files.is_unparsed_numeric(y):
        raise TableError(
            f"the target {y.name!r} looks numeric, but was read as categories, such as "
            f"{str(y.iloc[0])!r}. Set --task classification, or --task regression."
        )
    if n_values < 2:
        raise TableError(f"the target {y.name!r} is {y.iloc[0]} in every row.")
    if column.kind in ("date", "time", "duration"):
        raise TableError(f"the target {y.name!r} holds times, not numbers or classes.")
    task = requested or ("regression" if is_numeric and n_values > 2 else "classification")
    if task == "regression" and not (is_numeric or y.dtype.kind == "b"):
        non_numeric = y[pd.to_numeric(y.astype(object), errors="coerce").isna()]
        example = (non_numeric if len(non_numeric) else y).iloc[0]
        raise TableError(f"regression needs numbers, but {y.name!r} holds text: {example!r}.")
    if task == "classification" and n_values > max(20, len(y) / 2):
        raise TableError(
            f"the target {y.name!r} has {n_values:,} distinct values in {len(y):,} rows, such as "
            f"{str(y.iloc[0])!r}: too many to be classes."
        )
    hint = " --task overrides this." if is_numeric and not requested else ""
    kind = "numbers" if is_numeric else "labels"
    logger.info(f"Task: {task}, as {y.name!r} holds {n_values:,} distinct {kind}.{hint}")
    return task


def pop_column(X: pd.DataFrame, name: str) -> pd.Series:
    """Remove the column of a role, such as the weights, from `X`, and return it."""
    column = X.pop(find_column(X.columns, name))
    if n_missing := column.isna().sum():
        raise TableError(f"{name!r} is missing in {n_missing:,} rows; each needs a value.")
    return column


def _make_estimator(task: str, args: dict[str, Any]) -> Any:
    announce_compilation()
    suffix = {"regression": "Regressor", "classification": "Classifier"}.get(task)
    name = METHODS[args["method"] or "srt"] + suffix if suffix else "SuperLearnerSurvival"
    estimator = getattr(subsemble, name)(n_jobs=args["threads"] or -1, random_state=args["seed"])
    parameters = {
        "verbose": suffix and int(logger.isEnabledFor(logging.INFO)),
        "loss": args["loss"] if task == "regression" else None,
        "quantile": args["quantile"],
        "memory": args["cache"] and str(args["cache"]),
        "metalearner": args["metalearner"],
    }
    estimator.set_params(**{name: value for name, value in parameters.items() if value})
    if learners := args["learners"]:
        estimator.set_params(learners=learners if learners in PRESETS else split_names(learners))
    elif effective_n_jobs(estimator.n_jobs) > 1:
        click.get_current_context().with_resource(compile_in_background())
    return estimator.set_params(**args["set"])
