"""A cubic spline basis for each numeric column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subsemble.data.sample import Features
from subsemble.runtime.tags import saved_as

DEGREE = 3
MAX_SPLINES = 600  # in total: a wide table gets fewer knots per column


@saved_as("Splines")
@dataclass(frozen=True, eq=False)
class Splines:
    knots: dict[int, np.ndarray]  # by column, relative to its median

    @classmethod
    def fit(cls, features: Features, n_knots: int) -> Self:
        columns, knots = np.flatnonzero(~features.encoder.categorical), {}
        quantiles = np.linspace(0, 1, min(n_knots, MAX_SPLINES // max(len(columns), 1)))
        for j in columns.tolist():
            x = np.nan_to_num(features.values[:, j] - features.encoder.medians[j])
            if len(quantiles) > 1 and len(np.unique(x)) > 2:
                knots[j] = np.unique(np.quantile(x, quantiles, method="nearest"))
        return cls(knots)

    def transform(self, features: Features) -> Features:
        """Append cumulative B-splines, so that a ridge penalises differences of coefficients."""
        from scipy.interpolate import BSpline  # slow to import

        blocks = [np.empty((len(features), 0))]
        for j, knots in self.knots.items():
            x = np.nan_to_num(features.values[:, j] - features.encoder.medians[j])
            padded = np.pad(knots, DEGREE, mode="edge")
            basis = BSpline.design_matrix(np.clip(x, knots[0], knots[-1]), padded, DEGREE).toarray()
            blocks.append(np.cumsum(basis[:, :0:-1], axis=1))
        return features.append_columns(np.hstack(blocks))
