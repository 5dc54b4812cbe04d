"""SRT's search within one partition: which nodes of the tree are grown and fitted."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import Fold, Job
from subsemble.learners.models import Model
from subsemble.model.ensemble import OWN
from subsemble.model.tree import Split, format_rule, list_leaf_paths
from subsemble.partition.grower import Grower
from subsemble.srt.parameters import SearchParameters
from subsemble.srt.subtrees import SubTrees, compute_split_optimism
from subsemble.training.context import Context
from subsemble.training.crossfit import CrossFitting, make_jobs
from subsemble.training.level_one import CrossFit, LevelOne
from subsemble.training.stacking import Score, ScoredStack, compute_design_effect

ROOT = "root"
N_RESIDUAL_SPLITS = 2  # that compete with CART's split under split="risk"


@dataclass(eq=False)
class Search:
    """Each node is fitted once, for all the sub-trees that it is a leaf of (section 4.3)."""

    context: Context
    params: SearchParameters
    partition: int
    sample: Sample
    path: str
    splits_above: dict[str, Split]
    warm_starts: dict[str, Model]  # by learner, from another partition
    root: LevelOne | None = None  # if it lies above this partition
    root_stack: ScoredStack | None = None
    root_fits: list[CrossFit] = field(default_factory=list)  # reindexed to this partition's rows
    level_one: dict[str, LevelOne] = field(default_factory=dict)  # of the fitted nodes, by path
    stacks: dict[str, ScoredStack] = field(default_factory=dict)

    def run(self) -> SubTrees:
        params, sample = self.params, self.context.clip_targets(self.sample)
        self.grower = grower = Grower(sample, params.tree, self.path)
        # The partitions come from a sample of the rows, so one may still exceed the start size.
        starts = grower.force_splits(params.start_size, self.path)
        forced = list(grower.splits)
        is_grown_first = params.search == "full" and params.split == "cart"
        steps = grower.compute_pruning_steps(starts) if is_grown_first else []
        self._assign_folds(list_leaf_paths(forced + [p for step in steps for p in step], self.path))
        if params.uses_partition_pilots and self.root is not None:
            self._fit_if_significant(starts)
        self._fit_nodes(starts)
        steps = self._fit_steps(steps) if is_grown_first else self._grow_while_fitting(starts)
        if self.context.is_past_deadline():
            self.context.report.unfinished.append("further splits")
        trees = SubTrees(self.stacks, self.level_one, self.path, grower.splits, forced, steps)
        return trees.select_best()

    def _assign_folds(self, leaves: list[str]) -> None:
        """Stratified by the leaves in tree order, so that the folds are balanced in every node."""
        strata = np.empty(len(self.sample), int)
        for leaf, path in enumerate(leaves):
            strata[self.grower.rows[path]] = leaf
        self.grower.sample = self.context.assign_folds(self.partition, self.grower.sample, strata)

    def _find_parent(self, path: str) -> str | None:
        """The nearest fitted ancestor within this partition, if nodes inherit."""
        ancestors = (path[:depth] for depth in reversed(range(len(path) * self.params.inherit)))
        return next((ancestor for ancestor in ancestors if ancestor in self.stacks), None)

    def _inherit_fits(self, path: str) -> LevelOne:
        """A node's level-one data before its own learners are fitted."""
        sample = self.grower.sample.take(self.grower.rows[path])
        parent, fits = self.root, self.root_fits
        if (parent_path := self._find_parent(path)) is not None:
            parent = self.level_one[parent_path]
            origin = f"depth {len(parent_path)}" if parent_path else ROOT
            fits = [replace(f, origin=origin) if f.origin == OWN else f for f in parent.fits]
        return LevelOne(sample, [fit.reindex(sample) for fit in fits], parent)

    def _describe_subset(self, path: str) -> str:
        splits = self.splits_above | self.grower.splits
        return f"the subset of {format_rule(path, splits, self.sample.features.encoder)}"

    def _make_jobs(self, path: str, inherited: LevelOne) -> list[Job]:
        folds: list[Fold] = [None, *range(self.context.n_folds)]
        starts = {name: dict.fromkeys(folds, model) for name, model in self.warm_starts.items()}
        for fit in inherited.fits:
            if fit.fold_models and fit.model is not None:
                starts[fit.learner] = fit.fold_models | {None: fit.model}
        tried = {fit.learner for fit in inherited.fits}
        tried.update(self.root.skip_reasons if self.root else ())
        library = {
            name: learner
            for name, learner in self.context.library.items()
            if name in self.params.subset_learners or name not in tried
        }
        seed, name = self.context.derive_seed(path or 0), self._describe_subset(path)
        sample = inherited.sample
        return make_jobs(library, sample, seed, name, is_regional=bool(path), warm_starts=starts)

    def _fit_nodes(self, paths: Iterable[str]) -> None:
        """Fit the nodes that are not fitted yet; by depth, if children inherit from parents."""
        new = sorted(set(paths).difference(self.stacks), key=lambda path: (len(path), path))
        for _, batch in groupby(new, key=lambda path: len(path) if self.params.inherit else 0):
            inherited, fitting = self._prepare_nodes(batch)
            self._add_nodes(inherited, fitting.run_all())

    def _fit_if_significant(self, paths: list[str]) -> None:
        """Fit the final models of a partition only if its folds improve on the root's models."""
        inherited, fitting = self._prepare_nodes(paths)
        self._add_nodes(inherited, fits := fitting.run_folds())
        score = sum((self.stacks[path].score for path in paths), Score())
        if score.loss + score.optimism < score.root_loss:
            self._add_nodes(inherited, fitting.run_all())
        else:
            reason = "its gain in this subset was not significant"
            self._add_nodes(
                inherited, [[replace(f, skip_reason=reason) for f in each] for each in fits]
            )

    def _prepare_nodes(self, paths: Iterable[str]) -> tuple[dict[str, LevelOne], CrossFitting]:
        inherited = {path: self._inherit_fits(path) for path in paths}
        jobs = [self._make_jobs(path, data) for path, data in inherited.items()]
        has_fallback = all(data.fits for data in inherited.values())
        return inherited, CrossFitting(self.context, jobs, has_fallback=has_fallback)

    def _add_nodes(self, inherited: dict[str, LevelOne], results: list[list[CrossFit]]) -> float:
        """Stack the nodes with their own fits, and return the sum of their losses."""
        for (path, data), fits in zip(inherited.items(), results, strict=True):
            parent_path = self._find_parent(path)
            parent = self.root_stack if parent_path is None else self.stacks[parent_path]
            self.level_one[path] = data = data.add_fits(fits)
            self.stacks[path] = self.context.fit_stack(data, self._describe_subset(path), parent)
        return sum(self.stacks[path].score.loss for path in inherited)

    def _fit_steps(self, steps: list[list[str]]) -> list[list[str]]:
        """Fit the sub-trees of a grown tree, and return those that finished before the deadline."""
        if np.isinf(self.context.deadline):
            self._fit_nodes(path for step in steps for path in list_leaf_paths(step))
            return steps
        for n_finished, step in enumerate(steps):
            if not self.context.is_past_deadline():
                self._fit_nodes(list_leaf_paths(step))
            if self.context.is_past_deadline():
                return steps[:n_finished]
        return steps

    def _grow_while_fitting(self, starts: list[str]) -> list[list[str]]:
        """Split the best leaf first, and grow no more of the tree than is evaluated."""
        self.grower.enqueue_splits(starts)
        steps = []
        while self.grower.queue and not self.context.is_past_deadline():
            path, split = self.grower.pop_best_split()
            inherited, fitting = self._select_split(path, split)
            children = [self.stacks[child] for child in inherited]
            gain = self.stacks[path].score.loss - sum(child.score.loss for child in children)
            if self.params.search == "penalised" and not self._exceeds_optimism(path, gain):
                continue  # The children keep their scores, but get no final models.
            self._add_nodes(inherited, fitting.run_all())
            if self.context.is_past_deadline():
                break
            steps.append([path])
            if self.params.search == "greedy" and gain <= 0:
                break
            self.grower.enqueue_splits([path + "L", path + "R"])
        return steps

    def _list_residual_splits(self, path: str) -> list[Split]:
        """Splits that separate the rows which the node predicts too high and too low."""
        if self.params.split != "risk":
            return []
        data, scored = self.level_one[path], self.stacks[path]
        gradient = data.sample.loss.compute_gradient(scored.held_out.targets, scored.predictions)
        residuals = np.zeros_like(data.sample.targets)
        residuals[data.held_out_rows] = -gradient
        largest = residuals[:, np.argmax((residuals**2).sum(axis=0).round(6))]
        splits = self.grower.iter_splits(path, data.sample.with_target(largest))
        return list(islice(splits, N_RESIDUAL_SPLITS))

    def _select_split(self, path: str, split: Split) -> tuple[dict[str, LevelOne], CrossFitting]:
        """Cross-validate CART's `split` and the residual splits. Return the best's pending fits."""
        candidates, trials = [split, *self._list_residual_splits(path)], []
        for split in {(s.column, s.threshold, s.mask): s for s in candidates}.values():
            inherited, fitting = self._prepare_nodes(self.grower.split(path, split))
            loss = self._add_nodes(inherited, fitting.run_folds())
            children = {child: (self.level_one[child], self.stacks[child]) for child in inherited}
            trials.append((loss, split, children, inherited, fitting))
        _, split, children, inherited, fitting = min(trials, key=lambda trial: trial[0])
        for child in self.grower.split(path, split):
            self.level_one[child], self.stacks[child] = children[child]
        return inherited, fitting

    def _exceeds_optimism(self, path: str, gain: float) -> bool:
        """Whether a split's gain exceeds the apparent gain of a useless one.

        That has two sources: the weights that the children add are scored on their own rows, and
        the split is the best of many. As in AIC, each parameter costs 2.
        """
        parent, sample = self.stacks[path], self.level_one[path].sample
        left, right = self.stacks[path + "L"], self.stacks[path + "R"]
        score = left.score + right.score
        n_added = max(score.n_parameters - parent.score.n_parameters, 1)
        optimism = n_added + compute_split_optimism(*sample.features.values.shape)
        exceeds_rounding = gain > 1e-14 * sample.constant_risk * sample.total_weight
        statistic = score.to_chi_squared(gain / compute_design_effect(parent, [left, right]))
        return exceeds_rounding and statistic > 2 * optimism
