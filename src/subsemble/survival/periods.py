"""Discrete-time hazards: survival as classification, with a row per subject and period at risk."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from subsemble.data.folds import Folds
from subsemble.data.sample import Sample
from subsemble.learners.models import Model
from subsemble.losses import ClassLogLoss
from subsemble.survival.curves import PeriodHazards, append_periods
from subsemble.survival.outcomes import Outcomes

MIN_EVENTS = 10  # per period


@dataclass(frozen=True, eq=False)
class Periods:
    """Within a period, every row's hazard has the shape of the overall one."""

    outcomes: Outcomes
    ends: np.ndarray  # A period includes its end.

    @classmethod
    def from_outcomes(cls, outcomes: Outcomes, count: int) -> Self:
        """The periods have equally many events."""
        count = min(count, max(int(outcomes.event.sum()) // MIN_EVENTS, 1))
        levels = np.arange(1, count + 1) / count
        return cls(outcomes, np.unique(outcomes.compute_event_quantiles(levels)))

    def compute_exposures(self, times: np.ndarray) -> np.ndarray:
        """Return the fraction of each period's cumulative hazard that lies before each time."""
        edges = np.append(0.0, self.outcomes.estimate_cumulative_hazard(self.ends))[:, None]
        hazard = self.outcomes.estimate_cumulative_hazard(times)
        return np.clip((hazard - edges[:-1]) / np.diff(edges, axis=0), 0, 1)

    @cached_property
    def columns(self) -> np.ndarray:
        """A period's position, and the log-odds of its overall hazard, both centred."""
        survival = np.append(1.0, self.outcomes.estimate_survival(self.ends))
        log_odds = logit(np.clip(1 - survival[1:] / survival[:-1], 1e-3, 1 - 1e-3))
        columns = np.column_stack([np.arange(len(self.ends)), log_odds])
        return columns - np.median(columns, axis=0)

    def expand(self, sample: Sample) -> Sample:
        """A censored subject counts in the periods of which it was observed for at least half."""
        event, time = self.outcomes.event, self.outcomes.time
        is_event = event[:, None] & (
            np.searchsorted(self.ends, time)[:, None] == range(len(self.ends))
        )
        rows, periods = np.nonzero(is_event | (self.compute_exposures(time).T >= 0.5))
        features = append_periods(sample.features, rows, self.columns[periods])
        y, loss = is_event[rows, periods].astype(int), ClassLogLoss(np.arange(2))
        groups = rows if sample.groups is None else sample.groups[rows]
        folds = Folds(sample.assigned_folds.train, sample.assigned_folds.test).take(rows)
        expanded = Sample(features, y, loss, np.arange(len(rows)), groups=groups, folds=folds)
        arrays = {name: getattr(sample, name) for name in ("user_weight", "multiplicity")}
        return replace(expanded, **{name: a[rows] for name, a in arrays.items() if a is not None})

    def wrap(self, classifier: Model, knots: np.ndarray) -> Model:
        return PeriodHazards(classifier, self.columns, self.compute_exposures(knots))
