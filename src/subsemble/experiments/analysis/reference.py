"""The committed copy of an experiment's results: update it, or check a run against it."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

_PATTERNS = ("*.csv", "*.md", "*.tex", "provenance.json", "figures/*.png", "figures/*.pdf")


def update_reference(results: Path) -> None:
    reference = _get_reference_directory(results)
    with TemporaryDirectory(dir=results) as directory:
        copy = Path(directory, "copy")
        for path in (path for pattern in _PATTERNS for path in results.glob(pattern)):
            target = copy / path.relative_to(results)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        reference.parent.mkdir(exist_ok=True)
        if reference.exists():
            reference.rename(Path(directory, "old"))
        copy.rename(reference)


def check_reference(results: Path) -> None:
    """Compare every table, not only the trials, to detect changes in the tables' code too."""
    reference = _get_reference_directory(results)
    if not (reference / "trials.csv").exists():
        raise FileNotFoundError(f"no reference in {reference}; `update_reference` writes it")
    problems = [
        f"{path.name}: {problem}"
        for path in sorted(reference.glob("*.csv"))
        if not path.stem.endswith("seconds")
        for problem in _compare_tables(results / path.name, path)
    ]
    if problems:
        raise ValueError("\n  ".join([f"{results} differs from {reference}", *problems]))
    print(f"{results} agrees with {reference}", flush=True)


def _compare_tables(actual_path: Path, expected_path: Path) -> Iterator[str]:
    """Yield the differences, ignoring timings and columns that only the actual table has."""
    actual, expected = pd.read_csv(actual_path), pd.read_csv(expected_path)
    expected = expected.drop(columns=expected.filter(regex="seconds|^time_").columns)
    if len(actual) != len(expected) or not set(expected) <= set(actual):
        yield f"different rows or columns: {actual.shape} against {expected.shape}"
        return
    for name in expected:
        new, old = actual[name], expected[name]
        same = (new == old) | (new.isna() & old.isna())
        if new.dtype.kind == old.dtype.kind == "f":
            same |= (new - old).abs() <= 1e-6 * old.abs()
        if not same.all():
            row = same.idxmin()
            yield f"{name} in {(~same).sum()} row(s), first {new[row]} against {old[row]}"


def _get_reference_directory(results: Path) -> Path:
    return results.parent / "reference" / results.name
