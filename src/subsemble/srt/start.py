"""SRT above its start size: split into partitions, and search each separately (section 4.4)."""

from dataclasses import replace
from functools import partial

import numpy as np

from subsemble.data.folds import Folds
from subsemble.data.sample import Sample
from subsemble.learners.models import Model
from subsemble.model.tree import Partition, Split, list_leaf_paths
from subsemble.partition.grower import Grower
from subsemble.srt.parameters import SearchParameters
from subsemble.srt.search import ROOT, Search
from subsemble.srt.subtrees import SelectedTree, SubTrees
from subsemble.training.context import Context
from subsemble.training.crossfit import cross_fit, make_jobs
from subsemble.training.data import Data
from subsemble.training.level_one import LevelOne
from subsemble.training.stacking import Score, ScoredStack

MIN_SAMPLED_ROWS = 100  # A node with fewer rows in the sample is split later, on all its rows.
# By stage. The gain varies among partitions, so a single pilot would often discard useful ones.
PILOT_COUNTS = 2, 4
# The required gain, relative to the risk. It rises with the partition count, as their cost does.
MIN_GAIN, GAIN_PER_PARTITION, MAX_GAIN = 0.002, 0.0005, 0.04

type Root = tuple[ScoredStack, LevelOne]  # the fit on all rows, which the partitions inherit


def fit_tree(context: Context, data: Data, params: SearchParameters) -> SelectedTree:
    root, splits = None, {}
    if data.n_rows > params.start_size:
        root = _fit_root(context, data, params) if params.inherit else None
        if root is not None and context.is_past_deadline():
            context.report.unfinished.append("the subsets")
            return _select_root(root, "time_limit was reached")
        splits = _split_to_start_size(context, data, params)
    router, n_partitions = Partition.from_splits(splits), len(splits) + 1
    root = root if splits else None  # Without a split, the one partition is the root itself.
    sent_root = root if root is None or context.keeps_level_one else _strip_rows_and_models(*root)

    def search(partitions: list[int], warm_starts: dict[str, Model]) -> dict[int, SubTrees]:
        task = partial(_search_partition, params, splits, sent_root, warm_starts)
        results = data.fit_subsets(context, router, task, partitions) if partitions else []
        return dict(zip(partitions, results, strict=True))

    if root is None:
        return SelectedTree.from_partitions(splits, [*search([*range(n_partitions)], {}).values()])

    results: dict[int, SubTrees] = {}
    warm_starts: dict[str, Model] = {}
    required_gain = min(MIN_GAIN + GAIN_PER_PARTITION * n_partitions, MAX_GAIN)
    for pilots in _plan_pilot_stages(n_partitions):
        results |= search(pilots, warm_starts)
        gain = _estimate_gain(_sum_scores(results), root[0].score)
        if params.uses_partition_pilots and gain < required_gain:
            return _select_root(root, f"their pilot lowered the risk by {max(gain, 0):.2%}")
        warm_starts = warm_starts or _collect_warm_starts(results)
    results |= search([j for j in range(n_partitions) if j not in results], warm_starts)
    tree = SelectedTree.from_partitions(splits, [results[j] for j in range(n_partitions)])
    stacks = [_attach_root_models(leaf, root[1], context.keeps_level_one) for leaf in tree.stacks]
    return replace(tree, stacks=stacks)


def _plan_pilot_stages(n_partitions: int) -> list[list[int]]:
    """Evenly spaced partitions. Two of many may pass by chance, so a second stage confirms them."""
    stages: list[list[int]] = []
    remaining = np.arange(n_partitions)
    for count in PILOT_COUNTS:
        if stages and len(remaining) < 2 * count:  # Too little work is left to save.
            break
        count = min(count, len(remaining) - 1)
        positions = (len(remaining) * (np.arange(count) + 0.5) // count).astype(int)
        stages.append(remaining[positions].tolist())
        remaining = np.delete(remaining, positions)
    return stages


def _collect_warm_starts(pilots: dict[int, SubTrees]) -> dict[str, Model]:
    """The pilots saw no row of the other partitions, so any fold may start from their models."""
    return {
        member.learner: member.model
        for leaf in _list_leaves(pilots)
        for member, weight in zip(leaf.stack.members, leaf.stack.combiner.weights, strict=True)
        if member.origin != ROOT and member.model is not None and weight
    }


def _split_to_start_size(
    context: Context, data: Data, params: SearchParameters
) -> dict[str, Split]:
    sample = context.clip_targets(data.subsample, report=False)
    fraction = len(sample) / data.n_rows
    grower = Grower(sample, params.tree)
    min_rows = MIN_SAMPLED_ROWS if fraction < 1 else 0
    grower.force_splits(max(params.start_size * fraction, min_rows), "")
    return grower.splits


def _assign_root_folds(context: Context, sample: Sample) -> Sample:
    """From the row ids alone, so that every worker assigns the same folds."""
    if sample.folds is not None:
        return sample
    seed = context.derive_seed("root folds")
    return replace(sample, folds=Folds.from_hashes(sample.ids, context.n_folds, seed))


def _fit_root(context: Context, data: Data, params: SearchParameters) -> Root | None:
    """Fit the scalable learners on all rows that are in memory. None if they all fail."""
    library = {name: context.library[name] for name in params.root_learners}
    sample = _assign_root_folds(context, context.clip_targets(data.local_sample, report=False))
    jobs = make_jobs(library, sample, context.derive_seed("root"), name := "the subset of all rows")
    is_sampled = len(sample) < data.n_rows
    fits = cross_fit(context, jobs, keep_folds=is_sampled, use_pilot=context.uses_pilots)
    if not (level_one := LevelOne(sample, []).add_fits(fits)).fits:
        return None
    scored = context.fit_stack(level_one, name)
    stack = replace(scored.stack, n_rows=max(data.n_rows, sample.n_user_rows))
    return replace(scored, stack=stack), level_one


def _strip_rows_and_models(scored: ScoredStack, data: LevelOne) -> Root:
    """For the workers. Each partition's result would otherwise hold a copy of the models."""
    scored = replace(scored.subsample(0.0), stack=replace(scored.stack, members=[]))
    fits = [replace(fit, model=None) for fit in data.fits]
    return scored, replace(data, sample=scored.held_out, fits=fits)


def _attach_root_models(leaf: ScoredStack, root: LevelOne, keep_all: bool) -> ScoredStack:
    stack, models = leaf.stack, {fit.learner: fit.model for fit in root.fits}
    members = [
        replace(m, model=models[m.learner]) if m.origin == ROOT and (weight or keep_all) else m
        for m, weight in zip(stack.members, stack.combiner.weights, strict=True)
    ]
    reasons = {name: f"on all rows, {reason}" for name, reason in root.skip_reasons.items()}
    stack = replace(stack, members=members, skip_reasons=reasons | stack.skip_reasons)
    return replace(leaf, stack=stack)


def _select_root(root: Root, reason: str) -> SelectedTree:
    scored, data = root
    data = replace(data, skip_reasons=data.skip_reasons | {"(subsets)": reason})
    stack = replace(scored.stack, skip_reasons=data.skip_reasons)
    trees = SubTrees({"": replace(scored, stack=stack)}, {"": data}).select_best()
    return SelectedTree.from_partitions({}, [trees])


def _list_leaves(partitions: dict[int, SubTrees]) -> list[ScoredStack]:
    return [each.stacks[path] for each in partitions.values() for path in each.leaves]


def _sum_scores(partitions: dict[int, SubTrees]) -> Score:
    return sum((leaf.score for leaf in _list_leaves(partitions)), Score())


def _estimate_gain(pilots: Score, root: Score) -> float:
    """As a fraction of the risk on all rows: a partition's own risk may be a negligible part."""
    decrease = (pilots.root_loss - pilots.loss - pilots.optimism) / pilots.weight
    return decrease / max((root.loss - root.irreducible_loss) / root.weight, 1e-300)


def _search_partition(
    params: SearchParameters,
    splits: dict[str, Split],
    root: Root | None,
    warm_starts: dict[str, Model],
    context: Context,
    partition: int,
    sample: Sample,
) -> SubTrees:
    path = list_leaf_paths(splits)[partition]
    search = Search(context, params, partition, sample, path, splits, warm_starts)
    if root is not None:
        search.root_stack, search.root = root
        rows = _assign_root_folds(context, sample)
        fits = (fit.reindex(rows) for fit in search.root.fits)
        search.root_fits = [replace(fit, origin=ROOT, fold_models={}) for fit in fits]
    result = search.run()
    if context.keeps_level_one:
        return result
    stacks = {p: result.stacks[p].subsample(context.interval_fraction) for p in result.leaves}
    return replace(result, stacks=stacks, level_one={})
