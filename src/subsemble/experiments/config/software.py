"""The code and the packages that a job's results depend on, so that a change reruns the job."""

import ast
import platform
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from subsemble.evaluation.definitions import is_loss
from subsemble.experiments import PACKAGE

# An estimator's fit runs none of these. The rules list what else they need as inputs.
_OUTSIDE_FITS = {
    *("cli", "cluster", "evaluation", "experiments", "files", "pipeline", "plots", "saving")
}
_INSTALLED = {"site-packages", "dist-packages"}
_PEERS = {"autogluon", "average_mixture", "sklearn_stacking"}  # These are in experiments/run.
_LIST_PACKAGES = (
    "from importlib.metadata import distributions;"
    "print(sorted(d.name + '==' + d.version for d in distributions()))"
)

_get_distributions_by_module = cache(metadata.packages_distributions)


def list_library_files() -> list[Path]:
    paths = sorted(PACKAGE.rglob("*.py"))
    return [path for path in paths if path.relative_to(PACKAGE).parts[0] not in _OUTSIDE_FITS]


def compute_fingerprint(settings: Any) -> dict[str, str]:
    """Return the version, or a digest of the source, of all the code that `settings` needs."""
    names = frozenset({"pandas", "sklearn", *list_named_modules(settings)})
    versions = {"python": platform.python_version()} | _resolve_versions(names)
    if isinstance(settings, dict) and (python := settings.get("method", {}).get("python")):
        versions[python] = _hash_environment(python)
    return dict(sorted(versions.items()))


def list_named_modules(value: Any) -> frozenset[str]:
    """Return the import paths in a part of the config, and the packages that its keys imply."""
    names: set[str] = set()
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            names |= list_named_modules(item)
        elif key in ("estimator", "function", "metric", "kind") and "." in str(item):
            names.add(item)
        elif (
            key == "event"
            or (key == "estimator" and item not in _PEERS)
            or (key == "metric" and is_loss(item))
        ):
            names.add("subsemble")
        elif key == "signal":
            names.add("numexpr")
    return frozenset(names)


@cache
def _resolve_versions(names: frozenset[str]) -> dict[str, str]:
    """Follow the imports. A user's code is tracked by file, and other code by package."""
    versions: dict[str, str] = {}
    pending, seen = set(names), set[str]()
    while pending := pending - seen:
        seen.add(name := pending.pop())
        if (package := name.partition(".")[0]) in sys.stdlib_module_names:
            continue
        if package == "subsemble":
            versions[package], imported = _scan_library()
            pending |= imported
        elif modules := _find_user_modules(name):
            for module, path in modules.items():
                versions[module], imported = _scan_module(module, path)
                pending |= imported
        else:
            for distribution in _get_distributions_by_module().get(package, []):
                _add_versions(distribution, versions)
    return versions


@cache
def _scan_library() -> tuple[str, set[str]]:
    """As `_scan_module`. Parsing every file would take a second, so a pattern finds the imports."""
    source = "".join(path.read_text(encoding="utf-8") for path in list_library_files())
    names = re.findall(r"^ *(?:import|from(?= [\w.]+ import )) (\w+)", source, re.MULTILINE)
    return _hash_bytes(source.encode()), set(names)


def _find_user_modules(name: str) -> dict[str, Path]:
    """Return the files that importing a dotted name executes; none for an installed package."""
    package, *parts = name.split(".")
    if (spec := None if package == "__main__" else find_spec(package)) is None:
        return {}
    modules = {}
    for root in map(Path, spec.submodule_search_locations or [str(spec.origin)]):
        for depth in range(len(parts) + 1) if _INSTALLED.isdisjoint(root.parts) else ():
            stem = root.joinpath(*parts[:depth])
            for path in (stem.with_suffix(".py"), stem / "__init__.py"):
                if path.is_file():
                    modules[".".join([package, *parts[:depth]])] = path
    return modules


@cache
def _scan_module(module: str, path: Path) -> tuple[str, set[str]]:
    """Return the digest of a file, and the dotted names that it imports."""
    source, names = path.read_bytes(), set()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    with suppress(SyntaxError, ImportError):  # The job reports it when it imports the file.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                names |= {f"{parent}.{alias.name}" for alias in node.names}
    return _hash_bytes(source), names


def _hash_bytes(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def _add_versions(name: str, versions: dict[str, str]) -> None:
    """Add a distribution, and its required dependencies."""
    if name in versions:
        return
    with suppress(metadata.PackageNotFoundError):
        distribution = metadata.distribution(name)
        versions[name] = distribution.version
        for requirement in map(Requirement, distribution.requires or []):
            if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
                _add_versions(requirement.name, versions)


@cache
def _hash_environment(python: str) -> str:
    """Hash all installed packages, because the environment exists only for that peer."""
    return _hash_bytes(subprocess.check_output([python, "-I", "-c", _LIST_PACKAGES]))
