"""Numba kernels that grow CART trees by histogram split finding, and prune them.

They share one module because Numba's cache does not detect an edit to a callee in another file.
Unsigned indices avoid Numba's check for negative indices.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64

from subsemble.runtime.compilation import compile_inline, compile_loop, keep_rolled
from subsemble.trees.bins import Bins

# Gains within this factor are tied, and the earlier split wins. Otherwise rounding errors would
# decide, and the tree would depend on the scale of y.
TIE = 1 + 1e-8
# Thresholds lie just below the midpoint, so a value at the midpoint goes right at any scale of X.
MIDPOINT = 0.5 - 1e-6
MIN_GAIN = 1e-12  # relative to `_compute_target_scale`; a smaller gain is a rounding error
Index = Any  # the loops mix integers of several widths, whose types Numba infers
ONE = uint64(1)


class Targets(NamedTuple):
    """Each row adds `value` to one `output`. With one per class, the criterion is Gini impurity."""

    output: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    n_outputs: int


class Limits(NamedTuple):
    min_split_size: int = 2
    min_leaf_size: int = 1
    max_depth: int = 2**30
    min_risk: float = 0.0  # a node with at most this sum of squares is not split
    max_features: int = 2**30  # if below the number of columns, each node samples its own
    redraw: bool = False  # sample more columns while all the sampled ones are constant
    bootstrap: bool = False


class Nodes(NamedTuple):
    """A row goes right if its value exceeds `threshold`, or its category's bit is set in `mask`."""

    left: np.ndarray  # relative to the tree's root, or 0 in a leaf; the right child is left + 1
    column: np.ndarray
    threshold: np.ndarray
    mask: np.ndarray  # bit 0 is for missing values
    value: np.ndarray  # (nodes, outputs)


class Problem(NamedTuple):
    """The inputs of `grow`, followed by the three outputs that it fills."""

    bins: Bins
    y: Targets
    rows: np.ndarray
    columns: np.ndarray
    limits: Limits
    seed: int
    counts: np.ndarray  # (trees, rows): bootstrap counts
    nodes: Nodes
    roots: np.ndarray


class BinSums(NamedTuple):
    """One node's sums by bin: the weight, each output, and the row count if min_leaf_size > 1."""

    histogram: np.ndarray
    occupied: np.ndarray  # bit set of the non-empty bins
    bin_ids: np.ndarray  # the non-empty bins, in order
    cumsum: np.ndarray  # row i is the sum over the first i non-empty bins


class Scratch(NamedTuple):
    # (lists, 2, rows): double-buffered row indices. A split partitions them into the other buffer.
    rows: np.ndarray  # There is one list, or one per column if the rows are presorted.
    weight: np.ndarray  # (rows, 2): weight and weighted value in this tree's bootstrap sample
    index_pool: np.ndarray  # indices into `Problem.rows`, from which the bootstrap draws
    best_left: np.ndarray  # the sums on the left of the best split so far
    stack: np.ndarray  # node, start, stop, depth, and one bit per list that selects its buffer
    node_weight: np.ndarray
    gain: np.ndarray


class Presorted(NamedTuple):
    """The sort order of one or two columns, with which a node needs no histogram."""

    order: np.ndarray  # (columns, rows): indices into `Problem.rows`
    cumsum: np.ndarray  # (2, rows): the summed weight and value before each index of a list


class _ParentStats(NamedTuple):
    mean: np.ndarray
    weight: float
    n_rows: int
    min_leaf: int


Cut = tuple[float, Index]  # the gain per unit of node weight, and the first index on the right
Span = tuple[uint64, uint64]  # a node's start and stop in `Scratch.rows`


@compile_inline
def _draw_integer(state: uint64, n: int) -> tuple[uint64, uint64]:
    """Return the next state of a SplitMix generator, and a random integer below `n`."""
    state += uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state, ((bits >> uint64(32)) * uint64(n)) >> uint64(32)


@compile_inline
def _build_histogram(
    codes: np.ndarray, rows: np.ndarray, y: Targets, weight: np.ndarray, sums: BinSums, n_out: int
) -> tuple[float, uint64]:
    """Return the total weight of `rows`, and a bit mask of the non-zero words of `occupied`."""
    width = sums.histogram.shape[1]
    total, word_mask = 0.0, uint64(0)
    for row in rows:
        keep_rolled()
        code, row_weight = uint64(codes[row]), weight[row, 0]
        total += row_weight
        sums.histogram[code, 1 if n_out == 1 else 1 + y.output[row]] += weight[row, 1]
        sums.histogram[code, 0] += row_weight
        if width > n_out + 1:
            sums.histogram[code, width - 1] += 1
        sums.occupied[code >> uint64(6)] |= ONE << (code & uint64(63))
        word_mask |= ONE << ((code >> uint64(6)) & uint64(63))
    return total, word_mask


@compile_inline
def _sum_left(skip: Index, cut: Index, j: int, cumsum: np.ndarray) -> float:
    return cumsum[cut, j] - cumsum[skip, j] if skip else cumsum[cut, j]


@compile_inline
def _select_cut(best: Cut, gain: float, cut: Index) -> Cut:
    return gain if gain > best[0] else best[0], cut if gain > best[0] * TIE else best[1]


@compile_inline
def _try_cut(best: Cut, skip: Index, cut: Index, node: _ParentStats, cumsum: np.ndarray) -> Cut:
    """Return the better of `best` and the cut with the non-empty bins skip..cut-1 on its left."""
    weight = _sum_left(skip, cut, 0, cumsum)
    squares = (_sum_left(skip, cut, 1, cumsum) - weight * node.mean[0]) ** 2
    for j in range(1, len(node.mean)):
        squares += (_sum_left(skip, cut, 1 + j, cumsum) - weight * node.mean[j]) ** 2
    gain = squares / (weight * (node.weight - weight) + 1e-14 * node.weight * node.weight)
    if node.min_leaf > 1:
        n_left = _sum_left(skip, cut, -1, cumsum)
        gain = gain if min(n_left, node.n_rows - n_left) >= node.min_leaf else 0.0
    return _select_cut(best, gain, cut)


@compile_inline
def _scan_histogram(
    n_bins: int, word_mask: uint64, node: _ParentStats, sums: BinSums
) -> tuple[Index, Cut]:
    """Move the histogram into `bin_ids` and `cumsum`. Return the bin count and the best cut."""
    count, best = uint64(0), (0.0, uint64(0))
    weight = value = 0.0
    for block in range((n_bins + 4095) >> 12):
        words = word_mask
        while words:
            word = uint64(block << 6) + trailing_zeros(words)
            words &= words - ONE
            bits, sums.occupied[word] = sums.occupied[word], 0
            while bits:
                code = (word << uint64(6)) + trailing_zeros(bits)
                bits &= bits - ONE
                sums.cumsum[count, 0], sums.cumsum[count, 1] = weight, value
                best = _try_cut(best, uint64(0), count, node, sums.cumsum)
                sums.bin_ids[count] = code
                count += ONE
                weight += sums.histogram[code, 0]
                value += sums.histogram[code, 1]
                sums.histogram[code, 0] = sums.histogram[code, 1] = 0.0
                for j in range(2, sums.histogram.shape[1]):
                    sums.cumsum[count, j] = sums.cumsum[count - ONE, j] + sums.histogram[code, j]
                    sums.histogram[code, j] = 0.0
    sums.cumsum[count, 0], sums.cumsum[count, 1] = weight, value
    return np.int64(count), best


@compile_inline
def _sum_binary_column(
    codes: np.ndarray, rows: np.ndarray, weight: np.ndarray, sums: BinSums
) -> tuple[float, Index]:
    """Fill `cumsum` directly: a two-bin histogram would serialise the additions through memory."""
    total = low = low_value = value = 0.0
    for row in rows:
        keep_rolled()
        is_low = 2.0 - codes[row]
        total, value = total + weight[row, 0], value + weight[row, 1]
        low, low_value = low + is_low * weight[row, 0], low_value + is_low * weight[row, 1]
    sums.cumsum[1, 0], sums.cumsum[1, 1] = low, low_value
    sums.cumsum[2, 0], sums.cumsum[2, 1] = total, value
    sums.bin_ids[0], sums.bin_ids[1] = 1, 2
    return total, 1 + ((low > 0) & (low < total))


@compile_inline
def _sort_categories(count: int, mean: np.ndarray, sums: BinSums) -> None:
    """Insertion-sort the categories by their mean (of the majority class), and redo `cumsum`."""
    output = 0
    for j in range(len(mean)):
        output = j if mean[j] > mean[output] * TIE else output
    totals = sums.cumsum[1:]
    width = totals.shape[1]
    for i in range(count - 1, 0, -1):
        for j in range(width):
            totals[i, j] -= totals[i - 1, j]
    for end in range(1, count):
        for i in range(end, 0, -1):
            before = totals[i - 1, 1 + output] / totals[i - 1, 0]
            after = totals[i, 1 + output] / totals[i, 0]
            if before - after <= (TIE - 1) * abs(after):
                break
            sums.bin_ids[i - 1], sums.bin_ids[i] = sums.bin_ids[i], sums.bin_ids[i - 1]
            for j in range(width):
                totals[i - 1, j], totals[i, j] = totals[i, j], totals[i - 1, j]
    for i in range(1, count):
        for j in range(width):
            totals[i, j] += totals[i - 1, j]


@compile_inline
def _rescan_cuts(skip: int, count: int, node: _ParentStats, cumsum: np.ndarray) -> Cut:
    """Return the best cut after sorting the categories, or with bin 0 on the right (skip=1)."""
    best = 0.0, uint64(0)
    for cut in range(skip + 1, count):
        best = _try_cut(best, uint64(skip), uint64(cut), node, cumsum)
    return best


@compile_inline
def _compute_target_scale(rows: np.ndarray, y: Targets) -> float:
    """Return the squared difference between two unequal targets, or 0 if the node is pure."""
    for i in range(1, len(rows)):
        if y.value[rows[i]] != y.value[rows[0]]:
            return (y.value[rows[i]] - y.value[rows[0]]) ** 2
        if y.output[rows[i]] != y.output[rows[0]]:
            return 1.0
    return 0.0


@compile_inline
def _compute_risk(rows: np.ndarray, y: Targets, mean: np.ndarray, weight: np.ndarray) -> float:
    mean_squares = risk = 0.0
    for j in range(len(mean)):
        mean_squares += mean[j] ** 2
    for row in rows:
        fitted = mean[y.output[row]]
        risk += weight[row, 0] * ((y.value[row] - fitted) ** 2 + (mean_squares - fitted**2))
    return risk


@compile_inline
def _draw_column(columns: np.ndarray, i: int, n_to_try: int, state: uint64) -> tuple[uint64, Index]:
    """Return the next state and a random one of `columns[i:]`, by a Fisher-Yates step."""
    if n_to_try < len(columns):
        state, offset = _draw_integer(state, len(columns) - i)
        drawn = uint64(i) + offset
        columns[i], columns[drawn] = columns[drawn], columns[i]
    return state, columns[i]


@compile_inline
def _compute_threshold(low: float, high: float) -> float:
    threshold = low * (1 - MIDPOINT) + high * MIDPOINT
    return threshold if low <= threshold < high else low


@compile_inline
def _find_split(
    problem: Problem,
    rows: np.ndarray,
    node: uint64,
    min_leaf: int,
    scratch: Scratch,
    sums: BinSums,
    state: uint64,
) -> tuple[uint64, int]:
    """Store the node's best split. Return the state and the last left bin, or -1 if none."""
    bins, y, limits, nodes = problem.bins, problem.y, problem.limits, problem.nodes
    columns, mean = problem.columns, nodes.value[node]
    best_gain, last_left = MIN_GAIN * _compute_target_scale(rows, y), -1
    if best_gain == 0:
        return state, last_left
    if limits.min_risk > 0 and _compute_risk(rows, y, mean, scratch.weight) <= limits.min_risk:
        return state, last_left
    has_varied = not limits.redraw
    for attempt in range(len(columns)):
        if attempt >= limits.max_features and has_varied:
            break
        state, column = _draw_column(columns, attempt, limits.max_features, state)
        codes, offset = bins.codes[column], bins.offsets[column]
        if sums.cumsum.shape[1] == 2 and bins.is_binary[column]:
            weight, count = _sum_binary_column(codes, rows, scratch.weight, sums)
            parent = _ParentStats(mean, weight, len(rows), min_leaf)
            best = _try_cut((0.0, uint64(0)), uint64(0), uint64(count - 1), parent, sums.cumsum)
        else:
            weight, words = _build_histogram(codes, rows, y, scratch.weight, sums, len(mean))
            parent = _ParentStats(mean, weight, len(rows), min_leaf)
            count, best = _scan_histogram(bins.offsets[column + 1] - offset, words, parent, sums)
        has_varied |= count > 1
        categorical = bins.categorical[column]
        if categorical:
            _sort_categories(count, mean, sums)
        has_missing = sums.bin_ids[0] == 0 and not categorical
        for skip in range(2 if has_missing else 1):  # Try missing values left, then right.
            if skip or categorical:
                best = _rescan_cuts(skip, count, parent, sums.cumsum)
            gain, cut = best[0] * weight, np.int64(best[1])
            if gain <= best_gain * TIE:
                continue
            best_gain = scratch.gain[node] = gain
            for j in range(len(mean) + 1):
                scratch.best_left[j] = _sum_left(skip, cut, j, sums.cumsum)
            last_left = sums.bin_ids[cut - 1]
            right_is_heavier = sums.cumsum[count, 0] > 2 * scratch.best_left[0] * TIE
            if categorical:
                # Categories that are absent from the node go to the heavier child.
                mask = ~uint64(0) if right_is_heavier else uint64(0)
                for i in range(count):
                    bit = ONE << uint64(sums.bin_ids[i])
                    mask = mask | bit if i >= cut else mask & ~bit
                threshold = np.inf
            else:
                mask = uint64(skip if has_missing else right_is_heavier)
                low, high = bins.upper[offset + last_left], bins.lower[offset + sums.bin_ids[cut]]
                threshold = _compute_threshold(low, high)
            nodes.column[node], nodes.threshold[node], nodes.mask[node] = column, threshold, mask
    return state, last_left


@compile_inline
def _partition_rows(
    problem: Problem, node: uint64, last_left: int, rows: np.ndarray, out: np.ndarray, start: uint64
) -> uint64:
    """Write `rows` to `out[start:]`, left child first. Return the start of the right child."""
    column, mask = problem.nodes.column[node], problem.nodes.mask[node]
    codes, categorical = problem.bins.codes[column], problem.bins.categorical[column]
    middle, back = start, start + uint64(len(rows))
    for row in rows:
        keep_rolled()
        code = uint64(codes[row])
        if categorical:
            right = (mask >> code) & ONE
        else:  # mask is 1 if missing values go right; their bin 0 then underflows
            right = uint64(code - mask > uint64(last_left) - mask)
        out[middle] = out[back - ONE] = row  # writing to both ends avoids a branch
        middle += ONE - right
        back -= right
    return middle


@compile_inline
def _scan_presorted(
    codes: np.ndarray,
    rows: np.ndarray,
    span: Span,
    weight: np.ndarray,
    mean: float,
    total: float,
    cumsum: np.ndarray,
) -> Cut:
    """Return the best cut of `rows`, which are sorted by `codes`."""
    start, stop = span
    best, left, value = (0.0, start), 0.0, 0.0
    row, code = rows[start], codes[rows[start]]
    for i in range(start + ONE, stop):
        keep_rolled()
        left, value, previous = left + weight[row, 0], value + weight[row, 1], code
        row, code = rows[i], codes[rows[i]]
        cumsum[0, i], cumsum[1, i] = left, value
        gain = (value - left * mean) ** 2 / (left * (total - left))
        best = _select_cut(best, gain if code != previous else 0.0, i)
    return best


@compile_inline
def _split_presorted(
    problem: Problem,
    span: Span,
    buffers: uint64,
    node: uint64,
    scratch: Scratch,
    cumsum: np.ndarray,
    state: uint64,
) -> tuple[uint64, uint64]:
    """Split on one random column. Return the state and the start of the right child, or 0."""
    (start, stop), bins, y, nodes = span, problem.bins, problem.y, problem.nodes
    min_gain = MIN_GAIN * _compute_target_scale(scratch.rows[0, buffers & ONE, start:stop], y)
    if min_gain == 0:
        return state, uint64(0)
    for attempt in range(len(problem.columns)):
        state, column = _draw_column(problem.columns, attempt, 1, state)
        codes, rows = bins.codes[column], scratch.rows[column, (buffers >> column) & ONE]
        if not problem.limits.redraw or codes[rows[start]] != codes[rows[stop - ONE]]:
            break
    weight, mean = scratch.node_weight[node], nodes.value[node, 0]
    gain, middle = _scan_presorted(codes, rows, span, scratch.weight, mean, weight, cumsum)
    if gain * weight <= min_gain * TIE:
        return state, uint64(0)
    scratch.gain[node] = gain * weight
    scratch.best_left[0], scratch.best_left[1] = cumsum[0, middle], cumsum[1, middle]
    nodes.column[node], nodes.mask[node] = column, weight > 2 * cumsum[0, middle] * TIE
    offset, last_left = uint64(bins.offsets[column]), codes[rows[middle - ONE]]
    low, high = bins.upper[offset + last_left], bins.lower[offset + codes[rows[middle]]]
    nodes.threshold[node] = _compute_threshold(low, high)
    if len(scratch.rows) == 2:  # The split column's list is already partitioned.
        other, buffer = scratch.rows[column ^ ONE], (buffers >> (column ^ ONE)) & ONE
        _partition_stably(codes, last_left, other[buffer], other[buffer ^ ONE], span, middle)
    return state, middle


@compile_inline
def _partition_stably(
    codes: np.ndarray, last: Index, rows: np.ndarray, out: np.ndarray, span: Span, middle: uint64
) -> None:
    left, right = span[0], middle
    for i in range(span[0], span[1]):
        keep_rolled()
        row = rows[i]
        is_right = uint64(codes[row] > last)
        out[right if is_right else left] = row
        left += ONE - is_right
        right += is_right


@compile_inline
def _initialize_presorted(
    order: np.ndarray, rows: np.ndarray, counts: np.ndarray, lists: np.ndarray
) -> None:
    for column in range(len(order)):
        size = uint64(0)
        for i in order[column]:
            lists[column, 0, size] = rows[i]
            size += uint64(counts[i] > 0)


@compile_inline
def _make_leaf(nodes: Nodes, node: uint64) -> None:
    nodes.left[node] = nodes.column[node] = nodes.threshold[node] = nodes.mask[node] = 0


@compile_inline
def _push_node(
    stack: np.ndarray, i: uint64, node: uint64, span: Span, depth: uint64, buffers: uint64
) -> None:
    stack[i, 0], stack[i, 1], stack[i, 2] = node, span[0], span[1]
    stack[i, 3], stack[i, 4] = depth, buffers


@compile_inline
def _initialize_root(
    y: Targets, rows: np.ndarray, counts: np.ndarray, mean: np.ndarray, scratch: Scratch
) -> tuple[Index, float]:
    """Fill the root with the in-bag rows and set `mean`. Return their count and total weight."""
    size, total, value = uint64(0), 0.0, 0.0
    mean[:] = 0.0
    for i in range(len(rows)):
        row = rows[i]
        weight = counts[i] * y.weight[row]
        scratch.weight[row, 0], scratch.weight[row, 1] = weight, weight * y.value[row]
        value += weight * y.value[row]
        if len(mean) > 1:
            mean[y.output[row]] += scratch.weight[row, 1]
        total += weight
        scratch.rows[0, 0, size] = row
        size += uint64(counts[i] > 0)
    for j in range(len(mean)):
        mean[j] = (mean[j] if len(mean) > 1 else value) / total
    return np.int64(size), total


@compile_inline
def _grow(
    problem: Problem, min_leaf: int, scratch: Scratch, sums: BinSums, presorted: Presorted | None
) -> None:
    _, y, rows, _, limits, seed, counts, nodes, roots = problem
    state, next_node = uint64(seed), uint64(0)
    for tree in range(len(counts)):
        counts[tree] = not limits.bootstrap
        for _ in range(len(rows) if limits.bootstrap else 0):
            state, draw = _draw_integer(state, len(scratch.index_pool))
            counts[tree, scratch.index_pool[draw]] += 1
        root = next_node
        next_node += ONE
        size, weight = _initialize_root(y, rows, counts[tree], nodes.value[root], scratch)
        scratch.node_weight[root] = weight
        if presorted is not None:
            _initialize_presorted(presorted.order, rows, counts[tree], scratch.rows)
        _make_leaf(nodes, root)
        _push_node(scratch.stack, uint64(0), root, (uint64(0), uint64(size)), uint64(0), uint64(0))
        stack_size = uint64(len(rows) >= limits.min_split_size and limits.max_depth > 0)

        while stack_size:
            stack_size -= ONE
            entry = scratch.stack[stack_size]
            node, start, stop, depth, buffers = entry[0], entry[1], entry[2], entry[3], entry[4]
            if presorted is None:
                source, out = scratch.rows[0, buffers, start:stop], scratch.rows[0, buffers ^ ONE]
                state, last_bin = _find_split(problem, source, node, min_leaf, scratch, sums, state)
                if last_bin < 0:
                    continue
                middle = _partition_rows(problem, node, last_bin, source, out, start)
                buffers ^= ONE
            else:
                state, middle = _split_presorted(
                    problem, (start, stop), buffers, node, scratch, presorted.cumsum, state
                )
                if not middle:
                    continue
                buffers ^= ~(ONE << nodes.column[node])

            nodes.left[node] = next_node - root
            parent_weight, left = scratch.node_weight[node], scratch.best_left
            for is_right in range(2):
                weight = parent_weight - left[0] if is_right else left[0]
                for j in range(nodes.value.shape[1]):
                    right_sum = nodes.value[node, j] * parent_weight - left[1 + j]
                    nodes.value[next_node, j] = (right_sum if is_right else left[1 + j]) / weight
                _make_leaf(nodes, next_node)
                scratch.node_weight[next_node] = weight
                span = (middle, stop) if is_right else (start, middle)
                _push_node(scratch.stack, stack_size, next_node, span, depth + ONE, buffers)
                # The node size includes bootstrap duplicates, as in R's randomForest.
                n_rows = weight * TIE if limits.bootstrap else float(span[1] - span[0])
                can_split = (n_rows >= limits.min_split_size) & (depth + ONE < limits.max_depth)
                stack_size += uint64(can_split)
                next_node += ONE
        roots[tree + 1] = next_node


@compile_loop
def grow(problem: Problem, scratch: Scratch, sums: BinSums) -> None:
    """Grow one tree for each row of `problem.counts`, depth first."""
    _grow(problem, problem.limits.min_leaf_size, scratch, sums, None)


@compile_loop
def grow_single_output(
    problem: Problem, scratch: Scratch, sums: BinSums, presorted: Presorted | None
) -> None:
    """`grow` for one output and min_leaf_size=1. The shape test eliminates the loops over outputs.

    It is a separate kernel so that only fits with a forest pay for its compilation.
    """
    widths = sums.histogram.shape[1], sums.cumsum.shape[1], scratch.weight.shape[1]
    if widths == (2, 2, 2) and problem.nodes.value.shape[1] == 1:
        _grow(problem, 1, scratch, sums, presorted)


@compile_loop
def prune(left: np.ndarray, gain: np.ndarray, ccp_alpha: float) -> None:
    """Prune one tree by cost complexity, at a penalty of `ccp_alpha` per split. Modifies `gain`."""
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        net_gain = gain[node] - ccp_alpha * TIE + gain[child] + gain[child + 1] if child else 0.0
        gain[node] = max(net_gain, 0.0)
        if net_gain <= 0:
            left[node] = 0
