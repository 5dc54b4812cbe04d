"""Detects numeric IDs, such as shop numbers: columns in which adjacent values are unrelated."""

import numpy as np

from subsemble.data.keys import count_previous
from subsemble.data.sample import Sample
from subsemble.preprocessing.statistics import standardize_targets

MAX_ROWS = 30_000  # subsampled for the test
MIN_VALUES = 40  # a tree can separate fewer values without target encoding
MIN_REPEATS = 3  # mean rows per value
MIN_Z_SCORE = 3.5
MAX_ID_COLUMNS = 4


def find_numeric_ids(sample: Sample, rows: np.ndarray) -> list[int]:
    """Return the input columns whose mean of y jumps between adjacent values, highest z first."""
    sample = sample.subsample(rows, MAX_ROWS)
    columns, targets = sample.features.encoder.columns, standardize_targets(sample)
    ordered = np.sort(sample.features.values[:, : len(columns)], axis=0)
    n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0)
    # The rows of a group repeat any value that is constant within it, so they count once.
    n_units = len(sample if sample.groups is None else np.unique(sample.groups))
    is_candidate = (n_values >= MIN_VALUES) & (n_values * MIN_REPEATS <= n_units)
    z_scores = {
        j: _score_roughness(sample.features.values[:, j], targets)
        for j in np.flatnonzero(is_candidate).tolist()
        if columns[j].kind == "number"
    }
    ranked = sorted(z_scores, key=lambda j: -z_scores[j])[:MAX_ID_COLUMNS]
    return [j for j in ranked if z_scores[j] > MIN_Z_SCORE]


def compute_id_grid(x: np.ndarray) -> tuple[float, float]:
    """Return a bin width and an origin that give each ID its own bin, in float32 and float64."""
    ids = np.unique(x[~np.isnan(x)])
    spacings = np.diff(ids)
    # The divisor keeps bin edges off the IDs: the width is no simple fraction of their spacing.
    width = float(max(spacings.min(), np.median(spacings) / 100) / 1.37)
    return width, float(ids[0]) - width / 2


def _score_roughness(x: np.ndarray, targets: np.ndarray) -> float:
    """Return the z-score of a sign test that each value's mean differs from its two neighbours'.

    Split each value's rows in half. Unless values have their own effects, the halves' second
    differences agree in sign only by chance. Signs are robust to outliers and to a few thresholds.
    """
    _, inverse, counts = np.unique(x, return_inverse=True, return_counts=True)
    cells, curvatures = 2 * inverse + count_previous(inverse) % 2, []
    sizes = np.bincount(cells, minlength=2 * len(counts))
    for target in targets.T:
        means = np.bincount(cells, target, len(sizes)) / np.maximum(sizes, 1)
        curvatures.append(np.diff(means.reshape(-1, 2)[counts > 1], n=2, axis=0))
    agreements = np.sign(np.prod(curvatures, axis=2).sum(axis=0).round(9))
    # Adjacent second differences share values, which increases the variance by about 50%.
    return float(agreements.sum() / np.sqrt(1.5 * np.abs(agreements).sum() + 1))
