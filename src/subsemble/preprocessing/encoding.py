"""Unsupervised encoding of a table as floats: ordinal codes, one-hot and Fourier features."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from subsemble.data.columns import (
    Category,
    Column,
    count_categories,
    select_frequent_categories,
    to_plain_category,
)
from subsemble.data.tables import Table, take_rows
from subsemble.preprocessing.date_cycles import DAY, PERIODS, Cycle
from subsemble.preprocessing.drift import Ranges
from subsemble.preprocessing.ngrams import NgramEncoder
from subsemble.preprocessing.rounding import Rounding
from subsemble.runtime.caching import Caching
from subsemble.runtime.tags import saved_as
from subsemble.trees.bins import MAX_CATEGORIES

HARMONICS = (1, 2, 3)  # of each cycle's Fourier features


class _DenseLayout(NamedTuple):
    """For each block of the dense matrix, the source in `values` of each of its columns."""

    numeric: np.ndarray
    missing: np.ndarray  # missing indicators
    one_hot: np.ndarray
    fourier: np.ndarray
    categories: np.ndarray  # of the one-hot columns
    frequencies: np.ndarray  # of the Fourier features
    phases: np.ndarray


@saved_as("Encoder")
@dataclass(frozen=True)
class Encoder(Caching):
    """Encodes a table in two forms: `values` for trees, and `dense` for the other learners.

    `values` has the input columns, then the date cycles, then the components of free text but
    the first, which replaces its column. A transformer may append more.
    """

    columns: list[Column]  # the input columns
    labels: list[Category] | None  # of a DataFrame's columns
    keeps_table: bool  # whether an external estimator needs the original table
    medians: np.ndarray = field(default_factory=lambda: np.empty(0))
    has_missing: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    cycles: list[Cycle] = field(default_factory=list)
    roundings: dict[int, Rounding] = field(default_factory=dict)  # by column
    ranges: Ranges | None = None
    n_one_hot_large: int = 12  # one-hot columns of a feature with over MAX_CATEGORIES categories
    n_added: int = 0
    texts: tuple[NgramEncoder, ...] = ()

    @classmethod
    def fit(cls, table: Table, sampled_rows: np.ndarray, keeps_table: bool = False) -> Self:
        """Infer types and categories from all rows, and the statistics from `sampled_rows`."""
        labels = list(map(to_plain_category, pd.DataFrame(table, copy=False).columns))
        names = [label if isinstance(label, str) else f"x{label}" for label in labels]
        missing = np.array(pd.isna(table))
        if _is_numeric(table) and not missing.all(axis=0).any():
            columns = [Column(name, "number", []) for name in names]
        else:
            columns = [Column.infer(name, series) for name, series in _zip_series(names, table)]
        encoder = cls(columns, None if isinstance(table, np.ndarray) else labels, keeps_table)

        values = encoder._encode_inputs(table := take_rows(table, sampled_rows))
        kinds = np.array([column.kind for column in columns])
        texts = (
            NgramEncoder.fit(j, _get_series(table, j))
            for j in np.flatnonzero(kinds == "text").tolist()
        )
        encoder = replace(encoder, texts=tuple(texts))
        for j in np.flatnonzero(kinds == "number").tolist():
            if rounding := Rounding.detect(values[:, j]):
                encoder.roundings[j] = rounding
        for j in np.flatnonzero(kinds == "date").tolist():
            encoder.cycles.extend(Cycle.detect(j, values[:, j]))
        is_empty = np.isnan(values := encoder._derive_columns(values, table)[0]).all(axis=0)
        medians = _compute_medians(np.where(encoder.categorical | is_empty, 0.0, values))
        has_missing = np.isnan(values).any(axis=0)
        has_missing[: len(columns)] |= missing.any(axis=0)
        ranges = Ranges.fit(values[:, : len(columns)])
        return replace(encoder, medians=medians, has_missing=has_missing, ranges=ranges)

    def recount_categories(self, table: Table) -> Self:
        """Return a copy that keeps the categories and n-grams that are frequent in `table`."""
        pairs = enumerate(_zip_series(self.columns, table))
        counts = {j: count_categories(c.name, series) for j, (c, series) in pairs if c.categories}
        texts = tuple(text.recount(_get_series(table, text.source)) for text in self.texts)
        return replace(self.with_category_counts(counts), texts=texts)

    def with_category_counts(self, counts: dict[int, Counter[Category]]) -> Self:
        columns = list(self.columns)
        for j, column in enumerate(columns):
            if column.kind == "category":
                categories = select_frequent_categories(counts.get(j, Counter()))
                columns[j] = replace(column, categories=categories)
        return replace(self, columns=columns)

    @property
    def has_names(self) -> bool:
        return self.labels is not None and all(isinstance(label, str) for label in self.labels)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def encoded_columns(self) -> list[Column]:
        """The columns of `values`."""
        cycles = [cycle.make_column(self.columns[cycle.source]) for cycle in self.cycles]
        columns, components = list(self.columns), []
        for text in self.texts:
            names = (
                f"component {k + 1} of {columns[text.source].name}"
                for k in range(text.components.shape[1])
            )
            first, *others = [Column(name, "number", []) for name in names]
            columns[text.source] = first
            components += others
        return columns + cycles + components + [Column("", "number", [])] * self.n_added

    def get_value_sources(self) -> list[int]:
        """Return the input column that each column of `values` derives from."""
        texts = [text.source for text in self.texts for _ in text.components.T[1:]]
        return [*range(len(self.columns)), *(cycle.source for cycle in self.cycles), *texts]

    def get_ngram_sources(self) -> np.ndarray:
        return np.concatenate([np.full(len(text.buckets), text.source) for text in self.texts])

    @property
    def categorical(self) -> np.ndarray:
        return self._categorical

    @cached_property
    def _categorical(self) -> np.ndarray:
        return np.array([column.kind == "category" for column in self.encoded_columns])

    def format_drift_warning(self, table: Table, values: np.ndarray) -> str | None:
        """Return a warning message if the new rows differ strongly from the training rows."""
        if self.ranges and (messages := self.ranges.describe_drift(table, values, self.columns)):
            return f"Column {'; column '.join(messages)}. Check its name, format and unit."
        return None

    def append_columns(self, n_columns: int) -> Self:
        """Return an encoder with `n_columns` more numeric columns, centred and never missing."""
        if n_columns not in self._extended_encoders:
            self._extended_encoders[n_columns] = replace(
                self,
                medians=np.pad(self.medians, (0, n_columns)),
                has_missing=np.pad(self.has_missing, (0, n_columns)),
                n_added=self.n_added + n_columns,
            )
        return self._extended_encoders[n_columns]

    @cached_property
    def _extended_encoders(self) -> dict[int, Self]:
        return {}

    def select_columns(self, table: Table, estimator_name: str) -> Table:
        """Select the training columns: by label if both tables have labels, else by position."""
        if self.labels is not None and isinstance(table, pd.DataFrame):
            if (labels := table.columns.tolist()) == self.labels:
                return table
            positions = {to_plain_category(label): j for j, label in enumerate(labels)}
            if missing := [label for label in self.labels if label not in positions]:
                raise ValueError(f"X lacks columns that {estimator_name} was fitted on: {missing}.")
            return table.iloc[:, [positions[label] for label in self.labels]]
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {table.shape[1]} features, but {estimator_name} is expecting "
                f"{len(self.columns)} features as input."
            )
        return pd.DataFrame(table, columns=self.names) if self.has_names else table

    def encode(self, table: Table) -> tuple[np.ndarray, csr_array | None]:
        """Return `values`, with NaN for missing values and unseen categories, and the n-grams."""
        return self._derive_columns(self._encode_inputs(table), table)

    def _encode_inputs(self, table: Table) -> np.ndarray:
        if _is_numeric(table) and all(column.kind == "number" for column in self.columns):
            values = np.array(table, dtype=float, order="C")
        else:
            pairs = _zip_series(self.columns, table)
            values = np.column_stack([column.encode(series) for column, series in pairs])
        if (infinite := np.isinf(values).any(axis=0)).any():
            name = self.names[infinite.argmax()]
            raise ValueError(f"Column {name!r} contains infinity; use NaN for a missing value.")
        return values

    def _derive_columns(
        self, values: np.ndarray, table: Table
    ) -> tuple[np.ndarray, csr_array | None]:
        for j, rounding in self.roundings.items():
            values[:, j] = rounding(values[:, j])
        derived, ngrams = [cycle.transform(values[:, cycle.source]) for cycle in self.cycles], []
        for text in self.texts:
            ngrams.append(text.transform(_get_series(table, text.source)))
            first, *others = (ngrams[-1] @ text.components).T
            values[:, text.source] += first
            derived += others
        values = np.column_stack([values, *derived]) if derived else values
        return values, hstack(ngrams, "csr") if ngrams else None

    def to_dense(self, values: np.ndarray) -> np.ndarray:
        """Return median-centred numeric (0 if missing), indicator, one-hot and Fourier columns."""
        layout, dense = self._layout, np.empty((len(values), self.n_dense))
        numeric, missing, one_hot, fourier = np.hsplit(dense, np.cumsum([*map(len, layout[:3])]))
        np.subtract(values.take(layout.numeric, axis=1), self.medians[layout.numeric], out=numeric)
        np.copyto(numeric, 0.0, where=np.isnan(numeric))
        missing[:] = np.isnan(values.take(layout.missing, axis=1))
        one_hot[:] = values.take(layout.one_hot, axis=1) == layout.categories
        if len(layout.fourier):
            angles = values.take(layout.fourier, axis=1) * layout.frequencies + layout.phases
            fourier[:] = np.nan_to_num(np.sin(angles)).round(9)
        return dense

    @property
    def n_dense(self) -> int:
        return sum(map(len, self._layout[:4]))

    def get_dense_sources(self) -> np.ndarray:
        """Return the index in `values` of the source of each column of `dense`."""
        return np.concatenate(self._layout[:4])

    @cached_property
    def _layout(self) -> _DenseLayout:
        columns, is_numeric = self.encoded_columns, ~self.categorical
        n_categories = np.array([len(column.categories) for column in columns])
        counts = np.where(n_categories > MAX_CATEGORIES, self.n_one_hot_large, n_categories)
        counts = np.maximum(counts, self.categorical)
        one_hot = np.repeat(np.arange(len(counts)), counts)
        categories = np.arange(len(one_hot)) - (np.cumsum(counts) - counts)[one_hot]

        periods = {j: DAY for j, column in enumerate(columns) if column.kind == "time"}
        for j, cycle in enumerate(self.cycles, start=len(self.columns)):
            if is_numeric[j]:
                periods[j] = PERIODS[cycle.length]
        fourier = [
            (j, 2 * np.pi * harmonic / period, phase)
            for j, period in periods.items()
            for harmonic in HARMONICS
            for phase in (0, np.pi / 2)
        ]
        sources, frequencies, phases = np.reshape(fourier, (-1, 3)).T
        numeric, missing = np.flatnonzero(is_numeric), np.flatnonzero(is_numeric & self.has_missing)
        blocks = numeric, missing, one_hot, sources.astype(int)
        return _DenseLayout(*blocks, categories, frequencies, phases)


def _zip_series[T](items: list[T], table: Table) -> Iterator[tuple[T, pd.Series]]:
    frame = pd.DataFrame(table, copy=False)
    return zip(items, (series for _, series in frame.items()), strict=True)


def _get_series(table: Table, index: int) -> pd.Series:
    return pd.DataFrame(table, copy=False).iloc[:, index]


def _compute_medians(values: np.ndarray) -> np.ndarray:
    return np.nanmedian(values, axis=0) if np.isnan(values).any() else np.median(values, axis=0)


def _is_numeric(table: Table) -> bool:
    dtypes = [table.dtype] if isinstance(table, np.ndarray) else set(table.dtypes)
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes)
