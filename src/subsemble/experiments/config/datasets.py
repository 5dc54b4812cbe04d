"""A data set of the config: its defaults, its source, and its expansion into several."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from subsemble.experiments.config.errors import ConfigError

Spec = dict[str, Any]

SNAPSHOTS = {"yacht": "yacht_hydrodynamics.data", "diamond": "4Cdata.txt"}
ROLES = ("groups", "weights", "time", "test", "event")

_SIMULATION_DEFAULTS = {"task": "regression", "n_train": 1000, "n_test": 1000}
_FORMULA_DEFAULTS = {"inputs": "normal", "input_variance": 1, "noise": 1}
_TABLE_DEFAULTS = {"target": -1, "folds": 10, "max_train": None, "max_test": None}
_SOURCE_KEYS = (
    *("builtin", "publisher", "digest", "file", "url", "rdataset", "openml", "openml_task"),
    *("target", "keep", "split_copies", "event_value", *ROLES),
)
_READER_KEYS = (
    *("drop", "missing", "text", "number", "separator", "decimal"),
    *("date_order", "first_year", "header", "encoding", "sheet"),
)


def is_simulation(spec: Spec) -> bool:
    return "signal" in spec or "function" in spec


def has_predefined_split(spec: Spec) -> bool:
    return "test" in spec or "openml_task" in spec


def has_curve(spec: Spec) -> bool:
    """Return whether its signal can be plotted against x1."""
    return "signal" in spec and "variables" not in spec and spec["task"] == "regression"


def add_defaults(spec: Spec) -> Spec:
    if "signal" in spec:
        n_inputs = 0 if "variables" in spec else 2
        return _SIMULATION_DEFAULTS | {"n_inputs": n_inputs} | _FORMULA_DEFAULTS | spec
    return (_SIMULATION_DEFAULTS if "function" in spec else _TABLE_DEFAULTS) | spec


def expand_dataset(name: str, spec: Spec) -> Iterable[tuple[str, Spec]]:
    """Return the data sets of an entry: a directory's files, several OpenML IDs, or itself."""
    if "folder" in spec:
        return _expand_directory(name, spec)
    for key in ("openml", "openml_task"):
        if isinstance(spec.get(key), dict):
            return [(member, spec | {key: number}) for member, number in spec[key].items()]
    return [(name, spec)]


def get_source(spec: Spec) -> Spec:
    """Return the keys that its prepared table depends on."""
    source = {key: value for key, value in spec.items() if key in _SOURCE_KEYS}
    return source | {"options": {key: value for key, value in spec.items() if key in _READER_KEYS}}


def _expand_directory(name: str, spec: Spec) -> Iterator[tuple[str, Spec]]:
    directory, patterns = Path(spec["folder"]), spec.get("files", ["*.[cC][sS][vV]*"])
    shared = {key: value for key, value in spec.items() if key not in ("folder", "files")}
    paths = set()
    for pattern in patterns:
        found = {path for path in directory.glob(pattern) if not path.name.startswith(".")}
        if not found:
            description = f"file {pattern}" if "files" in spec else "CSV file"
            raise ConfigError(f"datasets.{name}.folder", f"no {description} in {directory}")
        paths |= found
    for path in sorted(paths):
        end = path.name.lower().rfind(".csv")
        yield path.name[:end] if end > 0 else path.stem, shared | {"file": str(path)}
