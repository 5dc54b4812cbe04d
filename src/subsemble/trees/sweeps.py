"""Batch prediction with small trees: each split is applied to a whole block of rows.

A block's inputs are first encoded as 16-bit codes, so that one vector instruction tests many rows.
A numeric column gives two rows of codes: its ranks among the thresholds, with missing values lowest
and highest. A categorical column gives four: the words of a one-hot mask.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import int16, uint16, uint64

from subsemble.runtime.alignment import allocate_aligned
from subsemble.runtime.compilation import compile_inline, compile_loop
from subsemble.trees.kernel import ONE, Nodes
from subsemble.trees.routing import get_mask_bit

BLOCK = 1024  # rows whose codes stay in the CPU cache while all trees are applied
LANES = 64  # sweeps are padded to a multiple of this, because a remainder is not vectorised
MAX_CODE = 2**15 - 1


class SweepPlan(NamedTuple):
    roots: np.ndarray
    node_values: np.ndarray  # (outputs, nodes)
    numeric_columns: np.ndarray
    categorical_columns: np.ndarray
    thresholds: np.ndarray  # of each numeric column in turn: distinct and sorted
    threshold_starts: np.ndarray  # by numeric column
    split_starts: np.ndarray  # by tree. The remaining fields have one entry per split.
    node: np.ndarray  # relative to the tree's root, as is `left`
    left: np.ndarray
    code_index: np.ndarray  # the first row of codes that the split reads
    rank: np.ndarray  # of the threshold, or -1 for a set of categories
    mask_words: np.ndarray

    @classmethod
    def from_nodes(cls, nodes: Nodes, roots: np.ndarray) -> Self | None:
        """`nodes.value` has one row per node. Return None if an index or a rank exceeds 16 bits."""
        splits = np.flatnonzero(nodes.left)
        columns, masks = nodes.column[splits].astype(int), nodes.mask[splits]
        is_numeric = masks <= 1  # Bit 0 is for missing values, and the others are for categories.
        numeric, categorical = np.unique(columns[is_numeric]), np.unique(columns[~is_numeric])
        positions = np.searchsorted(numeric, columns)
        values, value_ranks = np.unique(nodes.threshold[splits], return_inverse=True)
        keys = positions * len(values) + value_ranks  # ordered by column, and then by threshold
        distinct_keys = np.unique(keys[is_numeric])
        starts = np.searchsorted(distinct_keys, np.arange(len(numeric) + 1) * len(values))
        ranks = np.where(is_numeric, np.searchsorted(distinct_keys, keys) - starts[positions], -1)
        if max(ranks.max(initial=0), np.diff(roots).max(initial=0)) >= MAX_CODE:
            return None
        category_indices = 2 * len(numeric) + 4 * np.searchsorted(categorical, columns)
        split_starts = np.searchsorted(splits, roots)
        return cls(
            roots=roots,
            node_values=nodes.value.T.copy(),
            numeric_columns=numeric,
            categorical_columns=categorical,
            thresholds=values[distinct_keys % len(values)] + 0.0,  # -0.0 has a sign bit
            threshold_starts=starts,
            split_starts=split_starts,
            node=(splits - np.repeat(roots[:-1], np.diff(split_starts))).astype(int16),
            left=nodes.left[splits].astype(int16),
            code_index=np.where(is_numeric, 2 * positions + (masks == 1), category_indices),
            rank=ranks.astype(int16),
            mask_words=masks[:, None].view(int16),
        )

    def sum_predictions(self, values: np.ndarray) -> np.ndarray:
        code_count = 2 * len(self.numeric_columns) + 4 * len(self.categorical_columns)
        work = allocate_aligned(code_count + 1, BLOCK + 1, int16)  # a 2^k stride causes conflicts
        totals = np.zeros((len(self.node_values), len(values)))
        _add_predictions(self, values, totals, work[1:], work[0], np.empty(BLOCK))
        return totals.T.copy()


@compile_inline
def _encode_block(plan: SweepPlan, block: np.ndarray, codes: np.ndarray, x: np.ndarray) -> None:
    for j, column in enumerate(plan.numeric_columns):
        low, high, start = codes[2 * j], codes[2 * j + 1], plan.threshold_starts[j]
        for i in range(len(block)):
            x[i], low[i] = block[i, column], 0
        # A binary search, with the rows in the inner loop, so that its loads are independent.
        size = plan.threshold_starts[j + 1] - start + 1
        while size > 1:
            half = size // 2
            thresholds, size = plan.thresholds[start + half - 1 :], size - half
            for i in range(len(block)):
                # Use the sign bit, because a comparison compiles to an unpredictable branch.
                difference = np.float64(thresholds[uint16(low[i])] - x[i])
                low[i] += half & (difference.view(np.int64) >> 63)
        for i in range(len(block)):
            is_missing = -int16(x[i] != x[i])
            low[i], high[i] = low[i] & ~is_missing, low[i] | MAX_CODE & is_missing
    for j, column in enumerate(plan.categorical_columns):
        words = codes[2 * len(plan.numeric_columns) + 4 * j :]
        for i in range(len(block)):
            one_hot = ONE << get_mask_bit(block[i, column])
            for word in range(4):
                words[word, i] = one_hot >> uint64(16 * word)


@compile_inline
def _apply_split(plan: SweepPlan, split: int, codes: np.ndarray, current: np.ndarray) -> None:
    """Move the rows whose `current` node is `split` to its children."""
    node, rank, first = plan.node[split], plan.rank[split], plan.code_index[split]
    # Add a step, because a conditional assignment compiles to a slow masked store.
    step, x = int16(plan.left[split] - node), codes[first]
    if rank >= 0:
        for i in range(len(current)):
            current[i] += int16(step + (x[i] > rank)) & -int16(current[i] == node)
    else:
        mask, y, z, w = plan.mask_words[split], codes[first + 1], codes[first + 2], codes[first + 3]
        a, b, c, d = mask[0], mask[1], mask[2], mask[3]
        for i in range(len(current)):
            is_right = int16(x[i] & a | y[i] & b | z[i] & c | w[i] & d) != 0
            current[i] += int16(step + is_right) & -int16(current[i] == node)


@compile_loop
def _add_predictions(
    plan: SweepPlan,
    values: np.ndarray,
    totals: np.ndarray,
    codes: np.ndarray,
    current_nodes: np.ndarray,
    column_buffer: np.ndarray,
) -> None:
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        _encode_block(plan, block, codes, column_buffer)
        current = current_nodes[: -(-len(block) // LANES) * LANES]
        for tree in range(len(plan.roots) - 1):
            for i in range(len(current)):
                current[i] = 0
            for split in range(plan.split_starts[tree], plan.split_starts[tree + 1]):
                _apply_split(plan, split, codes, current)
            for output in range(len(totals)):
                leaves, sums = plan.node_values[output, plan.roots[tree] :], totals[output, start:]
                for i in range(len(block)):
                    sums[i] += leaves[uint16(current[i])]
