"""Validate the arguments of `fit`: a table in memory, or one partition of a Dask DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import type_of_target

from subsemble.data.columns import Column
from subsemble.data.sample import Features, Sample
from subsemble.data.tables import Table, concatenate, take_rows
from subsemble.losses import Loss

if TYPE_CHECKING:
    from subsemble.preprocessing.encoding import Encoder

MAX_CLASSES = 1000


@dataclass
class Inputs:
    """The arguments of `fit`, aligned by position."""

    table: Table
    y: np.ndarray
    weight: np.ndarray | None
    groups: np.ndarray | None
    subsets: np.ndarray | None
    time: np.ndarray | None = None  # as numbers

    @classmethod
    def from_arguments(
        cls,
        table: Table,
        has_classes: bool,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        subsets: Any = None,
        time: Any = None,
    ) -> Self:
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        time, n_rows = _read_time(time), len(table)
        named = {"sample_weight": sample_weight, "groups": groups, "subsets": subsets, "time": time}
        weight, groups, subsets, time = (_check_vector(*pair, n_rows) for pair in named.items())
        weight = None if weight is None else _read_numbers("sample_weight", weight)
        if weight is not None and (weight < 0).any():
            raise ValueError(f"sample_weight must not be negative, but contains {weight.min():g}.")
        y = _check_vector("y", column_or_1d(_as_array(y), warn=True), n_rows)
        y = _read_labels(y) if has_classes else _read_numbers("y", y)
        return cls(table, y, weight, groups, subsets, time)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def nonzero_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.weight is None else np.flatnonzero(self.weight)

    def drop_zero_weights(self) -> Self:
        """So that no result can depend on a row of weight 0."""
        return self.take(self.nonzero_rows)

    def take(self, rows: np.ndarray) -> Self:
        """`rows` must be sorted. If it has one index per row, it must be the identity."""
        if len(rows) == len(self):
            return self
        taken: Any = {name: take_rows(a, rows) for name, a in vars(self).items() if a is not None}
        return replace(self, **taken)

    def to_sample(self, encoder: Encoder, loss: Loss, ids: np.ndarray) -> Sample:
        groups = None if self.groups is None else pd.factorize(self.groups)[0]
        features = Features.from_table(encoder, self.table)
        return Sample(features, loss.encode(self.y), loss, ids, self.weight, groups)


def check_not_empty(n_rows: int) -> None:
    if not n_rows:
        raise ValueError("X has no rows to fit, or every sample_weight is zero.")


def check_classes(classes: np.ndarray, labels: np.ndarray) -> None:
    """`labels` are those of the rows with a positive weight."""
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    if (labels == labels[0]).all():
        raise ValueError(f"y has one class, {labels[:1].tolist()[0]!r}; it needs at least 2.")


def get_class_order(y: Any, classes: np.ndarray) -> np.ndarray:
    """Indices into `classes`, in the order of an ordered categorical y, or else sorted."""
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return np.argsort(dtype.categories.get_indexer(classes), kind="stable")
    return np.arange(len(classes))


def check_subset_count(n_subsets: int, n_rows: int) -> None:
    if 2 * n_subsets > n_rows:
        raise ValueError(
            f"n_subsets={n_subsets} needs at least {2 * n_subsets} rows, two for each subset, "
            f"but X has {n_rows}. Lower n_subsets."
        )


def _check_vector(name: str, values: Any, n_rows: int) -> Any:
    """An array with one value per row and none missing. None is returned unchanged."""
    if values is None:
        return None
    values = _as_array(values)
    if values.shape != (n_rows,):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: "
            f"X has {n_rows} rows, and {name} has the shape {values.shape}."
        )
    if (missing := pd.isna(values)).any():
        raise ValueError(
            f"Input {name} contains NaN or a missing value in {missing.sum()} of {n_rows} rows, "
            f"first at position {missing.argmax()}. Remove those rows."
        )
    return values


def _as_array(values: Any) -> np.ndarray:
    # As objects, or a NaN in a list of text would become the text "nan".
    is_text_list = isinstance(values, list) and any(isinstance(value, str) for value in values)
    return np.asarray(values, object if is_text_list else None)


def _read_time(time: Any) -> np.ndarray | None:
    if time is None:
        return None
    if np.ndim(time) != 1:
        raise ValueError(f"time must hold a date or a number for each row, not {time!r:.60}.")
    series = pd.Series(time)
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        series = series.cat.codes.where(series.notna())
    column = Column.infer("time", series)
    if column.kind in ("category", "text") and series.notna().any():
        example = series.dropna().iloc[0]
        raise ValueError(f"time must hold dates or numbers, not categories such as {example!r}.")
    return column.encode(series)


def _read_numbers(name: str, values: np.ndarray) -> np.ndarray:
    try:
        if values.dtype.kind in "mM":
            raise TypeError(f"its dtype is {values.dtype}")
        numbers = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        raise ValueError(f"Input {name} contains infinity or NaN.")
    return numbers


def _read_labels(y: np.ndarray) -> np.ndarray:
    if y.dtype == object:
        y = pd.Series(y, dtype=object).infer_objects().to_numpy()
    if y.dtype.kind == "f":
        _read_numbers("y", y)
    if (target_type := type_of_target(y, input_name="y")) not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: {target_type}. A classifier needs classes in y.")
    return y
