"""The `forest` learner: a random forest, which can use out-of-bag rows instead of folds."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil, isqrt
from typing import Any

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import Job, Learner, Step, StepResult
from subsemble.learners.models import Model, Wrapper
from subsemble.learners.trees.tree import TreeModel
from subsemble.preprocessing.target_encoding import find_high_cardinality_factors
from subsemble.runtime.checks import check_number, check_optional_integers
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.seeds import derive_seed
from subsemble.runtime.tags import saved_as
from subsemble.trees.cart import GrowthResult, grow_trees
from subsemble.trees.kernel import Limits

# Rows x trees per kernel call. Batches are smaller if threads share the trees of one forest.
_BATCH_CELLS, _PARALLEL_BATCH_CELLS = 200_000, 80_000
_NODE_BYTES = 32
MIN_OUT_OF_BAG_TREES = 50  # with fewer, out-of-bag predictions are much worse than the forest's


@saved_as("Forest")
@dataclass(eq=False, repr=False)
class Forest(Learner):
    """Breiman's random forest.

    Parameters
    ----------
    n_estimators : int, default=500
    max_features : int or float, optional
        The number or fraction of columns tried per split. By default a third of the columns, or
        their square root for classification.
    min_split_size : int, optional
        The minimum rows to split a node, counting bootstrap duplicates: 6, or 2 for classification.
    min_leaf_size : int, default=1
    max_bins : int, default=1024
        A column with more distinct values is split only at this many quantiles.
    redraw : bool, default=True
        Sample more columns for a node while all sampled ones are constant. R's forests do not.
    out_of_bag : bool, optional
        If the folds are random and the weights are equal, grow one forest and use its out-of-bag
        predictions as level-one data. By default True if `n_estimators` is at least 50.
    """

    name = "forest"

    n_estimators: int = 500
    max_features: float | None = None
    min_split_size: int | None = None
    min_leaf_size: int = 1
    max_bins: int = 1024
    redraw: bool = True
    out_of_bag: bool | None = None

    def check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, integer=True)
        check_number("min_leaf_size", self.min_leaf_size, 1, integer=True)
        check_number("max_bins", self.max_bins, 3, 2**16, integer=True)
        check_optional_integers(self, min_split_size=2)
        if isinstance(self.max_features, float):
            check_number("max_features", self.max_features, 0, 1)
        else:
            check_optional_integers(self, max_features=1)

    def estimate_memory(self, sample: Sample) -> float:
        nodes_per_row = min(0.7, 4 / (self.min_split_size or 1), 1 / self.min_leaf_size)
        value_bytes = 8 * sample.loss.n_outputs
        node_bytes: float = _NODE_BYTES
        if self.min_leaf_size > 1 or (self.min_split_size or 2) > 2:  # Leaves can be impure.
            node_bytes += value_bytes / 2  # Half of the nodes are leaves.
        return len(sample) * (node_bytes * nodes_per_row * self.n_estimators + 4 * value_bytes)

    def get_rejection_reason(self, sample: Sample) -> str | None:
        reason = super().get_rejection_reason(sample)
        return reason and f"{reason} (a lower n_estimators or a higher min_leaf_size needs less)"

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        plan = self._plan_batches(len(rows), seed, _BATCH_CELLS)
        batches = [self._grow(sample, rows, *batch).trees for batch in plan]
        return TreeModel(batches, sample.target_offset, sample.loss.n_outputs)

    def make_steps(self, job: Job) -> list[Step]:
        sample, is_requested = job.sample, self.out_of_bag
        if is_requested is None:
            is_requested = self.n_estimators >= MIN_OUT_OF_BAG_TREES
        # Rows of high weight are never out of bag, and target encoding would leak a row's target.
        is_encoded = find_high_cardinality_factors(sample.features) or sample.features.encoder.texts
        is_valid = not (np.ptp(sample.weight) or is_encoded)
        if not (is_requested and is_valid and sample.assigned_folds.is_random):
            return super().make_steps(job)
        plan = self._plan_batches(len(sample), derive_seed(job.seed, None), _PARALLEL_BATCH_CELLS)
        return [Step(None, partial(self._fit_out_of_bag, sample, *batch)) for batch in plan]

    def merge(self, models: list[Any]) -> Model:
        """Concatenate the batches into one model, inside the wrappers (bounds) that they share."""
        if len(models) == 1:
            return models[0]
        if isinstance(models[0], Wrapper):
            return replace(models[0], model=self.merge([wrapper.model for wrapper in models]))
        return replace(models[0], batches=[batch for model in models for batch in model.batches])

    def _fit_out_of_bag(self, sample: Sample, n_trees: int, seed: int) -> StepResult:
        rows, features = np.arange(len(sample)), sample.features
        result = self._grow(sample, rows, n_trees, seed)
        model = TreeModel([result.trees], sample.target_offset, sample.loss.n_outputs)
        counts = result.bootstrap_counts.take(sample.get_layout(self.max_bins).positions, axis=1)
        totals = result.trees.sum_predictions(features.values, features.needs_masks, counts)
        n_out_of_bag = np.count_nonzero(counts == 0, axis=0)
        means = model.decode_outputs(totals / np.maximum(n_out_of_bag, 1)[:, None])
        return StepResult(model, is_final=True, predictions=[(rows, means, n_out_of_bag)])

    def _plan_batches(self, n_rows: int, seed: int, n_cells: int) -> list[tuple[int, int]]:
        """Return the number of trees and the seed of each batch."""
        n_trees = self.n_estimators
        n_batches = min(ceil(n_trees * n_rows / n_cells), n_trees)
        return [((n_trees + i) // n_batches, derive_seed(seed, i)) for i in range(n_batches)]

    def _grow(self, sample: Sample, rows: np.ndarray, n_trees: int, seed: int) -> GrowthResult:
        check_deadline()
        n_columns, has_classes = sample.features.values.shape[1], sample.loss.has_classes
        max_features = self.max_features
        if max_features is None:
            max_features = isqrt(n_columns) if has_classes else n_columns // 3
        elif isinstance(max_features, float):
            max_features *= n_columns
        limits = Limits(
            min_split_size=int(self.min_split_size or (2 if has_classes else 6)),
            min_leaf_size=int(self.min_leaf_size),
            max_features=max(int(max_features), 1),
            redraw=bool(self.redraw),
            bootstrap=True,
        )
        layout = sample.get_layout(self.max_bins)
        indices = np.sort(layout.positions[rows])
        result = grow_trees(layout.bins, layout.y, indices, limits, n_trees=n_trees, seed=seed)
        if sample.tree_targets.n_outputs > 1:
            result.trees = result.trees.compact()
        return result
