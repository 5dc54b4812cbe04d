"""Level-one data: the out-of-fold predictions of the learners in one subset."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from subsemble.data.sample import Sample
from subsemble.learners.base import Fold, Job
from subsemble.learners.models import Model
from subsemble.model.ensemble import OWN, Origin
from subsemble.runtime.caching import Caching
from subsemble.runtime.tags import saved_as


@saved_as("CrossFit")
@dataclass(eq=False)
class CrossFit(Caching):
    """One learner's model and out-of-fold predictions."""

    learner: str
    n_rows: int  # that it was fitted on
    ids: np.ndarray  # of the rows of `predictions`
    predictions: np.ndarray  # (rows, outputs)
    counts: np.ndarray  # of the models that predicted each row; 0 if it was never held out
    model: Model | None = None
    fold_models: dict[Fold, Model] = field(default_factory=dict)  # only if they are needed later
    origin: Origin = OWN
    skip_reason: str = ""  # empty unless the learner is excluded from the stack

    @classmethod
    def make_empty(cls, job: Job) -> Self:
        sample = job.sample
        predictions = np.zeros((len(sample), sample.loss.n_outputs))
        counts = np.zeros(len(sample), np.float32)
        return cls(job.name, sample.n_user_rows, sample.ids, predictions, counts)

    @property
    def held_out(self) -> np.ndarray:
        return self.counts > 0

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.ids)

    def add_predictions(
        self, rows: np.ndarray, predictions: np.ndarray, counts: np.ndarray | int = 1
    ) -> None:
        """Update the running means of `rows`."""
        self.counts[rows] += counts
        fractions = counts / np.maximum(self.counts[rows], 1).astype(float)
        self.predictions[rows] += fractions[:, None] * (predictions - self.predictions[rows])

    def reindex(self, sample: Sample) -> Self:
        """For the rows of `sample`. A new row is predicted by the model of its fold."""
        positions = self._index.get_indexer(sample.ids)
        is_new = positions < 0
        predictions = np.where(is_new[:, None], 0.0, self.predictions[positions])
        counts = np.where(is_new, np.float32(0), self.counts[positions])
        result = replace(self, ids=sample.ids, predictions=predictions, counts=counts)
        for fold, model in self.fold_models.items() if is_new.any() else ():
            folds = sample.assigned_folds
            rows = np.flatnonzero(is_new & (folds.held_out if fold is None else folds.test[fold]))
            if len(rows):
                result.add_predictions(rows, model.predict(sample.features.take(rows)))
        return result


@saved_as("Node")
@dataclass(frozen=True, eq=False)
class LevelOne:
    """A subset's rows and cross-fits, which are the training data of its metalearner."""

    sample: Sample
    fits: list[CrossFit]  # those of `parent` come first
    parent: LevelOne | None = None
    skip_reasons: dict[str, str] = field(default_factory=dict)  # by learner

    def add_fits(self, fits: list[CrossFit]) -> Self:
        reasons = self.skip_reasons | {f.learner: f.skip_reason for f in fits if f.skip_reason}
        fits = self.fits + [fit for fit in fits if not fit.skip_reason]
        return replace(self, fits=fits, skip_reasons=reasons)

    @cached_property
    def held_out_rows(self) -> np.ndarray:
        """The rows that every learner has an out-of-fold prediction for."""
        return np.flatnonzero(np.all([fit.held_out for fit in self.fits], axis=0))

    def stack_predictions(self) -> np.ndarray:
        """Of shape (held-out rows, learners, outputs)."""
        return np.stack([fit.predictions[self.held_out_rows] for fit in self.fits], axis=1)
