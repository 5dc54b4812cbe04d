"""Outliers in y, such as a misplaced decimal point or a sentinel value like 999999."""

from dataclasses import replace

import numpy as np

from subsemble.data.folds import assign_stratified_folds
from subsemble.data.sample import Sample
from subsemble.learners.trees.forest import Forest

MAX_FRACTION, MAX_SENTINEL_FRACTION = 0.05, 0.3  # of the targets that may lie beyond a gap
MIN_PROBABILITY = 0.25  # of being an outlier, predicted from X, at which a target is not clipped
MIN_GAP = 2.0  # relative to the range of the targets on the inner side of the gap


def clip_outliers(sample: Sample, seed: int) -> Sample:
    """Clip outliers to the range of the other targets, unless X predicts which rows they are.

    Under squared error one such row would move every prediction.
    """
    if sample.loss.has_classes or len(sample) < 20:
        return sample
    low, high = _find_inlier_range(sample.y, MAX_FRACTION)
    is_outlier = (sample.y < low) | (sample.y > high)
    if not is_outlier.any():
        return sample
    probability = _predict_outliers(is_outlier, sample, seed)
    # Unless X predicts the outliers on average, a single high probability is only noise.
    if probability[is_outlier].mean() >= MIN_PROBABILITY:
        is_outlier &= probability < MIN_PROBABILITY
    clipped = np.where(is_outlier, np.clip(sample.y, low, high), sample.y)
    return replace(sample, y=clipped) if is_outlier.any() else sample


def find_sentinel_targets(sample: Sample) -> list[float]:
    """Values such as -999, which repeat outside the range of the other targets."""
    if sample.loss.has_classes or len(sample) < 20:
        return []
    low, high = _find_inlier_range(sample.y, MAX_SENTINEL_FRACTION)
    sentinels = []
    for tail in (sample.y[sample.y < low], sample.y[sample.y > high]):
        values, counts = np.unique(tail, return_counts=True)
        sentinels += values[(counts > 1) & (4 * counts > len(tail)) & (values != 0)].tolist()
    return sentinels


def _find_inlier_range(y: np.ndarray, fraction: float) -> tuple[float, float]:
    ordered = np.sort(y)
    return -_find_upper_limit(-ordered[::-1], fraction), _find_upper_limit(ordered, fraction)


def _find_upper_limit(ordered: np.ndarray, fraction: float) -> float:
    n_tail = int(np.ceil(fraction * len(ordered)))
    tail = ordered[-n_tail - 1 :]
    ranges = tail[:-1] - ordered[int(np.ceil(MAX_FRACTION * len(ordered)))]
    # If that range is 0, as when nearly all targets are 0, no value is an outlier.
    gaps = (np.diff(tail) > MIN_GAP * ranges) & (ranges > 0)
    return tail[gaps.argmax()] if gaps.any() else tail[-1]


def _predict_outliers(is_outlier: np.ndarray, sample: Sample, seed: int) -> np.ndarray:
    """A forest's out-of-fold probability that each row is an outlier."""
    labelled, probability = sample.with_target(is_outlier.astype(float)), np.zeros(len(sample))
    # Similar rows of one group must not predict each other.
    folds = assign_stratified_folds(5, seed, is_outlier.astype(int), groups=sample.groups)
    forest = Forest(n_estimators=20, max_features=1.0, min_split_size=2)
    for fold in np.unique(folds) if folds.any() else ():
        held_out = np.flatnonzero(folds == fold)
        model = forest.fit_rows(labelled, np.flatnonzero(folds != fold), seed)
        probability[held_out] = model.predict(sample.features.take(held_out))[:, 0]
    return probability
