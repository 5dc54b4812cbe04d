"""The out-of-fold predictions of a whole ensemble, from the level-one data of its one fit."""

from dataclasses import replace

import numpy as np

from subsemble.training.level_one import LevelOne
from subsemble.training.metalearners import Metalearner
from subsemble.training.stacking import refit_stack
from subsemble.training.subsets import Subsets


def predict_out_of_fold(subsets: Subsets, metalearner: Metalearner, n_rows: int) -> np.ndarray:
    """By row id, and NaN for a row that no fold holds out. Each fold refits the metalearner."""
    predictions = np.full((n_rows, subsets.level_one[0].sample.loss.n_outputs), np.nan)
    for data in subsets.level_one:
        sample, level_one = data.sample.take(data.held_out_rows), data.stack_predictions()
        labels = sample.assigned_folds.labels
        for fold in np.unique(labels):
            rows = np.flatnonzero(labels == fold)
            # With a single fold, no other row has level-one data.
            others = _exclude_rows(data, sample.ids[rows]) if len(rows) < len(sample) else data
            combiner = refit_stack(others, metalearner, {}).stack.combiner
            combined = combiner.predict(level_one[rows], sample.features.take(rows))
            predictions[sample.ids[rows]] = combined
    return predictions


def _exclude_rows(data: LevelOne, ids: np.ndarray) -> LevelOne:
    """Hide the rows from the metalearner of a subset, and from those of its ancestors."""
    is_kept = ~np.isin(data.sample.ids, ids)
    fits = [replace(fit, counts=fit.counts * is_kept) for fit in data.fits]
    return replace(data, fits=fits, parent=data.parent and _exclude_rows(data.parent, ids))
