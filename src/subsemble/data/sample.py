"""Encoded rows, in each representation that a learner needs. Each is computed on first use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import ceil
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from subsemble.data.folds import Folds
from subsemble.data.tables import Table, concatenate, take_rows
from subsemble.losses import Loss, SquaredError
from subsemble.runtime.tags import saved_as
from subsemble.trees.bins import MAX_BINS, Bins, make_bins
from subsemble.trees.kernel import Targets
from subsemble.trees.layout import Layout

if TYPE_CHECKING:
    from subsemble.preprocessing.encoding import Encoder

BATCH_ROWS = 16_384  # encoded or predicted at a time, which bounds the memory use


@saved_as("Features")
@dataclass(eq=False)
class Features:
    encoder: Encoder
    values: np.ndarray
    original: Table | None = None
    ngrams: csr_array | None = None  # of all free-text columns

    @classmethod
    def from_table(cls, encoder: Encoder, table: Table) -> Self:
        values, ngrams = encoder.encode(table)
        return cls(encoder, values, table if encoder.keeps_table else None, ngrams)

    def __getstate__(self) -> dict[str, Any]:
        """The cached representations are larger, and fast to recompute."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        """`rows` must be distinct and sorted."""
        return self if len(rows) == len(self) else self.gather(rows)

    def gather(self, rows: np.ndarray) -> Self:
        """Return a copy of `rows`, which may repeat and have any order."""
        original = None if self.original is None else take_rows(self.original, rows)
        ngrams = None if self.ngrams is None else self.ngrams[rows]
        return type(self)(self.encoder, self.values.take(rows, axis=0), original, ngrams)

    def map_batches(self, function: Callable[[Self], np.ndarray]) -> np.ndarray:
        """Apply a row-wise `function` in batches, to bound its memory use."""
        if len(self) <= BATCH_ROWS:
            return function(self)
        batches = np.array_split(np.arange(len(self)), ceil(len(self) / BATCH_ROWS))
        return np.vstack([function(self.take(rows)) for rows in batches])

    def append_columns(self, columns: np.ndarray) -> Self:
        """With derived numeric features appended."""
        encoder = self.encoder.append_columns(columns.shape[1])
        return type(self)(encoder, np.hstack([self.values, columns]))

    @cached_property
    def dense(self) -> np.ndarray:
        return self.encoder.to_dense(self.values)

    @cached_property
    def needs_masks(self) -> bool:
        """Whether a tree needs more than thresholds to route these rows."""
        return bool(self.encoder.categorical.any() or np.isnan(self.values).any())

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Representations that several models reuse, under keys that the callers choose."""
        return {}

    def get_bins(self, max_bins: int = MAX_BINS) -> Bins:
        max_bins = min(max_bins, len(self) + 1)
        if max_bins not in self.cache:
            self.cache[max_bins] = make_bins(self.values, self.encoder.categorical, max_bins)
        return self.cache[max_bins]


@saved_as("Sample")
@dataclass(eq=False)
class Sample:
    """Encoded training rows in one process. All have a positive weight."""

    features: Features
    y: np.ndarray
    loss: Loss
    ids: np.ndarray  # an integer per row, which identifies it across samples
    user_weight: np.ndarray | None = None
    groups: np.ndarray | None = None
    multiplicity: np.ndarray | None = (
        None  # the number of duplicates that were merged into each row
    )
    folds: Folds | None = None  # None until the random folds are assigned within a subset

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        """`rows` must be distinct and sorted."""
        if len(rows) == len(self):
            return self
        names = "y", "ids", "user_weight", "groups", "multiplicity"
        arrays = {name: a[rows] for name in names if (a := getattr(self, name)) is not None}
        folds = None if self.folds is None else self.folds.take(rows)
        return replace(self, features=self.features.take(rows), folds=folds, **arrays)

    def subsample(self, rows: np.ndarray, n_rows: int) -> Self:
        """`rows`, or about `n_rows` of them if there are more."""
        return self.take(rows[select_fraction(np.arange(len(rows)), n_rows / len(rows))])

    @classmethod
    def join(cls, samples: Sequence[Self]) -> Self:
        """Concatenate the rows, without folds. Multiplicities become weights."""

        def join_field(name: str) -> Any:
            return concatenate(list(map(attrgetter(name), samples)))

        is_weighted = any(s.user_weight is not None or s.multiplicity is not None for s in samples)
        weight = join_field("_total_row_weight") if is_weighted else None
        values, original = join_field("features.values"), join_field("features.original")
        features, loss = (
            replace(samples[0].features, values=values, original=original),
            samples[0].loss,
        )
        if features.ngrams is not None:
            features.ngrams = vstack([sample.features.ngrams for sample in samples], "csr")
        return cls(features, join_field("y"), loss, join_field("ids"), weight, join_field("groups"))

    def with_target(self, y: np.ndarray) -> Self:
        """The same rows, with a new numeric target under squared error."""
        return replace(self, y=y, loss=SquaredError())

    def merge_rows(self, positions: np.ndarray) -> Self:
        """Merge the rows with equal `positions`, and record their count as `multiplicity`."""
        _, first_rows, counts = np.unique(positions, return_index=True, return_counts=True)
        if len(first_rows) == len(self):
            return self
        weight = self.user_weight
        weight = None if weight is None else np.bincount(positions, weight) / counts
        return replace(self.take(first_rows), user_weight=weight, multiplicity=counts)

    @property
    def inputs(self) -> np.ndarray:
        """The encoded input columns, without derived features."""
        return self.features.values[:, : len(self.features.encoder.columns)]

    @property
    def assigned_folds(self) -> Folds:
        assert self.folds is not None
        return self.folds

    @property
    def n_user_rows(self) -> int:
        """The row count before duplicates were merged."""
        return len(self) if self.multiplicity is None else int(self.multiplicity.sum())

    @cached_property
    def _total_row_weight(self) -> np.ndarray:
        weight = np.ones(len(self)) if self.user_weight is None else self.user_weight
        return weight if self.multiplicity is None else weight * self.multiplicity

    @cached_property
    def total_weight(self) -> float:
        """In the units of `sample_weight`, and so comparable between samples."""
        return float(self._total_row_weight.sum())

    @property
    def mean_weight(self) -> float:
        return self.total_weight / max(len(self), 1)

    @cached_property
    def weight(self) -> np.ndarray:
        """Scaled to a mean of 1, so that no built-in learner depends on the weights' units."""
        return self._total_row_weight / self.mean_weight

    @cached_property
    def targets(self) -> np.ndarray:
        """`y` in the shape of a prediction: one-hot for classes."""
        return self.loss.make_targets(self.y)

    @property
    def strata(self) -> np.ndarray:
        return self.loss.get_strata(self.y)

    @cached_property
    def tree_targets(self) -> Targets:
        """`y` in the tree kernel's format. Two classes need only one slot."""
        # A right child's sums are computed by subtraction, which loses a smaller weight.
        weight = np.maximum(self.weight, 1e-12 * len(self))
        if self.loss.n_outputs > 2:
            slots = self.y.astype(np.uint16)
            return Targets(slots, np.ones(len(self)), weight, self.loss.n_outputs)
        return Targets(np.zeros(len(self), np.uint16), self.y - self.target_offset, weight, 1)

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Intermediate results that several fits reuse, under keys that the callers choose."""
        return {}

    def get_layout(self, max_bins: int) -> Layout:
        if (key := ("layout", max_bins)) not in self.cache:
            X, bins = self.features, self.features.get_bins(max_bins)
            self.cache[key] = Layout.from_rows(bins, self.tree_targets, X.values, X.needs_masks)
        return self.cache[key]

    @cached_property
    def target_offset(self) -> float:
        """Subtracted from `y` before a tree sums it, to avoid a loss of precision."""
        return float(np.median(self.y)) if self.loss.n_outputs == 1 else 0.0

    def compute_mean(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.weight[rows] @ self.targets[rows] / self.weight[rows].sum()

    def compute_best_constant(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.loss.compute_best_constant(self.y[rows], self.weight[rows])

    def compute_squared_error(
        self, predictions: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> float:
        """The weighted mean. Only one of two classes counts, as in the Brier score."""
        errors = drop_complement(self.targets[rows] - predictions)
        return float(self.weight[rows] @ (errors**2).sum(axis=1) / self.weight[rows].sum())

    def compute_risk(self, predictions: np.ndarray) -> float:
        return float(self.weight @ self.loss.compute_losses(self.y, predictions)) / len(self)

    def compute_reducible_risk(self, predictions: np.ndarray) -> float:
        """The excess over perfect predictions, whose log loss is positive for fractional `y`."""
        return self.compute_risk(predictions) - self.compute_risk(self.targets)

    @property
    def constant_risk(self) -> float:
        return self.compute_risk(np.tile(self.compute_best_constant(), (len(self), 1)))


def drop_complement(outputs: np.ndarray) -> np.ndarray:
    """Drop the first of two class columns, which is redundant."""
    return outputs[..., 1:] if outputs.shape[-1] == 2 else outputs


def select_fraction(ids: np.ndarray, fraction: float) -> np.ndarray:
    """The indices of about `fraction` of `ids`. A smaller fraction selects a subset of them.

    Fibonacci hashing avoids aliasing with any periodic order of the rows.
    """
    hashes = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.flatnonzero(hashes / 2.0**64 < fraction)
