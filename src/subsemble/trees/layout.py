"""Reorders the training rows of a forest for cache locality."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from subsemble.trees.bins import Bins
from subsemble.trees.cart import grow_trees
from subsemble.trees.kernel import Limits, Targets

MIN_REORDERED_ROWS = 50_000  # fewer rows fit in the CPU cache in any order


@dataclass(eq=False)
class Layout:
    """Rows sorted by their leaf in one tree, so that the rows of any node are close in memory.

    The order affects only which rows the bootstrap's random numbers select.
    """

    bins: Bins
    y: Targets
    positions: np.ndarray  # the new index of each original row

    @classmethod
    def from_rows(cls, bins: Bins, y: Targets, values: np.ndarray, masked: bool) -> Self:
        rows = np.arange(len(values))
        if len(rows) < MIN_REORDERED_ROWS:
            return cls(bins, y, rows)
        limits = Limits(min_split_size=4, max_features=max(values.shape[1] // 3, 1))
        tree = grow_trees(bins, y, rows[::8], limits).trees  # about 16 rows per leaf
        leaf_id_tree = replace(tree, value=np.arange(float(len(tree.left)))[:, None])
        order = np.argsort(leaf_id_tree.sum_predictions(values, masked)[:, 0], kind="stable")
        positions = np.empty_like(rows)
        positions[order] = rows
        y = Targets(y.output[order], y.value[order], y.weight[order], y.n_outputs)
        return cls(bins._replace(codes=bins.codes.take(order, axis=1)), y, positions)
