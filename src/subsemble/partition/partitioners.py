"""Fit the router of a Supervised Subsemble from its `partitioner` parameter."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from subsemble.data.inputs import check_subset_count
from subsemble.data.sample import Features, Sample
from subsemble.learners.external import find_weight_parameters, prepare_clone, repeat_duplicates
from subsemble.learners.library import check_supports_weights
from subsemble.model.routers import ByColumn, ByEstimator, Centroids, Router, group_rows
from subsemble.model.tree import Partition, Split
from subsemble.partition.grower import Grower, TreeParameters
from subsemble.preprocessing.scaling import Scaler
from subsemble.runtime.checks import check_choice
from subsemble.training.context import Context
from subsemble.training.data import Data

MIN_ROWS = 20  # per subset of "kmeans" and "tree", if the data has enough rows


def fit_partitioner(
    partitioner: Any, n_subsets: int, context: Context, data: Data
) -> tuple[Router, list]:
    """A router that sends some training rows to each subset, and the subsets' labels."""
    if hasattr(partitioner, "fit"):
        return _fit_estimator_router(partitioner, context.derive_seed("partitioner"), data)
    sample, names = data.subsample, data.subsample.features.encoder.names
    if partitioner in ("kmeans", "tree"):
        if partitioner in names:
            raise ValueError(
                f"partitioner={partitioner!r} is also the name of a column. Rename the column, or "
                f"choose it by its position, {names.index(partitioner)}."
            )
        check_subset_count(n_subsets, len(sample))
        min_rows = max(2, min(MIN_ROWS, len(sample) // (2 * n_subsets)))
        if partitioner == "kmeans":
            centroids = _fit_kmeans(sample, n_subsets, min_rows, context.derive_seed("partitioner"))
            return centroids, list(range(len(centroids.centers)))
        splits = _grow_best_first(context.clip_targets(sample, report=False), n_subsets, min_rows)
        return Partition.from_splits(splits), list(range(len(splits) + 1))
    if isinstance(partitioner, Integral) and 0 <= int(partitioner) < len(names):
        return _fit_column_router(int(partitioner), data)
    check_choice("partitioner, unless it is an estimator,", partitioner, ["kmeans", "tree", *names])
    return _fit_column_router(names.index(partitioner), data)


def _fit_kmeans(sample: Sample, n_subsets: int, min_rows: int, seed: int) -> Centroids:
    from sklearn.cluster import KMeans  # slow to import

    folds, scaler = sample.folds, Scaler.fit(sample)
    points = scaler.transform(sample.features)
    n_clusters = min(n_subsets, len(np.unique(points @ np.sqrt(np.arange(2, points.shape[1] + 2)))))
    kmeans = KMeans(n_clusters, n_init=3, random_state=seed)
    centers = kmeans.fit(points, sample_weight=sample.weight).cluster_centers_
    while len(centers) > 1:  # Drop clusters that are too small to cross-fit.
        sizes = np.zeros(len(centers))
        for j, rows in group_rows(Centroids(scaler, centers).apply(sample.features)).items():
            if folds is None or folds.can_cross_fit(rows):
                sizes[j] = len(rows)
        if sizes.min() >= min_rows:
            break
        centers = np.delete(centers, sizes.argmin(), axis=0)
    return Centroids(scaler, centers)


def _grow_best_first(sample: Sample, n_subsets: int, min_rows: int) -> dict[str, Split]:
    """CART with best-first growth."""
    grower = Grower(sample, TreeParameters(min_rows, 2 * min_rows, max_depth=n_subsets))
    grower.enqueue_splits([""])
    while grower.queue and len(grower.splits) + 1 < n_subsets:
        grower.enqueue_splits(grower.split(*grower.pop_best_split()))
    return grower.splits


def _fit_column_router(j: int, data: Data) -> tuple[Router, list]:
    values = np.unique(list(data.collect_labels(partial(_list_column_values, j))))
    column = data.subsample.features.encoder.columns[j]
    return ByColumn(j, values), [column.decode(value) for value in values.tolist()]


def _list_column_values(j: int, features: Features) -> list[float]:
    return np.unique(features.values[:, j]).tolist()


def _fit_estimator_router(template: Any, seed: int, data: Data) -> tuple[Router, list]:
    sample = data.subsample
    estimator = prepare_clone(template, seed, sample.loss.has_classes)
    assert sample.features.original is not None
    X, rows = repeat_duplicates(sample.features.original, sample, np.arange(len(sample)))
    weights: dict[str, Any] = {}
    if data.is_weighted and sample.user_weight is not None:
        check_supports_weights("The partitioner", estimator)
        weights = dict.fromkeys(find_weight_parameters(estimator), sample.user_weight[rows])
    router = ByEstimator(estimator.fit(X, sample.loss.decode(sample.y[rows]), **weights), [])
    labels = sorted(data.collect_labels(router.predict_labels))
    return ByEstimator(router.estimator, labels), labels
