"""The `gam` learner: a generalised additive model, as ridge regression on a spline basis."""

from dataclasses import dataclass, replace

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import LearnerTags
from subsemble.learners.linear.ridge import Ridge
from subsemble.learners.models import Model, Preprocessed
from subsemble.preprocessing.splines import MAX_SPLINES, Splines
from subsemble.runtime.checks import check_number
from subsemble.runtime.tags import saved_as


@saved_as("AdditiveModel")
@dataclass(eq=False, repr=False)
class AdditiveModel(Ridge):
    """An additive model: `ridge` on a linear term and cubic splines for each numeric column.

    Parameters
    ----------
    n_knots : int, default=8
        The knots per column, placed at its quantiles. Wide tables get fewer.
    """

    name = "gam"
    tags = LearnerTags(cost="medium", extrapolation="trend")

    n_knots: int = 8

    def check_parameters(self) -> None:
        check_number("n_knots", self.n_knots, 2, 100, integer=True)

    def estimate_memory(self, sample: Sample) -> float:
        return super().estimate_memory(sample) + 8 * 4 * len(sample) * MAX_SPLINES

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        sample = sample.take(rows)
        splines = Splines.fit(sample.features, self.n_knots)
        sample = replace(sample, features=splines.transform(sample.features))
        return Preprocessed(super().fit_rows(sample, np.arange(len(sample)), seed), [splines])
