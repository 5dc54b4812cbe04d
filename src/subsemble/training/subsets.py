"""The result of a family's training, and the immutable ensemble that is built from it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from subsemble.data.sample import Sample
from subsemble.model.combiners import Shrunk
from subsemble.model.ensemble import Ensemble
from subsemble.model.routers import Router
from subsemble.runtime.seeds import derive_seed
from subsemble.runtime.tags import saved_as
from subsemble.training.intervals import fit_intervals
from subsemble.training.level_one import LevelOne
from subsemble.training.metalearners import Metalearner
from subsemble.training.stacking import Score, ScoredStack, refit_stack

INTERVAL_ROWS = 20_000  # the held-out rows whose errors the intervals are fitted on


class ScoredEnsemble(NamedTuple):
    ensemble: Ensemble
    risk: float  # estimated for new rows
    constant_risk: float


@saved_as("Subsets")
@dataclass(frozen=True, eq=False)
class Subsets:
    """A router, and for each subset its stack and, with `keep_level_one`, its level-one data."""

    router: Router
    stacks: list[ScoredStack]
    level_one: list[LevelOne]
    labels: list = field(default_factory=list)  # empty if the subsets are a tree's leaves

    def refit(self, metalearner: Metalearner) -> Self:
        """With another metalearner, on the same level-one data."""
        return replace(self, stacks=[refit_stack(data, metalearner, {}) for data in self.level_one])

    def drop_stacks(self) -> Self:
        """Only what `refit` needs."""
        return replace(self, stacks=[])

    def drop_unused_models(self) -> Self:
        """As if the level-one data had not been kept."""
        stacks = [replace(each, stack=each.stack.drop_unused_models()) for each in self.stacks]
        return replace(self, stacks=stacks)

    def count_parameters(self) -> float:
        """Those fitted on the held-out rows, which make the held-out risk optimistic."""
        return self.score.n_parameters

    @property
    def score(self) -> Score:
        return sum((scored.score for scored in self.stacks), Score())

    def build_ensemble(self, template: Ensemble, seed: int, with_intervals: bool) -> ScoredEnsemble:
        """`template`, with this router, these stacks and their intervals."""
        total, stacks, samples, predictions = self.score, {}, [], []
        for index, scored in enumerate(self.stacks):
            stacks[index], shift = scored.stack, 0.0
            if isinstance(combiner := scored.stack.combiner, Shrunk):
                shift = _compute_mean_shift(scored.score, total)
                stacks[index] = replace(scored.stack, combiner=replace(combiner, intercept=shift))
            scored = scored.subsample(INTERVAL_ROWS / total.n_rows)
            samples.append(scored.held_out)
            predictions.append(scored.predictions + shift)
        # In dispersions per row, as in Akaike's final prediction error.
        n_parameters = min(self.count_parameters(), total.n_rows / 2)
        optimism = 2 * n_parameters / (total.n_rows - n_parameters)
        sample, intervals = Sample.join(samples), None
        if with_intervals:
            clipped = np.clip(np.vstack(predictions), *template.bounds)
            seed = derive_seed(seed, "intervals")
            intervals = fit_intervals(sample, clipped, np.sqrt(1 + optimism), seed)
        ensemble = replace(template, router=self.router, stacks=stacks, intervals=intervals)
        risk = (total.loss + optimism * total.dispersion) / total.weight
        return ScoredEnsemble(ensemble, risk, sample.constant_risk)


@saved_as("Kept")
@dataclass(frozen=True, eq=False)
class TrainingState:
    """What an estimator retains with `keep_level_one=True`."""

    subsets: Subsets  # without stacks
    row_ids: np.ndarray  # for each of the user's rows; -1 for one of weight 0
    row_subsets: np.ndarray | None  # by row id, in a random Subsemble
    seed: int
    is_weighted: bool

    @property
    def n_rows(self) -> int:
        return sum(len(data.sample) for data in self.subsets.level_one)


def _compute_mean_shift(score: Score, total: Score) -> float:
    """Inherited models bias a subset toward the others, and a noisy subset relies on them most.

    With skewed targets the noisy subsets are the high ones, so the overall mean is too low. Each
    subset compensates in proportion to its noise, which adds the least risk.
    """
    return total.residual / total.loss * score.loss / score.weight if total.loss else 0.0
