"""Grows CART trees with the compiled `kernel`, and stores them as flat arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from subsemble.runtime.alignment import allocate_aligned
from subsemble.runtime.caching import Caching
from subsemble.runtime.tags import saved_as
from subsemble.trees import kernel, routing
from subsemble.trees.bins import MAX_BINS, Bins, make_bins
from subsemble.trees.kernel import BinSums, Limits, Nodes, Presorted, Problem, Scratch, Targets
from subsemble.trees.routing import BLOCK
from subsemble.trees.sweeps import SweepPlan

_NO_BOOTSTRAP_COUNTS = np.empty((0, 0), np.uint32)


@saved_as("Trees")
@dataclass(frozen=True, eq=False)
class Trees(Caching):
    """The concatenated node arrays of any number of trees. `kernel.Nodes` describes them."""

    left: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    mask: np.ndarray
    value: np.ndarray
    roots: np.ndarray  # the index of each tree's root, followed by the total number of nodes
    # Each node's row in `value`, after `compact`. If empty, node i has row i.
    value_index: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def zeros(cls, roots: np.ndarray, n_outputs: int) -> Self:
        return cls(*_allocate_nodes(np.zeros, roots[-1], n_outputs), roots)

    def __len__(self) -> int:
        return len(self.roots) - 1

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.left, self.column, self.threshold, self.mask, self.value)

    def take_first(self, n_trees: int) -> Self:
        roots = self.roots[: n_trees + 1]
        return type(self)(*Nodes._make(array[: roots[-1]] for array in self.nodes), roots)

    def compact(self) -> Self:
        """Store leaf values only, with one shared row for all the pure leaves of each class."""
        leaves, n_classes = np.flatnonzero(self.left == 0), self.value.shape[1]
        value_index = self.value.argmax(axis=1).astype(np.uint32)
        mixed = leaves[self.value[leaves, value_index[leaves]] < 1 - 1e-9]
        value_index[mixed] = n_classes + np.arange(len(mixed))
        value = np.vstack([np.eye(n_classes), self.value[mixed]])
        return replace(self, value=value, value_index=value_index)

    def sum_predictions(
        self, values: np.ndarray, masked: bool, bootstrap_counts: np.ndarray = _NO_BOOTSTRAP_COUNTS
    ) -> np.ndarray:
        """Sum each row's leaf values over the trees, or its out-of-bag trees if counts are given.

        `masked` must be True if `values` can contain categories or missing values.
        """
        if not len(bootstrap_counts) and self._should_sweep(*values.shape) and self._sweep_plan:
            return self._sweep_plan.sum_predictions(values)
        totals = np.zeros((len(values), self.value.shape[1]))
        trees = self.nodes, self.roots, self.value_index
        work = allocate_aligned(4, BLOCK, np.uint32)
        routing.add_by_descent(*trees, values, masked, bootstrap_counts, totals, work)
        return totals

    def _should_sweep(self, n_rows: int, n_columns: int) -> bool:
        """Compare the measured costs of sweeps and descents, in nanoseconds."""
        n_nodes = len(self.left)
        sweep_cost = 200_000 + 120 * n_nodes + n_rows * (0.07 * n_nodes + 8 * n_columns)
        return sweep_cost < 6 * n_rows * len(self) * np.log2(n_nodes / max(len(self), 1) + 1)

    @cached_property
    def _sweep_plan(self) -> SweepPlan | None:
        value = self.value[self.value_index] if len(self.value_index) else self.value
        return SweepPlan.from_nodes(self.nodes._replace(value=value), self.roots)


@dataclass
class GrowthResult:
    trees: Trees
    gain: np.ndarray  # the decrease in the sum of squares at each node's split
    bootstrap_counts: np.ndarray  # (trees, rows): how often each tree drew each row


def grow_trees(
    bins: Bins,
    y: Targets,
    rows: np.ndarray,
    limits: Limits,
    *,
    columns: np.ndarray | None = None,
    n_trees: int = 1,
    seed: int = 0,
) -> GrowthResult:
    n_columns, n_binned_rows = bins.codes.shape
    n_leaves = min(max(len(rows) // limits.min_leaf_size, 1), 2 ** min(limits.max_depth, 40))
    capacity = 2 * n_leaves * n_trees
    nodes, roots = _allocate_nodes(np.empty, capacity, y.n_outputs), np.zeros(n_trees + 1, np.int64)
    n_bins = int(np.max(bins.offsets[1:] - bins.offsets[:-1]))
    width = y.n_outputs + (2 if limits.min_leaf_size > 1 else 1)  # see `BinSums`
    index_pool = np.arange(len(rows) if limits.bootstrap else 0, dtype=np.uint32)
    if limits.bootstrap and np.ptp(y.weight):
        # Single-row leaves would ignore the weights, so use them as sampling probabilities instead.
        index_pool = _make_index_pool(y.weight[rows], seed)
        y = y._replace(weight=np.ones(n_binned_rows))
    presorted = _presort_rows(bins, rows, limits) if width == 2 else None
    scratch = Scratch(
        rows=np.empty((1 if presorted is None else n_columns, 2, len(rows) + 1), np.uint32),
        weight=np.empty((n_binned_rows, 2)),
        index_pool=index_pool,
        best_left=np.empty(width),
        stack=np.empty((n_leaves + 2, 5), np.uint64),
        node_weight=np.empty(capacity),
        gain=np.empty(capacity),
    )
    sums = BinSums(
        histogram=np.zeros((n_bins, width)),
        occupied=np.zeros(MAX_BINS // 64, np.uint64),
        bin_ids=np.empty(n_bins, np.uint16),
        cumsum=np.zeros((n_bins + 1, width)),
    )
    counts = np.empty((n_trees, len(rows)), np.uint32)
    columns = np.array(range(n_columns) if columns is None else columns, np.uint32)
    problem = Problem(bins, y, rows.astype(np.uint32), columns, limits, seed, counts, nodes, roots)
    if width == 2:
        kernel.grow_single_output(problem, scratch, sums, presorted)
    else:
        kernel.grow(problem, scratch, sums)

    n_nodes = roots[-1]
    for array in nodes:  # in place, because a copy would take 10% of a small forest's time
        array.resize((n_nodes, *array.shape[1:]), refcheck=False)
    return GrowthResult(Trees(*nodes, roots), scratch.gain[:n_nodes], counts)


def _allocate_nodes(allocate: Callable[..., np.ndarray], n_nodes: int, n_outputs: int) -> Nodes:
    dtypes = np.uint32, np.uint32, np.float64, np.uint64
    left, column, threshold, mask = (allocate(n_nodes, dtype) for dtype in dtypes)
    return Nodes(left, column, threshold, mask, allocate((n_nodes, n_outputs)))


def _presort_rows(bins: Bins, rows: np.ndarray, limits: Limits) -> Presorted | None:
    """Presort only where it is faster: for a forest on one or two mostly distinct columns."""
    if len(bins.codes) > 2 or not limits.bootstrap or limits.max_features > 1 or limits.min_risk:
        return None
    if bins.categorical.any() or np.diff(bins.offsets).min() < len(rows) / 2:
        return None
    codes = bins.codes.take(rows, axis=1)
    if not codes.all():  # Some value is missing.
        return None
    order = np.argsort(codes, axis=1, kind="stable").astype(np.uint32)
    return Presorted(order, np.empty((2, len(rows))))


def _make_index_pool(weight: np.ndarray, seed: int) -> np.ndarray:
    """Repeat each row index in proportion to `weight`, 8 times on average, rounding at random."""
    jitter = np.random.default_rng(seed).random()
    ends = np.cumsum(weight) * (8 * len(weight) / weight.sum()) + jitter
    return np.repeat(np.arange(len(weight), dtype=np.uint32), np.diff(ends.astype(int), prepend=0))


def _grow_tiny_tree(limits: Limits) -> GrowthResult:
    y = Targets(np.zeros(2, np.uint16), np.arange(2.0), np.ones(2), 1)
    return grow_trees(make_bins(np.eye(2), np.zeros(2, bool)), y, np.arange(2), limits)


def warm_up_splits() -> None:
    """Compile `grow`, the only tree-growing kernel that the default estimators need."""
    _grow_tiny_tree(Limits(min_leaf_size=2))


def warm_up() -> None:
    warm_up_splits()
    _grow_tiny_tree(Limits(max_features=1, bootstrap=True))  # presorted
    growth = _grow_tiny_tree(Limits())
    kernel.prune(growth.trees.left, growth.gain, 0.0)
    growth.trees.sum_predictions(np.eye(2), masked=False)  # by descent
    plan = SweepPlan.from_nodes(growth.trees.nodes, growth.trees.roots)
    assert plan is not None
    plan.sum_predictions(np.eye(2))
