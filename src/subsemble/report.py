"""Warnings, errors, and the report that collects a fit's warnings from its threads and workers."""

import copyreg
import os
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from string.templatelib import Interpolation, Template, convert
from typing import Any, Self

_PACKAGE_DIRECTORY = str(Path(__file__).parent)


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that is attributed to the first stack frame outside this package."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE_DIRECTORY + os.sep,))


class LearnerFailedWarning(UserWarning):
    """A learner raised an error or predicted NaN, and the ensemble was built without it."""


class OutlierWarning(UserWarning):
    """Some targets look like a sentinel for a missing value, or `clip_outliers` clipped them."""


class OverlapWarning(UserWarning):
    """Many propensities are near 0 or 1, so a treatment effect rests on few comparable rows."""


class TimeLimitWarning(UserWarning):
    """`time_limit` ended a fit before all of its work was done."""


class UnusualInputWarning(UserWarning):
    """At `predict`, a column is entirely missing or far outside its training range."""


class VersionWarning(UserWarning):
    """A model was saved with other package versions, and its predictions cannot be verified."""


@dataclass(frozen=True)
class Option:
    """A parameter that a message refers to. The command line renders it as a flag."""

    name: str
    is_disabled: bool = False  # the message means `name=False`

    def __str__(self) -> str:
        return f"`{self.name}=False`" if self.is_disabled else f"`{self.name}`"


class Message:
    """Text whose `parts` are strings and `Option`s, built from strings, templates and messages.

    Other interpolated values are formatted at once, so a message holds no data and can be pickled.
    """

    def __init__(self, *parts: object) -> None:
        self.parts: list[str | Option] = []
        for part in parts:
            match part:
                case Template():
                    self.parts += Message(*part).parts
                case (Message() as inner) | Interpolation(Message() as inner, conversion=None):
                    self.parts += inner.parts
                case Interpolation(Option() as option):
                    self.parts.append(option)
                case Interpolation(value, _, conversion, format_spec):
                    self.parts.append(format(convert(value, conversion), format_spec))
                case _:
                    self.parts.append(str(part))

    def render(self, format_option: Callable[[Option], str]) -> str:
        return "".join(p if isinstance(p, str) else format_option(p) for p in self.parts)

    def __str__(self) -> str:
        return self.render(str)


class StructuredError(Message, ValueError):
    """A `Message` that can be raised."""

    def __init__(self, *parts: object) -> None:
        super().__init__(*parts)
        self.args = (str(self),)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle without `__init__`, whose signature differs between subclasses."""
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class ModelFileError(StructuredError):
    """A model cannot be saved, or a file cannot be loaded as one."""


class LearnerError(Exception):
    """A learner's exception as text, since the original may not be picklable."""

    @classmethod
    def from_exception(cls, error: Exception) -> Self:
        wrapper = cls(repr(error))
        wrapper.add_note("".join(traceback.format_exception(error)))
        return wrapper


@dataclass
class Report:
    failures: list[tuple[str, str, Exception]] = field(default_factory=list)  # learner, subset
    unfinished: list[str] = field(default_factory=list)  # work that `time_limit` cancelled
    n_clipped: int = 0
    sentinel_targets: list[float] = field(default_factory=list)

    def merge[T](self, result: T, report: Self) -> T:
        """Add the report of a task, and return the task's result."""
        self.failures += report.failures
        self.unfinished += report.unfinished
        self.n_clipped += report.n_clipped
        return result

    def warn(self) -> None:
        """Issue the warnings: one per failed learner, however many subsets it failed in."""
        for name in dict.fromkeys(name for name, _, _ in self.failures):
            (_, subset, error), *more = (each for each in self.failures if each[0] == name)
            others = f" and {len(more)} more" if more else ""
            message = f"Learner {name!r} failed, and is excluded from {subset}{others}: {error}"
            warn_caller(message, LearnerFailedWarning)
        if self.unfinished:
            message = f"time_limit skipped {', '.join(dict.fromkeys(self.unfinished))}."
            warn_caller(message, TimeLimitWarning)
        if self.n_clipped:
            message = (
                f"Clipped {self.n_clipped:,} of the targets, which lie far outside the range of "
                "the rest. Set clip_outliers=False to fit them unchanged."
            )
            warn_caller(message, OutlierWarning)
        for value in self.sentinel_targets:
            message = (
                f"The target {value:.15g} repeats, far from all others, and is fitted unchanged. "
                "If it is a sentinel for a missing value, drop those rows."
            )
            warn_caller(message, OutlierWarning)

    def make_failure_error(self, subset_name: str) -> Exception:
        """Make the error for a subset in which every learner failed."""
        errors = {name: error for name, _, error in self.failures}
        causes = "; ".join(f"{name}: {error}" for name, error in errors.items())
        result = ValueError(f"Every learner failed in {subset_name}. {causes}")
        result.__cause__ = next(iter(errors.values()), None)
        return result
