"""The options that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from subsemble.cli.messages import route_messages

type Decorator = Callable[[Any], Any]

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
DATA = click.Path(exists=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
TIME = click.FloatRange(0)
METHODS = {
    "srt": "SRT",
    "super-learner": "SuperLearner",
    "subsemble": "Subsemble",
    "supervised": "SupervisedSubsemble",
}
_PARAMETER_FLAGS = {  # the estimator parameters that have a dedicated option
    "learners": "--learners",
    "memory": "--cache",
    "n_jobs": "--threads",
    "random_state": "--seed",
}


def _combine_options(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _parse_params(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict:
    parameters = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE.")
        if name in _PARAMETER_FLAGS:
            raise click.BadParameter(f"use {_PARAMETER_FLAGS[name]} instead of {name}.")
        parameters[name] = _parse_value(value)
    return parameters


def _parse_value(text: str) -> Any:
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _parse_separator(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(value or "", value)


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def make_repeatable(flag: str, metavar: str, help: str, **kwargs: Any) -> Decorator:
    return click.option(flag, metavar=metavar, multiple=True, help=f"{help} Repeatable.", **kwargs)


columns = _combine_options(
    click.option("--weights", metavar="COLUMN", help="The weight of each row."),
    click.option("--groups", metavar="COLUMN", help="Rows that share a value share a fold."),
    make_repeatable("--drop", "COLUMN", "Exclude a column."),
    make_repeatable("--keep", "COLUMN", "Use a column although it is an index or looks like IDs."),
    make_repeatable("--text", "COLUMN", "Read a column as categories, verbatim."),
    make_repeatable("--number", "COLUMN", "Read digits as numbers, although they look like IDs."),
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True),
)

training = _combine_options(
    click.argument("data", type=DATA),
    click.option("-t", "--target", metavar="COLUMN", required=True, help="The column to predict."),
    click.option("--event", metavar="COLUMN", help="For survival: 0 where the target is censored."),
    click.option("--event-value", metavar="VALUE", help="The value of --event that is an event."),
    click.option(
        "--task",
        type=click.Choice(["regression", "classification"]),
        help="By default, classification for text or two values.",
    ),
    click.option("--method", type=click.Choice(METHODS), help="By default, srt."),
    click.option(
        "--learners",
        metavar="NAMES",
        help="Such as ridge,forest. Or thorough, which is slower and keeps training rows.",
    ),
    click.option(
        "--loss",
        metavar="NAME",
        help="Such as absolute_error or poisson. Regression default: squared_error.",
    ),
    click.option(
        "--quantile",
        metavar="LEVEL",
        type=click.FloatRange(0.001, 0.999),
        help="Predict this quantile, such as 0.9.",
    ),
    click.option("--metalearner", metavar="NAME", help="Such as convex, nnls, auc or best."),
    make_repeatable("--set", "NAME=VALUE", "A parameter, such as cv=10.", callback=_parse_params),
    click.option("--time", metavar="COLUMN", help="Validate forward in time, for forecasts."),
    columns,
    click.option(
        "--cache",
        metavar="DIRECTORY",
        type=click.Path(file_okay=False, writable=True, resolve_path=True, path_type=Path),
        help="Cache completed fits, so that a rerun resumes. The cache holds training data.",
    ),
)

reading = _combine_options(
    make_repeatable("--missing", "CODE", "An additional marker of a missing value."),
    click.option("--separator", metavar="CHAR", callback=_parse_separator, help="Or tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Resolves 1,234."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Resolves 01/02/2024."),
    click.option("--first-year", metavar="YEAR", type=int, help="Resolves 01/31/45."),
    click.option("--header", metavar="LINE", type=click.IntRange(0), help="0 if there is none."),
    click.option("--encoding", metavar="NAME", help="A non-Unicode codec, such as cp1250."),
    click.option("--sheet", metavar="NAME", help="By default, the longest visible one."),
)

loading = _combine_options(
    click.argument("model", type=INPUT),
    make_repeatable("--trusted", "TYPE", "A custom class that the model file may contain."),
    click.option(
        "--check-versions/--no-check-versions",
        default=True,
        help="Verify other libraries' estimators if their version has changed.",
    ),
)

threads = click.option("--threads", type=click.IntRange(1), help="By default, one for each core.")

cluster = _combine_options(
    click.option("--workers", type=click.IntRange(1), help="Start a Dask cluster on this machine."),
    click.option("--scheduler", metavar="ADDRESS", help="Join a running Dask cluster."),
)

printing = _combine_options(
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    click.option(
        "-q",
        "--quiet",
        is_flag=True,
        expose_value=False,
        callback=lambda ctx, param, quiet: route_messages(ctx, quiet),
        help="No messages but warnings and errors.",
    ),
)
