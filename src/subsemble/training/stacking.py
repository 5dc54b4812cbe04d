"""Fit a subset's metalearner on its level-one data, and score the resulting stack."""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from subsemble.data.sample import Sample, select_fraction
from subsemble.losses import SquaredError
from subsemble.model.combiners import Combiner, Shrunk
from subsemble.model.ensemble import Member, Stack
from subsemble.training.level_one import LevelOne
from subsemble.training.metalearners import Metalearner

# The chi-squared statistic at which a subset's weights lie halfway from its parent's to its own.
HALFWAY_STATISTIC = 10


@dataclass(frozen=True)
class Score:
    """Sums over held-out rows, with the user's weights, so that they are additive over subsets."""

    loss: float = 0.0
    root_loss: float = 0.0  # of the first ancestor's metalearner, on the same rows
    irreducible_loss: float = 0.0  # of a perfect prediction
    dispersion: float = 0.0
    weight: float = 0.0
    n_rows: int = 0
    n_parameters: float = 0.0  # that were fitted to these rows
    residual: float = 0.0  # targets minus predictions, where that measures a bias of the mean

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def optimism(self) -> float:
        """By how much `loss` is too low, because its parameters were fitted to it, as in AIC."""
        return 2 * self.n_parameters * self.dispersion / max(self.n_rows, 1)

    def to_chi_squared(self, loss_decrease: float) -> float:
        return self.n_rows * loss_decrease / max(self.dispersion, 1e-12 * loss_decrease, 1e-300)


@dataclass(frozen=True, eq=False)
class ScoredStack:
    """A stack, with its predictions for the held-out rows and their score."""

    stack: Stack
    score: Score
    held_out: Sample
    predictions: np.ndarray
    has_forward_folds: bool  # Some rows were never held out.

    def subsample(self, fraction: float) -> Self:
        """Keep a fraction of the held-out rows, to bound the data that a worker returns."""
        sample = self.held_out.take(rows := select_fraction(self.held_out.ids, fraction))
        if self.has_forward_folds and sample.folds:  # The errors within one fold are dependent.
            sample = replace(sample, groups=sample.folds.labels)
        sample = replace(
            sample, folds=None, features=replace(sample.features, original=None, ngrams=None)
        )
        return replace(self, held_out=sample, predictions=self.predictions[rows])


def fit_stack(
    data: LevelOne, metalearner: Metalearner, parent: ScoredStack | None, keep_models: bool
) -> ScoredStack:
    """The weights are shrunk toward `parent`'s. Models of weight 0 stay only if `keep_models`."""
    level_one, sample = data.stack_predictions(), data.sample.take(data.held_out_rows)

    def predict(combiner: Combiner) -> np.ndarray:
        columns = level_one[:, : len(combiner.weights)]
        return sample.loss.clip_predictions(combiner.predict(columns, sample.features))

    combiner = root = metalearner.fit(level_one, sample)
    n_parameters = float(np.count_nonzero(combiner.weights))
    if parent is not None:
        inherited = Shrunk(combiner, parent.stack.combiner, own_fraction=0.0)
        fraction = _compute_own_fraction(sample, predict(combiner), predict(inherited), parent)
        combiner = root = replace(inherited, own_fraction=fraction)
    while isinstance(root, Shrunk):
        root = root.parent

    predictions, has_forward_folds = predict(combiner), len(sample) < len(data.sample)
    residual = 0.0
    if isinstance(sample.loss, SquaredError) and not has_forward_folds:  # else it measures drift
        residual = sample.mean_weight * float(sample.weight @ (sample.y - predictions[:, 0]))
    risks = map(sample.compute_risk, (predictions, predict(root), sample.targets))
    dispersion = sample.loss.compute_dispersion(sample.y, predictions, sample.weight)
    total = sample.total_weight
    loss, root_loss, irreducible = (total * risk for risk in risks)
    score = Score(
        loss, root_loss, irreducible, total * dispersion, total, len(sample), n_parameters, residual
    )

    members = []
    for i, fit in enumerate(data.fits):
        errors = sample.compute_risk(level_one[:, i]), sample.compute_squared_error(level_one[:, i])
        members.append(Member(fit.learner, fit.origin, fit.n_rows, *errors, fit.model))
    n_rows, mean = data.sample.n_user_rows, data.sample.compute_mean()
    stack = Stack(combiner, members, n_rows, mean, data.skip_reasons)
    stack = stack if keep_models else stack.drop_unused_models()
    return ScoredStack(stack, score, sample, predictions, has_forward_folds)


def _compute_own_fraction(
    sample: Sample, own: np.ndarray, inherited: np.ndarray, parent: ScoredStack
) -> float:
    """From the loss decrease of the subset's `own` predictions, relative to the noise."""
    # The parent's noise counts too, or a subset whose targets are all 0 would have none.
    parent_noise = parent.score.dispersion / parent.score.weight
    noise = sample.loss.compute_dispersion(sample.y, own, sample.weight)
    decrease = max(len(sample) * (sample.compute_risk(inherited) - sample.compute_risk(own)), 0.0)
    return decrease / (decrease + HALFWAY_STATISTIC * max(noise, parent_noise / 2, 1e-300))


def refit_stack(
    data: LevelOne, metalearner: Metalearner, cache: dict[LevelOne, ScoredStack]
) -> ScoredStack:
    """Fit the stack of `data` after those of its ancestors, which `cache` shares between calls."""
    if data not in cache:
        parent = refit_stack(data.parent, metalearner, cache) if data.parent else None
        cache[data] = fit_stack(data, metalearner, parent, keep_models=True)
    return cache[data]


def compute_design_effect(parent: ScoredStack, children: list[ScoredStack]) -> float:
    """The factor by which groups inflate the variance of the children's gain over `parent`."""
    if parent.held_out.groups is None:
        return 1.0

    def compute_losses(scored: ScoredStack) -> pd.Series:
        rows = scored.held_out
        losses = rows.loss.compute_losses(rows.y, scored.predictions)
        return pd.Series(rows.mean_weight * rows.weight * losses, rows.ids)

    gains = (compute_losses(parent) - pd.concat(map(compute_losses, children))).dropna()
    gains -= gains.mean()
    by_group = gains.groupby(pd.Series(parent.held_out.groups, parent.held_out.ids)).sum()
    return max(float(by_group @ by_group) / (float(gains @ gains) or 1.0), 1.0)
