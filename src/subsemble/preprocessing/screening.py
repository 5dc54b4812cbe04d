"""Dimension reduction for wide tables: iterative correlation screening and randomised PCA."""

import numpy as np

from subsemble.data.sample import Sample, drop_complement, select_fraction
from subsemble.preprocessing.statistics import to_z_score

MAX_UNSCREENED, MIN_KEPT = 400, 60
MAX_ROWS = 5000  # subsampled for screening and PCA
SIGNIFICANT_Z, STRONG_Z = 2.6, 3.5
N_ROUNDS, N_PER_ROUND = 4, 10
MIN_COLLINEAR, N_COMPONENTS = 30, 20


def screen_features(X: np.ndarray, sample: Sample) -> np.ndarray:
    """Return the columns whose value or magnitude correlates with y, or all of a narrow table."""
    if X.shape[1] <= MAX_UNSCREENED:
        return np.arange(X.shape[1])
    rows = select_fraction(np.arange(len(X)), MAX_ROWS / len(X))
    targets = _standardize(drop_complement(sample.targets[rows]))
    columns = _standardize(X[rows])
    magnitudes, strong = _standardize(np.abs(columns)), np.zeros(X.shape[1], bool)
    max_z = np.zeros(X.shape[1])
    for _ in range(N_ROUNDS):
        linear_z = _compute_z_scores(columns, targets)
        z_scores = np.maximum(linear_z, _compute_z_scores(magnitudes, targets))
        max_z = np.maximum(max_z, z_scores)
        best = np.argsort(-linear_z, kind="stable")[:N_PER_ROUND]
        strong[best := best[linear_z[best] > STRONG_Z]] = True
        if not best.size or strong.sum() > len(targets) / 5:
            break
        # Regressing out the strong columns reveals weak ones, and suppresses mere correlates.
        fitted = columns[:, strong] @ np.linalg.lstsq(columns[:, strong], targets)[0]
        targets = _standardize(targets - fitted)
    leading = np.argsort(-max_z, kind="stable")[:MIN_KEPT]
    return np.union1d(leading, np.flatnonzero(strong | (z_scores > SIGNIFICANT_Z)))


def _compute_z_scores(columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
    mean_square = ((targets.T @ columns) ** 2).mean(axis=0) / len(targets)
    return to_z_score(mean_square, targets.shape[1])


def find_collinear_axes(X: np.ndarray) -> np.ndarray:
    """Return the principal axes of X if a few explain nearly all of its variance, as in spectra.

    X must be standardised. The axes are whitened, as a low-variance one may be the most predictive.
    """
    X = X[select_fraction(np.arange(len(X)), MAX_ROWS / len(X))]
    n_tried = min(2 * N_COMPONENTS, X.shape[1] // 2, len(X) // 2)
    if n_tried < 4:
        return np.empty((X.shape[1], 0))
    basis = np.random.default_rng(0).normal(size=(X.shape[1], n_tried))
    for _ in range(2):
        basis = np.linalg.qr(X.T @ np.linalg.qr(X @ basis)[0])[0]
    _, singular, rotation = np.linalg.svd(X @ basis, full_matrices=False)
    if (singular[: n_tried // 2] ** 2).sum() < 0.95 * np.vdot(X, X):
        return np.empty((X.shape[1], 0))
    # The last singular value estimates the noise level.
    kept = np.flatnonzero(singular > max(1.5 * singular[-1], 1e-6 * singular[0]))[:N_COMPONENTS]
    axes = basis @ rotation[kept].T / singular[kept] * np.sqrt(len(X))
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])


def _standardize(X: np.ndarray) -> np.ndarray:
    """Standardise, impute missing values with the mean, and clip to limit outliers' influence."""
    is_present = ~np.isnan(X)
    X = np.where(is_present, X, 0.0)
    X -= is_present * (X.sum(axis=0) / np.maximum(is_present.sum(axis=0), 1))
    return np.clip(X / np.maximum(X.std(axis=0), 1e-100), -5, 5)
