"""The tables and figures that a config can name.

To add one, put a module in `tables/` or `figures/` whose function has the decorator
``@TABLES.add("name")`` or ``@FIGURES.add("name")``. It takes the trials and a `View`, and
returns a `Table`, or yields a `Plot` for each file. A user's function is named by its import path.
"""

import pkgutil
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import pandas as pd

from subsemble.experiments.analysis.failures import describe_missing_trials, drop_failed_trials
from subsemble.experiments.analysis.grouping import select_trials
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.config.errors import format_unknown_name
from subsemble.experiments.config.view import View

type Family = Callable[[View], dict[str, Any]]
type Requirement = Callable[[View], str | None]


class RegistryEntry(NamedTuple):
    make: Callable[..., Any]
    requirement: Requirement


class Registry:
    def __init__(self, package: str) -> None:
        self._package = package
        self._entries: list[tuple[str | Family, RegistryEntry]] = []

    def add[Function: Callable[..., Any]](
        self, name: str | Family, requirement: Requirement = lambda view: None
    ) -> Callable[[Function], Function]:
        """Register a function under a name.

        Parameters
        ----------
        name : str or callable
            For a family, such as a table for each metric, a function of the view that maps
            each name to the value that the registered function gets as its first argument.
        requirement : callable, optional
            Returns what the experiment lacks for this output, or None.
        """

        def register(make: Function) -> Function:
            self._entries.append((name, RegistryEntry(make, requirement)))
            return make

        return register

    def find(self, kind: str, view: View) -> RegistryEntry:
        """`kind` is a registered name or an import path."""
        if "." in kind:
            return RegistryEntry(pkgutil.resolve_name(kind), lambda view: None)
        if kind not in (entries := self.resolve(view)):
            raise ValueError(format_unknown_name(kind, entries, "name"))
        return entries[kind]

    def build(self, spec: Spec, trials: pd.DataFrame, view: View) -> tuple[Any, str]:
        """Call the function of an entry of `tables` or `figures` on the trials that it selects.

        Return its result, and the caption's note on the failed trials.
        """
        selected = select_trials(trials, spec.get("select", {}))
        note, make = describe_missing_trials(selected, view), self.find(spec["kind"], view).make
        completed = drop_failed_trials(selected, view).copy()
        return make(completed, view, **spec.get("settings", {})), note

    def resolve(self, view: View) -> dict[str, RegistryEntry]:
        """Import the package's modules, and return the entries for `view`, by name."""
        package = import_module(self._package)
        for module in pkgutil.iter_modules(package.__path__, f"{self._package}."):
            import_module(module.name)
        outputs = {}
        for name, (make, requirement) in self._entries:
            if isinstance(name, str):
                outputs[name] = RegistryEntry(make, requirement)
            else:
                for member, argument in name(view).items():
                    outputs.setdefault(member, RegistryEntry(partial(make, argument), requirement))
        return outputs


def require_estimand(view: View) -> str | None:
    return None if view.has_estimand else "methods with a `function`, and an `estimand`"


def require_predictions(view: View) -> str | None:
    return "methods with an `estimator`" if view.has_estimand else None


TABLES = Registry("subsemble.experiments.tables")
FIGURES = Registry("subsemble.experiments.figures")
