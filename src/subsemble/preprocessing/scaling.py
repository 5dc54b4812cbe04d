"""Robust standardisation and rank features, for distance-based and gradient-based learners."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.preprocessing.screening import MIN_COLLINEAR, find_collinear_axes, screen_features
from subsemble.runtime.compilation import compile_loop
from subsemble.runtime.tags import saved_as

SOFT_LIMIT = 4.0  # in standard deviations: the asymptote of the soft clipping
GRID = 2.0**-16
N_KNOTS = 17
MAX_COLLINEAR_KEPT = 50
MAX_RANKED = 100  # with more numeric columns, ranks would double an already high cost


def quantize(values: np.ndarray) -> np.ndarray:
    """Round to multiples of GRID. Training would amplify unit-dependent rounding errors."""
    steps = values * (1 / GRID)
    return np.multiply(np.rint(steps, out=steps), GRID, out=steps)


@saved_as("Scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises and soft-clips numeric columns, keeps binary ones, and drops constant ones.

    With `augment`, it appends the ranks of the numeric columns, which spread out skewed values. It
    also screens a wide table, and prepends the principal components of a collinear one.
    """

    columns: np.ndarray  # indices into the dense matrix, numeric columns first
    center: np.ndarray
    scale: np.ndarray
    ranked: np.ndarray  # indices into `columns`
    knots: np.ndarray  # (ranked columns, quantiles)
    ranks: np.ndarray  # of the knots
    axes: np.ndarray  # (dense columns, components), for a collinear table
    offsets: np.ndarray  # of the components

    @classmethod
    def fit(cls, sample: Sample, augment: bool = False) -> Self:
        features, dense = sample.features, sample.features.dense
        is_kept = np.ptp(dense, axis=0) > 0
        n_numeric = np.count_nonzero(~features.encoder.categorical)
        axes = np.empty((dense.shape[1], 0))
        if augment:
            numeric = np.flatnonzero(is_kept[:n_numeric])
            axes = _fit_components(dense, numeric)
            if axes.shape[1]:  # The components represent the dropped columns.
                stride = len(numeric) // MAX_COLLINEAR_KEPT + 1
                is_kept[np.delete(numeric, np.s_[::stride])] = False
            is_kept &= np.isin(np.arange(len(is_kept)), screen_features(dense, sample))
        columns = np.flatnonzero(is_kept) if is_kept.any() else np.zeros(1, int)
        n_kept_numeric = np.count_nonzero(is_kept[:n_numeric])
        ordered = np.sort(dense[:, columns[:n_kept_numeric]], axis=0)
        n_trimmed = min(len(dense) // 100 + 1, (len(dense) - 1) // 2)
        trimmed = np.clip(ordered, ordered[n_trimmed], ordered[-1 - n_trimmed])
        trimmed = np.where(trimmed[0] < trimmed[-1], trimmed, ordered)
        center, scale = np.zeros(len(columns)), np.where(is_kept[columns], 1.0, np.inf)
        center[:n_kept_numeric], scale[:n_kept_numeric] = trimmed.mean(axis=0), trimmed.std(axis=0)

        knots = ordered[np.linspace(0, len(dense) - 1, N_KNOTS).astype(int)].T
        with_ranks = augment and int(n_kept_numeric) <= MAX_RANKED
        ranked = np.flatnonzero(with_ranks & ((np.diff(knots) > 0).sum(axis=1) > 1))
        knots = np.ascontiguousarray(knots[ranked])
        ties = knots[:, :, None] == knots[:, None]
        ranks = ties @ np.linspace(-1.7, 1.7, N_KNOTS) / ties.sum(axis=2)
        return cls(columns, center, scale, ranked, knots, ranks, axes, dense.mean(axis=0) @ axes)

    def transform(self, features: Features) -> np.ndarray:
        parameters = self.columns, self.center, self.scale, self.ranked, self.knots, self.ranks
        scaled = np.empty((len(features), len(self.columns) + len(self.ranked)))
        _scale_rows(features.dense, parameters, scaled)
        if not self.offsets.size:
            return scaled
        components = np.clip(features.dense @ self.axes - self.offsets, -SOFT_LIMIT, SOFT_LIMIT)
        return np.hstack([quantize(components), scaled])

    @property
    def output_scales(self) -> np.ndarray:
        """The unit of each output column in the dense matrix. A rank uses its column's."""
        scale = np.nan_to_num(self.scale, posinf=1.0)
        return np.concatenate([np.ones(len(self.offsets)), scale, scale[self.ranked]])

    def get_sources(self, features: Features) -> np.ndarray:
        """Return each output column's source. Ranks follow the features; components are < 0."""
        sources = features.encoder.get_dense_sources()[self.columns]
        rank_sources = sources[self.ranked] + features.values.shape[1]
        return np.concatenate([-1 - np.arange(len(self.offsets)), sources, rank_sources])


def _fit_components(dense: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    if len(numeric) < MIN_COLLINEAR:
        return np.empty((dense.shape[1], 0))
    X = dense[:, numeric]
    scale = X.std(axis=0)
    directions = find_collinear_axes((X - X.mean(axis=0)) / scale)
    axes = np.zeros((dense.shape[1], directions.shape[1]))
    axes[numeric] = directions / scale[:, None]
    return axes


@compile_loop
def _scale_rows(dense: np.ndarray, parameters: tuple, result: np.ndarray) -> None:
    columns, center, scale, ranked, knots, ranks = parameters
    for i in range(len(dense)):
        row, out = dense[i], result[i]
        for j in range(len(columns)):  # a separate loop, so that the next one vectorises
            out[j] = row[columns[j]]
        for j in range(len(columns)):
            z = min(max((out[j] - center[j]) / scale[j], -1e9), 1e9)
            out[j] = z / np.sqrt(1 + (z / SOFT_LIMIT) ** 2)
        for j in range(len(ranked)):
            x, k = row[columns[ranked[j]]], 0
            for inner in range(1, N_KNOTS - 1):
                k += x >= knots[j, inner]
            width = knots[j, k + 1] - knots[j, k]
            fraction = min(max((x - knots[j, k]) / width, 0.0), 1.0) if width > 0 else 0.0
            out[len(columns) + j] = ranks[j, k] + fraction * (ranks[j, k + 1] - ranks[j, k])
        for j in range(len(out)):
            out[j] = np.rint(out[j] / GRID) * GRID


def warm_up() -> None:
    indices, floats, knots = np.arange(0), np.empty(0), np.empty((0, N_KNOTS))
    _scale_rows(np.eye(2), (indices, floats, floats, indices, knots, knots), np.empty((2, 0)))
