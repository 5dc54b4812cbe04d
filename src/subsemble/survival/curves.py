"""Fitted survival models. Each predicts a row's survival probability at the knots of a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subsemble.data.sample import Features
from subsemble.learners.models import Model, Wrapper
from subsemble.runtime.tags import saved_as
from subsemble.survival.outcomes import Outcomes

MAX_KNOTS = 100


@saved_as("TimeGrid")
@dataclass(frozen=True, eq=False)
class TimeGrid:
    knots: np.ndarray  # event times, of which the last is the latest
    is_discrete: bool  # Every event time is a knot.

    @classmethod
    def from_outcomes(cls, outcomes: Outcomes) -> Self:
        if len(knots := np.unique(outcomes.time[outcomes.event])) <= MAX_KNOTS:
            return cls(knots, is_discrete=True)
        quantiles = outcomes.compute_event_quantiles(np.linspace(0, 1, MAX_KNOTS))
        return cls(np.unique(quantiles), is_discrete=False)

    def predict(self, model: Model, features: Features, times: np.ndarray) -> np.ndarray:
        return features.map_batches(lambda batch: self.interpolate(model.predict(batch), times))

    def interpolate(self, curves: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Evaluate curves in steps or linearly. They are 1 before the knots, and constant after."""
        positions = np.searchsorted(self.knots, times, side="right").astype(float)
        if not self.is_discrete:
            positions = np.interp(times, self.knots, np.arange(1, len(self.knots) + 1), left=0)
        curves, before = np.insert(curves, 0, 1.0, axis=1), positions.astype(int)
        start, end = curves[:, before], curves[:, np.minimum(before + 1, len(self.knots))]
        return np.clip(start + (positions - before) * (end - start), end, start)


@saved_as("ProportionalHazards")
@dataclass(frozen=True, eq=False)
class ProportionalHazards:
    columns: np.ndarray  # of the dense matrix
    coefficients: np.ndarray
    score_range: tuple[float, float]  # of the training rows
    cumulative_hazard: np.ndarray  # at the knots, for the highest score

    def predict(self, features: Features) -> np.ndarray:
        scores = np.clip(features.dense[:, self.columns] @ self.coefficients, *self.score_range)
        return np.exp(-np.outer(np.exp(scores - self.score_range[1]), self.cumulative_hazard))


@saved_as("PeriodHazards")
@dataclass(frozen=True, eq=False)
class PeriodHazards(Wrapper):
    """`model` is a classifier of whether the event occurs in a period that the row has reached."""

    period_columns: np.ndarray  # (periods, columns) that describe each period to `model`
    exposures: np.ndarray  # (periods, knots): the fraction of a period's hazard that has passed

    def predict(self, features: Features) -> np.ndarray:
        rows, periods = np.indices((len(features), len(self.exposures))).reshape(2, -1)
        expanded = append_periods(features, rows, self.period_columns[periods])
        no_event = expanded.map_batches(self.model.predict)[:, 0].reshape(len(features), -1)
        return np.exp(np.log(np.clip(no_event, 1e-9, 1)) @ self.exposures)


def append_periods(features: Features, rows: np.ndarray, columns: np.ndarray) -> Features:
    """Return a row for each of `rows`, with the `columns` of its period appended."""
    repeated = features.gather(rows)
    expanded = repeated.append_columns(columns)
    expanded.ngrams, original = repeated.ngrams, repeated.original
    if isinstance(original, np.ndarray):  # for external estimators
        expanded.original = np.hstack([original, columns])
    elif original is not None:
        names = ["period", "period_log_odds"] if features.encoder.has_names else [-1, -2]
        expanded.original = original.copy()
        expanded.original[names] = columns
    return expanded


@saved_as("SurvivalEnsemble")
@dataclass(frozen=True, eq=False)
class SurvivalEnsemble:
    grid: TimeGrid
    learners: list[str]
    models: list[Model | None]  # None for a weight of 0
    weights: np.ndarray
    risks: np.ndarray

    def predict(self, features: Features) -> np.ndarray:
        pairs = zip(self.weights, self.models, strict=True)
        curves = np.sum([w * model.predict(features) for w, model in pairs if model], axis=0)
        # Rounding may break the bounds and the order, by a few units in the last place.
        return np.minimum.accumulate(np.clip(curves, 0, 1), axis=1)
