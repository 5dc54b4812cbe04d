"""Choose the known categories that substitute for an unseen one. See `model/unseen.py`."""

import numpy as np
import pandas as pd

from subsemble.data.columns import MIN_CATEGORY_ROWS
from subsemble.data.dependence import find_id_columns
from subsemble.data.sample import Sample
from subsemble.model.unseen import UnseenCategories

DRAW_COUNT = 12
MIN_MISSING_ROWS = 20  # with this many missing or rare values, the learners know that encoding


def fit_unseen_categories(sample: Sample) -> UnseenCategories | None:
    X, columns = sample.inputs, sample.features.encoder.columns
    id_columns = find_id_columns(X * [column.kind == "number" for column in columns], sample.y)
    draws: dict[int, np.ndarray] = {}
    known_ids = {}
    for j, column in enumerate(columns):
        x, categories = X[:, j], column.categories
        if (categories or j in id_columns) and np.isnan(x).sum() < MIN_MISSING_ROWS:
            known = np.arange(len(categories)) if categories else _list_storable_ids(x)
            if (is_known := np.isin(x, known)).mean() > 0.5:
                if not categories:
                    known_ids[len(draws)] = known
                draws[j] = _draw_categories(x[is_known], sample.y[is_known], seed=j)
    if not draws:
        return None
    return UnseenCategories(np.array(list(draws)), np.column_stack(list(draws.values())), known_ids)


def _list_storable_ids(x: np.ndarray) -> np.ndarray:
    """A rare id would identify a row. The range of consecutive ids identifies none."""
    ids, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    if counts.min() < MIN_CATEGORY_ROWS and np.ptp(ids) < 2 * len(ids):
        return np.arange(ids[0], ids[-1] + 1)
    return ids[counts >= MIN_CATEGORY_ROWS]


def _draw_categories(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Stratified by the categories' mean target, so that few draws suffice."""
    categories = pd.Series(y).groupby(x).mean().sort_values(kind="stable").index.to_numpy()
    strata = (np.arange(DRAW_COUNT) + 0.5) / DRAW_COUNT * len(categories)
    return np.random.default_rng(seed).permutation(categories[strata.astype(int)])
