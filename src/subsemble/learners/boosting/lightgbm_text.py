"""Converts LightGBM's text model format to `Trees`, which predict several times faster."""

import re

import numpy as np

from subsemble.losses.links import Link
from subsemble.trees.cart import Trees

_CATEGORICAL, _MISSING_LEFT, _HAS_MISSING = 1, 2, 8  # bits of a split's `decision_type`


def parse_trees(text: str, n_scores: int) -> list[Trees]:
    """Return the trees of each score. LightGBM interleaves them, one per score in each round."""
    blocks = text.split("\nTree=")[1:]
    return [_parse_blocks("\n".join(blocks[score::n_scores])) for score in range(n_scores)]


def compute_mean_outputs(text: str, link: Link) -> np.ndarray:
    """Return the mean training prediction after each round, for labels of mean 0 (log link: 1).

    A leaf's weight is the sum of its rows' Hessians. These are the sample weights for squared
    error, and proportional to weight x prediction before that round for the Poisson loss.
    """
    n_leaves, weights = _parse_field(text, "num_leaves"), _parse_field(text, "leaf_weight", float)
    if n_leaves[0] == 1:  # No split was found. Such a tree can only be the first.
        later_trees = "\n".join(text.split("\nTree=")[2:])
        later_means = compute_mean_outputs(later_trees, link) if later_trees else np.empty(0)
        return np.append(float(link == "log"), later_means)
    first_leaves = np.cumsum(n_leaves) - n_leaves
    totals = np.add.reduceat(weights, first_leaves)
    if link == "log":
        return np.append(totals[1:], totals[-1]) / totals[0]
    sums = np.add.reduceat(weights * _parse_field(text, "leaf_value", float), first_leaves)
    return np.cumsum(sums / totals)


def _parse_field(text: str, name: str, dtype: type = int) -> np.ndarray:
    """Return the values of the field `name`, concatenated over all trees."""
    return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype)


def _parse_blocks(text: str) -> Trees:
    """The children of a tree's split i become its nodes 2i + 1 and 2i + 2."""
    n_splits = _parse_field(text, "num_leaves") - 1
    roots, first_split = np.cumsum([0, *2 * n_splits + 1]), np.cumsum(n_splits) - n_splits
    tree = np.repeat(np.arange(len(n_splits)), n_splits)
    left = 2 * (np.arange(len(tree)) - first_split[tree]) + 1

    split_nodes, leaf_nodes = roots[tree], np.repeat(roots[:-1], n_splits + 1)
    for side, name in enumerate(("left_child", "right_child")):
        child, index = _parse_field(text, name), roots[tree] + left + side
        is_leaf = child < 0  # leaf j is written as ~j
        split_nodes[(first_split[tree] + child)[~is_leaf]] = index[~is_leaf]
        leaf_nodes[(first_split[tree] + tree + ~child)[is_leaf]] = index[is_leaf]

    trees = Trees.zeros(roots, n_outputs=1)
    trees.left[split_nodes], trees.column[split_nodes] = left, _parse_field(text, "split_feature")
    trees.threshold[split_nodes], trees.mask[split_nodes] = _parse_split_conditions(text)
    trees.value[leaf_nodes, 0] = _parse_field(text, "leaf_value", float)
    return trees


def _parse_split_conditions(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the threshold and the mask of each split."""
    flags, threshold = _parse_field(text, "decision_type"), _parse_field(text, "threshold", float)
    # If a column had no missing values in training, LightGBM treats them as 0.
    missing_right = np.where(flags & _HAS_MISSING, (flags & _MISSING_LEFT) == 0, threshold < 0)
    mask, categorical = missing_right.astype(np.uint64), (flags & _CATEGORICAL) > 0

    # The categories that go left are a bit set of one or two 32-bit words.
    sizes = np.diff(_parse_field(text, "cat_boundaries"))
    sizes = sizes[sizes > 0]
    words, starts = np.append(_parse_field(text, "cat_threshold"), 0), np.cumsum(sizes) - sizes
    left_bits = words[starts] | (np.where(sizes > 1, words[starts + 1], 0) << 32)
    threshold[categorical], mask[categorical] = np.inf, ~(left_bits.astype(np.uint64) << 1)
    return threshold, mask
