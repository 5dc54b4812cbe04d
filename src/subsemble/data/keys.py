"""Hashes and labels that identify equal rows."""

import numpy as np
import pandas as pd

MIN_JOINED_GROUPS = 10


def hash_rows(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, the same on every machine."""
    hashes = np.empty(len(values), np.uint64)
    salts = pd.util.hash_array(np.arange(values.shape[1]))
    batch_size = 2**20 // values.shape[1] + 1
    for start in range(0, len(values), batch_size):
        batch = values[start : start + batch_size]
        cells = np.where(np.isnan(batch), np.inf, batch + 0.0).view(np.uint64) ^ salts
        hashed = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
        hashes[start : start + batch_size] = hashed.sum(axis=1)
    return hashes


def count_previous(labels: np.ndarray) -> np.ndarray:
    """For each row, the number of earlier rows with its label."""
    return pd.Series(labels).groupby(labels, sort=False).cumcount().to_numpy()


def combine_labels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """An id for each distinct pair of labels, numbered in order of appearance."""
    first, second = (pd.factorize(each, use_na_sentinel=False)[0] for each in (first, second))
    return pd.factorize(first * len(first) + second)[0]


def join_groups(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Merge the groups that have a key in common, unless too few would remain for the folds."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    codes, keys = pd.factorize(groups)[0], pd.factorize(keys)[0]
    first_groups = codes[np.unique(keys, return_index=True)[1]][keys]
    links = coo_array((np.ones(len(keys)), (codes, first_groups)), shape=(codes.max() + 1,) * 2)
    count, components = csgraph.connected_components(links.tocsr(), directed=False)
    is_usable = count >= MIN_JOINED_GROUPS and np.bincount(components[codes]).max() <= len(keys) / 2
    return components[codes] if is_usable else codes
