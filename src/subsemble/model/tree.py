"""A fitted partition tree, which routes rows to subsets and formats their rules."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from subsemble.data.columns import Column
from subsemble.data.sample import Features
from subsemble.preprocessing.encoding import Encoder
from subsemble.runtime.tags import saved_as
from subsemble.trees.bins import MAX_CATEGORIES
from subsemble.trees.cart import Trees


@saved_as("Split")
@dataclass(frozen=True)
class Split:
    """`trees.kernel.Nodes` explains threshold and mask."""

    column: int
    threshold: float
    mask: int
    gain: float = 0.0
    gap: float = 0.0  # between the training values on either side of the threshold

    def goes_right(self, features: Features) -> np.ndarray:
        return Partition.from_splits({"": self}).apply(features) == 1


@saved_as("Partition")
@dataclass(frozen=True, eq=False)
class Partition:
    """Subsets are the leaves, from left to right. A path, such as "LR", identifies a node."""

    tree: Trees
    splits: dict[str, Split]

    @classmethod
    def from_splits(cls, splits: dict[str, Split]) -> Self:
        paths = ["", *(path + side for path in sorted(splits) for side in "LR")]
        node_ids = {path: node for node, path in enumerate(paths)}
        tree = Trees.zeros(np.array([0, len(paths)]), n_outputs=1)
        for path, split in splits.items():
            node = node_ids[path]
            tree.left[node], tree.column[node] = node_ids[path + "L"], split.column
            tree.threshold[node], tree.mask[node] = split.threshold, split.mask
        for subset, path in enumerate(list_leaf_paths(splits)):
            tree.value[node_ids[path]] = subset
        return cls(tree, dict(splits))

    def apply(self, features: Features) -> np.ndarray:
        return self.tree.sum_predictions(features.values, features.needs_masks)[:, 0].astype(int)

    def format_rules(self, encoder: Encoder) -> list[str]:
        return [format_rule(path, self.splits, encoder) for path in list_leaf_paths(self.splits)]


def list_leaf_paths(split_paths: Collection[str], root: str = "") -> list[str]:
    children = {path + side for path in split_paths for side in "LR"}
    return sorted(children.difference(split_paths)) or [root]


def format_rule(path: str, splits: dict[str, Split], encoder: Encoder) -> str:
    """The conjunction of the conditions on `path`, with one condition per column."""
    branches: dict[int, list[tuple[Split, bool]]] = {}
    for depth, side in enumerate(path):
        split = splits[path[:depth]]
        branches.setdefault(split.column, []).append((split, side == "R"))
    return " and ".join(_format_condition(encoder, j, branches[j]) for j in branches) or "all rows"


def _format_condition(encoder: Encoder, j: int, branches: list[tuple[Split, bool]]) -> str:
    column = encoder.encoded_columns[j]

    def is_selected(bit: int) -> bool:
        return all(bool(split.mask >> bit & 1) == right for split, right in branches)

    if column.kind == "category":
        categories = column.categories[: MAX_CATEGORIES - 1]
        names = [repr(category) for i, category in enumerate(categories) if is_selected(i + 1)]
        if len(column.categories) >= MAX_CATEGORIES and is_selected(MAX_CATEGORIES):
            names.append("any rarer category")
        text = f"{column.name} in {{{', '.join(names)}}}" if names else ""
    else:
        thresholds = [(_round_threshold(split), right) for split, right in branches]
        low = max((value for value, right in thresholds if right), default=-np.inf)
        high = min((value for value, right in thresholds if not right), default=np.inf)
        text = _format_interval(column, low, high)
    if not (encoder.has_missing[j] and is_selected(0)):
        return text
    return f"({text} or missing)" if text else f"{column.name} is missing"


def _round_threshold(split: Split) -> float:
    """The shortest decimal within a tenth of `split.gap` of the threshold."""
    shorter = (float(f"{split.threshold:.{digits}g}") for digits in range(1, 17))
    return next((x for x in shorter if abs(x - split.threshold) < split.gap / 10), split.threshold)


def _format_interval(column: Column, low: float, high: float) -> str:
    name, decode = column.name, column.decode
    if high <= low:
        return ""
    if np.isinf(low):
        return f"{name} is not missing" if np.isinf(high) else f"{name} < {decode(high)}"
    if np.isinf(high):
        return f"{name} >= {decode(low)}"
    return f"{decode(low)} <= {name} < {decode(high)}"
