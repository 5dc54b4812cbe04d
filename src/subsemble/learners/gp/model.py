"""The fitted Gaussian process: a weighted sum of kernel functions centred on stored points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from subsemble.data.sample import Features
from subsemble.learners.gp import matern
from subsemble.learners.gp.matern_float32 import KernelExpansion
from subsemble.learners.gp.tuning import Hyperparameters
from subsemble.losses.links import from_scores
from subsemble.preprocessing.scaling import Scaler, quantize
from subsemble.runtime.caching import Caching
from subsemble.runtime.tags import saved_as

MAX_FLOAT32_ERROR = 0.02  # relative to the model's RMSE, so it adds 0.04% to the MSE


@saved_as("ProcessModel")
@dataclass(frozen=True, eq=False)
class GaussianProcessModel(Caching):
    scaler: Scaler
    hyperparameters: Hyperparameters
    points: np.ndarray  # scaled
    coefficients: np.ndarray  # (points, outputs), for standardised targets
    slope: float  # converts scores to the scale of y, or to log-odds for classification
    intercepts: np.ndarray
    single_precision: bool = False
    holds_rows: bool = True  # whether the points are the training rows

    def predict(self, features: Features) -> np.ndarray:
        scores = self.expand_binary_scores(self.compute_scores(self.scaler.transform(features)))
        scores = self.slope * scores + self.intercepts
        return scores if scores.shape[1] == 1 else from_scores("softmax", scores)

    def expand_binary_scores(self, scores: np.ndarray) -> np.ndarray:
        """Binary classification fits one output: the first class's score is its negative."""
        return scores if scores.shape[1] == len(self.intercepts) else np.hstack([-scores, scores])

    def compute_scores(self, queries: np.ndarray) -> np.ndarray:
        if self.single_precision:
            return self._expansion.evaluate(queries)
        scores = np.empty((len(queries), self.coefficients.shape[1]))
        for rows in matern.make_slices(0, len(queries), matern.TILE_ROWS):
            scores[rows] = self.compute_cross_covariance(queries[rows]) @ self.coefficients
        return scores

    def compute_cross_covariance(self, queries: np.ndarray) -> np.ndarray:
        """Of shape (queries, points)."""
        kernel = self.hyperparameters
        scaled = kernel.scale_points(queries)
        return matern.compute_covariance(scaled, self._scaled_points, kernel.variances)

    def select_precision(self, error: float) -> Self:
        """Use float32, unless the noise is so low that cancellation adds much to the RMSE."""
        single = replace(self, single_precision=True)
        probes = self.points[:: len(self.points) // 64 + 1]
        deviations = single.compute_scores(probes) - self.compute_scores(probes)
        is_accurate = np.sqrt(np.mean(deviations**2)) < MAX_FLOAT32_ERROR * error
        return single if is_accurate else replace(self, single_precision=False)

    def transfer_hyperparameters(self, scaler: Scaler, features: Features) -> Hyperparameters:
        """Return equivalent hyperparameters for the points that another `scaler` produces."""
        old_sources, new_sources = self.scaler.get_sources(features), scaler.get_sources(features)
        _, i_old, i_new = np.intersect1d(old_sources, new_sources, return_indices=True)
        ratios = scaler.output_scales[i_new] / self.scaler.output_scales[i_old]
        log_ratios = quantize(np.log(ratios))
        old, new = self.hyperparameters, Hyperparameters.from_sources(new_sources)
        new.logs[:, new.sources[i_new]] = old.logs[:, old.sources[i_old]] + log_ratios
        new.logs[:, -1] = old.logs[:, -1]
        return new

    @cached_property
    def _scaled_points(self) -> matern.Points:
        return self.hyperparameters.scale_points(self.points)

    @cached_property
    def _expansion(self) -> KernelExpansion:
        return KernelExpansion.from_points(self.points, self.coefficients, self.hyperparameters)
