"""Verify a model that holds other packages' estimators after those packages were upgraded.

The file stores a probe: synthetic input rows, and the model's predictions for them.
"""

import warnings
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from subsemble.data.columns import Column
from subsemble.preprocessing.encoding import Encoder
from subsemble.report import ModelFileError, Option, VersionWarning, warn_caller

PROBE_ROW_COUNT = 16
TOLERANCE = 1e-4  # of the predictions' range: single precision differs between processors

type Probe = dict[str, Any]


def get_package_version(package: str) -> str:
    return str(getattr(import_module(package), "__version__", ""))


def describe_version_changes(saved_versions: dict[str, str]) -> str:
    """List the packages whose installed version differs from the saved one; "" if none does."""
    return "; ".join(
        f"{package} {saved} (installed: {installed})"
        for package, saved in saved_versions.items()
        if (installed := get_package_version(package)) != saved
    )


def make_probe(model: Any) -> Probe | None:
    """Return None if the model rejects the synthetic rows, as a Pipeline that parses text may."""
    try:
        columns = _generate_columns(model, np.random.default_rng(0))
        return {"columns": columns, "predictions": _predict_columns(model, columns).tolist()}
    except Exception:  # Another package's estimator may raise any type.
        return None


def verify_probe(model: Any, probe: Probe | None, version_changes: str) -> None:
    if probe is None:
        warn_caller(
            f"The model was saved with {version_changes}. The file has no probe rows to verify "
            "that its predictions are unchanged: check them on your own data.",
            VersionWarning,
        )
        return
    expected = np.array(probe["predictions"])
    try:
        actual = _predict_columns(model, probe["columns"])
        if np.allclose(actual, expected, rtol=1e-6, atol=TOLERANCE * np.ptp(expected)):
            return
        problem = f"its predictions now differ by up to {np.abs(actual - expected).max():.3g}"
    except Exception as error:
        problem = f"predict now raises {error!r}"
    raise ModelFileError(
        t"it was saved with {version_changes}, and {problem}. Install the saved version, "
        t"fit again, or pass {Option('check_versions', is_disabled=True)}."
    )


def _generate_columns(model: Any, rng: np.random.Generator) -> list[tuple[Any, str, list]]:
    """Return the label, dtype and values of each column. Cells are sampled independently."""
    encoder = getattr(model, "encoder_", None)
    if not isinstance(encoder, Encoder):  # such as a Pipeline or a grid search
        labels = getattr(model, "feature_names_in_", [None] * model.n_features_in_)
        return [(label, "float64", rng.random(PROBE_ROW_COUNT).tolist()) for label in labels]
    labels = encoder.labels or [None] * len(encoder.columns)
    ranges = encoder.ranges
    lows, highs = (ranges.low, ranges.high) if ranges else (encoder.medians, encoder.medians + 1)
    return [
        (label, *_generate_values(column, low, high, rng))
        for label, column, low, high in zip(labels, encoder.columns, lows, highs, strict=False)
    ]


def _generate_values(
    column: Column, low: float, high: float, rng: np.random.Generator
) -> tuple[str, list]:
    if column.kind == "text":
        return "str", ["a probe of the text"] * PROBE_ROW_COUNT
    if column.kind == "category":
        categories: list[Any] = [*column.categories] or [None]
        dtype = "bool" if all(isinstance(value, bool) for value in categories) else "category"
        return dtype, [categories[i] for i in rng.integers(len(categories), size=PROBE_ROW_COUNT)]
    values = low + (high - low) * rng.random(PROBE_ROW_COUNT)
    if column.kind != "number":
        dtype = "datetime64[s]" if column.kind == "date" else "timedelta64[s]"
        return dtype, values.astype(int).tolist()
    # An estimator may one-hot encode integers, and reject any other value.
    return "float64", (values.round() if low % 1 == high % 1 == 0 else values).tolist()


def _predict_columns(model: Any, columns: list[tuple[Any, str, list]]) -> np.ndarray:
    table = pd.concat([pd.Series(values, dtype=dtype) for _, dtype, values in columns], axis=1)
    labels = [label for label, _, _ in columns]
    X = table.to_numpy() if None in labels else table.set_axis(labels, axis=1)
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(getattr(model, "predict_proba", model.predict)(X), float)
