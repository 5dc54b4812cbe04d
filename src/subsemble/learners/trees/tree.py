"""The `tree` learner, and the fitted model that it shares with `forest`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.learners.base import Learner
from subsemble.learners.models import Model
from subsemble.runtime.checks import check_number
from subsemble.runtime.tags import saved_as
from subsemble.trees import kernel
from subsemble.trees.cart import Trees, grow_trees
from subsemble.trees.kernel import Limits


@saved_as("TreeModel")
@dataclass(frozen=True, eq=False)
class TreeModel:
    """The mean of several trees, stored in the batches in which they were grown."""

    batches: list[Trees]
    target_offset: float
    n_outputs: int

    def predict(self, features: Features) -> np.ndarray:
        values, masked = features.values, features.needs_masks
        totals: Any = sum(batch.sum_predictions(values, masked) for batch in self.batches)
        return self.decode_outputs(totals / sum(map(len, self.batches)))

    def decode_outputs(self, means: np.ndarray) -> np.ndarray:
        """Invert the encoding of `Sample.tree_targets`."""
        if self.n_outputs == 1:
            return means + self.target_offset
        return np.clip(np.hstack([1 - means, means]) if self.n_outputs == 2 else means, 0, 1)


@saved_as("Tree")
@dataclass(eq=False, repr=False)
class Tree(Learner):
    """One pruned CART tree, with rpart's defaults.

    Parameters
    ----------
    min_split_size, min_leaf_size : int, default=20 and 7
        The minimum number of rows to split a node, and in a leaf.
    cp : float, default=0.01
        Complexity penalty: a branch must remove this fraction of the root's risk per split.
    max_depth : int, default=30
    """

    name = "tree"

    min_split_size: int = 20
    min_leaf_size: int = 7
    cp: float = 0.01
    max_depth: int = 30

    def check_parameters(self) -> None:
        check_number("min_split_size", self.min_split_size, 2, integer=True)
        check_number("min_leaf_size", self.min_leaf_size, 1, integer=True)
        check_number("max_depth", self.max_depth, 0, integer=True)
        check_number("cp", self.cp, 0, 1)

    def estimate_memory(self, sample: Sample) -> float:
        return sample.features.values.nbytes

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        mse = sample.compute_squared_error(sample.compute_mean(rows), rows)
        ccp_alpha = self.cp * mse * sample.weight[rows].sum()
        sizes = int(self.min_split_size), int(self.min_leaf_size), int(self.max_depth)
        limits = Limits(*sizes, min_risk=ccp_alpha)
        result = grow_trees(sample.features.get_bins(), sample.tree_targets, rows, limits)
        kernel.prune(result.trees.left, result.gain, ccp_alpha)
        return TreeModel([result.trees], sample.target_offset, sample.loss.n_outputs)
