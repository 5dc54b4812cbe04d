"""Grow the partition tree one node at a time, under the control of a search."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import chain
from math import ceil

import numpy as np

from subsemble.data.sample import Sample
from subsemble.model.tree import Split
from subsemble.trees.bins import make_bins
from subsemble.trees.cart import grow_trees
from subsemble.trees.kernel import TIE, Limits

FORCED_CHILD_FRACTION = 0.3  # the min_child_fraction of a forced split, if feasible


@dataclass(frozen=True)
class TreeParameters:
    min_leaf_size: int
    min_split_size: int
    max_depth: int
    min_gain: float = 0.0  # the complexity penalty: cp times the root's sum of squares
    min_child_fraction: float = 0.0  # of a node's rows


@dataclass(eq=False)
class Grower:
    """Nodes are identified by path. `rows` has every node, and `splits` the internal ones."""

    sample: Sample
    params: TreeParameters
    root: str = ""
    rows: dict[str, np.ndarray] = field(init=False)
    splits: dict[str, Split] = field(init=False, default_factory=dict)
    queue: list[tuple[float, str, Split]] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        self.rows = {self.root: np.arange(len(self.sample))}

    def split_rows(self, path: str, split: Split) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows[path]
        right = split.goes_right(self.sample.features.take(rows))
        return rows[~right], rows[right]

    def split(self, path: str, split: Split) -> list[str]:
        self.splits[path] = split
        self.rows[path + "L"], self.rows[path + "R"] = self.split_rows(path, split)
        return [path + "L", path + "R"]

    def iter_splits(self, path: str, sample: Sample | None = None) -> Iterator[Split]:
        """A node's valid splits, best first and one per column. `sample` overrides the target."""
        params, n_rows = self.params, len(self.rows[path])
        if n_rows < params.min_split_size or len(path) >= params.max_depth:
            return iter(())
        min_leaf = max(params.min_leaf_size, ceil(params.min_child_fraction * n_rows))
        if sample is not None:
            return self._rank_splits(path, sample, min_leaf)
        sample = self.sample.take(self.rows[path])
        return self._rank_splits(path, sample, min_leaf, params.min_gain)

    def _rank_splits(
        self, path: str, sample: Sample, min_leaf: int, min_risk: float = 0.0
    ) -> Iterator[Split]:
        scale, values = sample.total_weight / len(sample), sample.features.values
        rows, columns = np.arange(len(sample)), np.arange(values.shape[1])
        # A leaf of one row would have no training row when it is held out.
        limits = Limits(2, max(min_leaf, 2), max_depth=1, min_risk=min_risk / scale)
        bins = make_bins(values, sample.features.encoder.categorical)  # too large to cache
        while len(columns):
            growth = grow_trees(bins, sample.tree_targets, rows, limits, columns=columns)
            if not (stump := growth.trees).left[0]:
                return
            column, gain = int(stump.column[0]), float(growth.gain[0] * scale)
            threshold, x = float(stump.threshold[0]), values[:, column]
            gap = x[x > threshold].min(initial=np.inf) - x[x <= threshold].max(initial=-np.inf)
            split = Split(column, threshold, int(stump.mask[0]), gain, float(gap))
            folds = self.sample.folds  # If they are assigned, each child must suit them.
            if folds is None or all(map(folds.can_cross_fit, self.split_rows(path, split))):
                yield split
            columns = columns[columns != column]

    def enqueue_splits(self, paths: list[str]) -> None:
        """Queue the best split of each node, for best-first growth."""
        for path in paths:
            split = next(self.iter_splits(path), None)
            if split is not None and split.gain > self.params.min_gain * TIE:
                heappush(self.queue, (-split.gain, path, split))

    def pop_best_split(self) -> tuple[str, Split]:
        return heappop(self.queue)[1:]

    def force_splits(self, max_rows: float, path: str) -> list[str]:
        """Split until each leaf has at most `max_rows`, ignoring `params`. Return the leaves."""
        if len(self.rows[path]) <= max_rows or (split := self._find_forced_split(path)) is None:
            return [path]
        children = self.split(path, split)
        return [leaf for child in children for leaf in self.force_splits(max_rows, child)]

    def _find_forced_split(self, path: str) -> Split | None:
        sample = self.sample.take(self.rows[path])
        for target in _iter_split_targets(sample):
            for min_leaf in (int(FORCED_CHILD_FRACTION * len(sample)), min(len(sample) // 10, 20)):
                if split := next(self._rank_splits(path, target, min_leaf), None):
                    return split
        return None

    def compute_pruning_steps(self, starts: list[str]) -> list[list[str]]:
        """Grow below `starts`. Each step lists the nodes that the next larger sub-tree splits."""
        branches = [branch for start in starts for branch in self._grow_branches(start)]
        steps: list[list[str]] = []
        previous_gain = np.inf
        for branch in sorted(branches, key=lambda branch: -branch.mean_gain):
            if branch.mean_gain <= self.params.min_gain * TIE:
                break
            if branch.mean_gain * TIE < previous_gain:
                steps.append([])
            steps[-1] += branch.paths
            previous_gain = branch.mean_gain
        return steps

    def _grow_branches(self, path: str) -> list[_Branch]:
        """The groups of splits below a node that weakest-link pruning removes together."""
        if (split := next(self.iter_splits(path), None)) is None:
            return []
        branches = chain(*map(self._grow_branches, self.split(path, split)))
        below = sorted(branches, key=lambda branch: branch.mean_gain)
        own = _Branch([path], split.gain)
        while below and below[-1].mean_gain * TIE >= own.mean_gain:  # pruned with this node
            stronger = below.pop()
            own = _Branch(own.paths + stronger.paths, own.gain + stronger.gain)
        return [*below, own]


@dataclass
class _Branch:
    paths: list[str]
    gain: float

    @property
    def mean_gain(self) -> float:
        return self.gain / len(self.paths)


def _iter_split_targets(sample: Sample) -> Iterator[Sample]:
    """If y yields no split, split the column with the most bins near its median."""
    yield sample
    codes = sample.features.get_bins().codes
    yield sample.with_target(codes[np.argmax(codes.max(axis=1))].astype(float))
