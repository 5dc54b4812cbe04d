"""Adapt the predictions of a least-squares learner to a loss that it does not support."""

import numpy as np

from subsemble.data.sample import Sample
from subsemble.model.correction import Correction
from subsemble.training.level_one import CrossFit

MARGIN = 0.01  # of the distance from 0 or 1 to the mean; predictions are clipped out of it
BIN_ROWS, MAX_BINS = 150, 8


def fit_correction(sample: Sample, rows: np.ndarray, predictions: np.ndarray) -> Correction:
    """Fit on the out-of-fold `predictions` of `rows`.

    A mean is only clipped to the range where the loss is finite. For a quantile, the prediction
    is shifted by that quantile of the errors of similar predictions.
    """
    loss, predictions = sample.loss, predictions[:, 0]
    if loss.estimates_mean:
        mean = float(sample.compute_mean(rows)[0])
        high = 1 - MARGIN * (1 - mean) if loss.link == "logit" else np.inf
        return Correction(np.zeros(1), np.zeros(1), MARGIN * mean, high)
    n_bins = int(np.clip(np.sqrt(len(rows) / BIN_ROWS * 2), 1, MAX_BINS))
    edges = np.quantile(predictions[rows], np.arange(1, n_bins) / n_bins)
    labels = np.searchsorted(edges, predictions[rows])
    bins = [rows[labels == label] for label in np.unique(labels)]
    knots = [np.median(predictions[each]) for each in bins]
    errors = sample.y - predictions
    shifts = [loss.compute_best_constant(errors[each], sample.weight[each])[0] for each in bins]
    return Correction(np.array(knots), np.array(shifts))


def cross_fit_correction(fit: CrossFit, sample: Sample) -> tuple[Correction, np.ndarray]:
    """The final model's correction, and the level-one data corrected out of fold."""
    level_one, held_out = fit.predictions, fit.held_out
    labels, corrected = sample.assigned_folds.labels, level_one.copy()
    for fold in np.unique(labels[held_out]):
        others = np.flatnonzero(held_out & (labels != fold))
        others = others if len(others) else np.flatnonzero(held_out)
        own = labels == fold
        corrected[own] = fit_correction(sample, others, level_one)(level_one[own])
    return fit_correction(sample, np.flatnonzero(held_out), level_one), corrected
