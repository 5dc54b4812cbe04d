"""Nested sub-trees whose nodes are fitted, and the choice among them (section 4.2)."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from subsemble.model.tree import Partition, Split, list_leaf_paths
from subsemble.runtime.tags import saved_as
from subsemble.training.level_one import LevelOne
from subsemble.training.metalearners import Metalearner
from subsemble.training.stacking import ScoredStack, refit_stack
from subsemble.training.subsets import Subsets


def compute_split_optimism(n_rows: int, n_columns: int) -> float:
    """In parameters: a split is the best of about p log(n) independent candidates."""
    return float(np.log(n_columns * np.log(max(n_rows, 3))))


@saved_as("SubTrees")
@dataclass(frozen=True, eq=False)
class SubTrees:
    """Below `root`, the first sub-tree makes the `forced` splits, and each step adds some."""

    stacks: dict[str, ScoredStack]  # by path
    level_one: dict[str, LevelOne]
    root: str = ""
    splits: dict[str, Split] = field(default_factory=dict)
    forced: list[str] = field(default_factory=list)
    steps: list[list[str]] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # of each sub-tree, set by `select_best`
    n_taken: int = 0  # the steps of the selected sub-tree

    def select_best(self) -> Self:
        """Select the sub-tree whose stacks have the lowest loss. Ties go to the smaller."""

        def sum_losses(paths: list[str]) -> float:
            return sum(self.stacks[path].score.loss for path in paths)

        starts = list_leaf_paths(self.forced, self.root)
        changes = [sum_losses(starts)]
        for step in self.steps:
            replaced = [path for path in step if path == self.root or path[:-1] not in step]
            changes.append(sum_losses(list_leaf_paths(step)) - sum_losses(replaced))
        losses = np.cumsum(changes)
        samples = [self.level_one[path].sample for path in starts]
        rounding = 1e-16 * sum(sample.constant_risk * sample.total_weight for sample in samples)
        n_taken = int(np.argmax(losses <= losses.min() + 1e-9 * losses[0] + rounding))
        return replace(self, losses=losses.tolist(), n_taken=n_taken)

    @property
    def selected_splits(self) -> dict[str, Split]:
        taken = [path for step in self.steps[: self.n_taken] for path in step]
        return {path: self.splits[path] for path in self.forced + taken}

    @property
    def leaves(self) -> list[str]:
        return list_leaf_paths(self.selected_splits, self.root)


@saved_as("ChosenTree")
@dataclass(frozen=True, eq=False, kw_only=True)
class SelectedTree(Subsets):
    """Joins the sub-trees that the partitions selected into one tree and one sequence."""

    splits_above: dict[str, Split]
    partitions: list[SubTrees]

    @classmethod
    def from_partitions(cls, splits_above: dict[str, Split], partitions: list[SubTrees]) -> Self:
        splits, stacks, level_one = dict(splits_above), [], []
        for each in partitions:
            splits |= each.selected_splits
            stacks += [each.stacks[path] for path in each.leaves]
            level_one += [each.level_one[path] for path in each.leaves if each.level_one]
        router = Partition.from_splits(splits)
        return cls(router, stacks, level_one, splits_above=splits_above, partitions=partitions)

    def refit(self, metalearner: Metalearner) -> Self:
        cache: dict[LevelOne, ScoredStack] = {}
        partitions = []
        for each in self.partitions:
            stacks = {p: refit_stack(each.level_one[p], metalearner, cache) for p in each.level_one}
            partitions.append(replace(each, stacks=stacks).select_best())
        return self.from_partitions(self.splits_above, partitions)

    def drop_stacks(self) -> Self:
        return replace(self, stacks=[], partitions=[replace(p, stacks={}) for p in self.partitions])

    def count_parameters(self) -> float:
        n_columns = self.stacks[0].held_out.features.values.shape[1]
        split_optimism = compute_split_optimism(self.score.n_rows, n_columns)
        return self.score.n_parameters + (len(self.stacks) - 1) * split_optimism

    def mark_forced_leaves(self) -> np.ndarray:
        """Whether each leaf's last split was forced by `start_size`."""
        forced = set(self.splits_above).union(*(each.forced for each in self.partitions))
        leaves = [path for each in self.partitions for path in each.leaves]
        return np.array([path != "" and path[:-1] in forced for path in leaves])

    def compute_selection_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The subset count and the risk of each sub-tree.

        The steps that were taken come first, so the lowest risk marks the selected sub-tree.
        """
        taken, declined = [], []
        for each in self.partitions:
            changes = list(zip(map(len, each.steps), np.diff(each.losses), strict=True))
            taken += changes[: each.n_taken]
            declined += changes[each.n_taken :]
        n_first = sum(len(each.forced) + 1 for each in self.partitions)
        first = n_first, sum(each.losses[0] for each in self.partitions)
        counts, losses = np.cumsum([first, *taken, *declined], axis=0).T
        return counts.astype(int), np.maximum(losses, 0) / self.score.weight
