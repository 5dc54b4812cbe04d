"""Prediction by descent: each row follows its path to a leaf, and the leaf values are summed."""

import numpy as np
from numpy import uint64

from subsemble.runtime.compilation import compile_inline, compile_loop, prefetch
from subsemble.trees.bins import MAX_CATEGORIES
from subsemble.trees.kernel import ONE, Nodes

BLOCK = 512  # rows routed together: enough to hide memory latency


@compile_inline
def get_mask_bit(x: float) -> uint64:
    """Return the index of the bit for a category code in a split's mask. A missing value has 0."""
    return uint64(min(max(x + 1, 1.0), MAX_CATEGORIES)) if x == x else uint64(0)


@compile_inline
def _is_right(x: float, threshold: float, mask: uint64, masked: bool) -> uint64:
    right = uint64(x > threshold)
    if masked:
        right |= (mask >> get_mask_bit(x)) & ONE
    return right


@compile_inline
def _add_value(nodes: Nodes, value_index: np.ndarray, leaf: uint64, sums: np.ndarray) -> None:
    value = nodes.value[uint64(value_index[leaf]) if len(value_index) else leaf]
    sums[0] += value[0]
    for j in range(1, len(value)):
        sums[j] += value[j]


@compile_inline
def _descend(
    nodes: Nodes, root: int, values: np.ndarray, masked: bool, n_rows: uint64, work: np.ndarray
) -> None:
    """Route rows to their leaves one depth level at a time, so that the loads are independent."""
    active, current, leaf = work[1], work[2], work[3]
    left, column = nodes.left[root:], nodes.column[root:]
    threshold, mask = nodes.threshold[root:], nodes.mask[root:]
    n_active = n_rows if left[0] else uint64(0)
    while n_active:
        for _ in range(3):  # rows at a leaf stay there; compacting after every level costs more
            for i in range(n_active):
                node = current[i]
                x = values[active[i], column[node]]
                right = _is_right(x, threshold[node], mask[node], masked)
                current[i] = max(left[node] + right, node)
        n_before, n_active = n_active, uint64(0)
        for i in range(n_before):
            row, node = active[i], current[i]
            active[n_active], current[n_active], leaf[row] = row, node, node
            n_active += uint64(left[node] != 0)


@compile_inline
def _prefetch_nodes(nodes: Nodes, start: int, stop: int) -> None:
    """Prefetch a tree. Otherwise the rows would incur a cache miss at each depth level."""
    for node in range(start, stop, 8):
        prefetch(nodes.left, node)
        prefetch(nodes.column, node)
        prefetch(nodes.threshold, node)
        prefetch(nodes.value, node)


@compile_loop
def add_by_descent(
    nodes: Nodes,
    roots: np.ndarray,
    value_index: np.ndarray,
    values: np.ndarray,
    masked: bool,
    counts: np.ndarray,
    totals: np.ndarray,
    work: np.ndarray,
) -> None:
    """Add each tree's prediction to `totals`; with bootstrap `counts`, for out-of-bag rows only."""
    selected, active, current, leaf = work[0], work[1], work[2], work[3]
    max_prefetched = min(16 * len(values), 4096)  # nodes: a small batch does not visit more
    for tree in range(len(roots) - 1):
        if tree + 2 < len(roots) and roots[tree + 2] - roots[tree + 1] < max_prefetched:
            _prefetch_nodes(nodes, roots[tree + 1], roots[tree + 2])
        for start in range(0, len(values), len(current)):
            block, sums = values[start : start + len(current)], totals[start:]
            n_selected = uint64(0)
            for row in range(len(block)):
                selected[n_selected] = active[n_selected] = row
                current[row] = leaf[row] = 0
                n_selected += uint64(len(counts) == 0 or counts[tree, uint64(start + row)] == 0)
            if masked:  # pass a constant, so that the compiler removes the test from the loop
                _descend(nodes, roots[tree], block, True, n_selected, work)
            else:
                _descend(nodes, roots[tree], block, False, n_selected, work)
            root = uint64(roots[tree])
            for row in selected[:n_selected]:
                _add_value(nodes, value_index, root + leaf[row], sums[row])
