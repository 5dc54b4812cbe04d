"""Detect rows that are not independent: duplicates, and repeated measurements of one unit.

Such rows agree in some columns, their key. If one of them is trained on while another is held
out, a learner can look the target up by that key, which it cannot do for a new row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from subsemble.data.keys import combine_labels, count_previous, hash_rows

MIN_KEY_COUNT = 20  # fewer distinct keys are treated as the cells of a factorial design
MAX_KEY_FRACTION = 0.1  # a more frequent key, such as all zeros, does not identify a unit
MIN_CATEGORY_SIZE = 4  # mean rows per category from which new rows have known categories
MAX_PAIRS_PER_KEY = 3  # so that no frequent key dominates a statistic
MAX_SAMPLED_CELLS = 1_000_000
MAX_CANDIDATE_COLUMNS = 12
MIN_LEAK = 0.45  # the fraction of the error that looking up a row's unit would remove


@dataclass(frozen=True, eq=False)
class Dependence:
    """The key that dependent rows have in common. Any worker can compute it from one row."""

    columns: np.ndarray  # indices into the inputs, followed by the target
    frequent_keys: np.ndarray
    has_duplicates: bool
    has_units: bool

    @classmethod
    def detect(cls, X: np.ndarray, y: np.ndarray, is_label: np.ndarray) -> Self | None:
        """`is_label` marks the categories and dates. None if the rows seem independent."""
        table = distinct = np.column_stack([X, y])
        if (duplicate_key := _find_duplicate_key(table, is_label)) is not None:
            hashes = _hash_key(table[:, np.union1d(duplicate_key, X.shape[1])])
            distinct = table[count_previous(hashes) == 0]
        unit_key = _find_unit_key(distinct, is_label)
        if (columns := duplicate_key if unit_key is None else unit_key) is None:
            return None
        keys, counts = np.unique(_hash_key(table[:, columns]), return_counts=True)
        frequent_keys = keys[counts > MAX_KEY_FRACTION * len(y)]
        return cls(columns, frequent_keys, duplicate_key is not None, unit_key is not None)

    def compute_keys(self, X: np.ndarray, y: np.ndarray, row_ids: np.ndarray) -> np.ndarray:
        """A hash for each row. A row with a frequent key gets the hash of its id."""
        keys = _hash_key(np.column_stack([X, y])[:, self.columns])
        return np.where(np.isin(keys, self.frequent_keys), pd.util.hash_array(row_ids), keys)


def _hash_key(values: np.ndarray) -> np.ndarray:
    """Non-integers are compared as float32, in which a duplicate may have been stored."""
    is_rounded = (values != np.rint(values)) & (np.abs(values) < 1e6)
    return hash_rows(np.where(is_rounded, np.clip(values, -1e6, 1e6).astype(np.float32), values))


def _subsample_rows(table: np.ndarray) -> np.ndarray:
    """In random order, so that no result depends on the order of the rows."""
    row_count = max(MAX_SAMPLED_CELLS // table.shape[1], 2000)
    return table[np.random.default_rng(0).permutation(len(table))[:row_count]]


def _count_distinct(table: np.ndarray) -> np.ndarray:
    return 1 + np.count_nonzero(np.diff(np.sort(np.nan_to_num(table), axis=0), axis=0), axis=0)


def _mark_fractional(table: np.ndarray) -> np.ndarray:
    return (np.nan_to_num(table) % 1).any(axis=0)


def _find_row_pairs(*sort_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows with equal keys, and pairs with adjacent keys. The last key is primary."""
    order = np.lexsort(sort_keys)
    is_tied = np.all([np.diff(np.nan_to_num(key[order])) == 0 for key in sort_keys], axis=0)
    is_used = count_previous(np.cumsum(~is_tied)) <= MAX_PAIRS_PER_KEY
    pairs = np.stack([order[:-1], order[1:]])
    return pairs[:, is_tied & is_used], pairs[:, ~is_tied]


def _find_duplicate_key(table: np.ndarray, is_label: np.ndarray) -> np.ndarray | None:
    """The columns in which duplicates agree, unless new rows will repeat the inputs too."""
    sample = _subsample_rows(table)[:, :-1]
    distinct_counts, is_fractional = _count_distinct(sample), _mark_fractional(sample) & ~is_label
    columns = np.flatnonzero(is_fractional | (distinct_counts < len(sample)))  # no row numbers
    if not len(columns):
        return None
    keys, y = pd.factorize(_hash_key(table[:, columns]))[0], pd.factorize(table[:, -1])[0]
    key_sizes, row_count = np.bincount(keys), len(table)
    distinct_row_count = combine_labels(keys, y).max() + 1
    if not MIN_KEY_COUNT <= distinct_row_count < row_count:
        return None
    shuffled = np.random.default_rng(0).permutation(row_count)
    first, second = y[shuffled[_find_row_pairs(keys[shuffled])[0]]]
    # How often equal inputs have different targets, relative to random rows.
    mismatch_rate = np.mean(first != second) / max(1 - _compute_tie_probability(y), 1e-9)
    if mismatch_rate > 0.1 and y.max() + 1 > 0.9 * distinct_row_count:
        return np.append(columns, table.shape[1] - 1)  # Only duplicates tie in such a target.

    tie_count = key_sizes @ (key_sizes - 1.0)
    expected_tie_count = row_count**2 * np.prod([*map(_compute_tie_probability, sample.T[columns])])
    # Correlated columns tie more often than independent ones, most of all in a small design.
    is_by_chance = tie_count < max(1.25, (100 / len(key_sizes)) ** 2) * expected_tie_count
    # A complete grid with some duplicates has fewer ties than a random sample of its cells.
    is_by_chance &= tie_count > 0.8 * expected_tie_count or key_sizes.mean() >= MIN_CATEGORY_SIZE
    is_by_category = (
        (2 * distinct_counts[columns][is_label[columns]] > len(key_sizes)).any()
        and key_sizes.mean() >= MIN_CATEGORY_SIZE
        and (mismatch_rate > 0.1 or not is_fractional.any())
    )
    return None if mismatch_rate > 0.75 or is_by_chance or is_by_category else columns


def _compute_tie_probability(column: np.ndarray) -> float:
    """The probability that two random rows have the same value."""
    fractions = np.unique(column, return_counts=True)[1] / len(column)
    return float(fractions @ fractions)


def _find_unit_key(table: np.ndarray, is_label: np.ndarray) -> np.ndarray | None:
    """Numeric columns that are constant within a unit, such as a patient, and reveal its target.

    Units that a category, a date or an integer ID identifies are not grouped: that column lets
    the model distinguish a known unit from a new one.
    """
    sample = _subsample_rows(table)
    X, ranks = sample[:, :-1], pd.Series(sample[:, -1]).rank().to_numpy()
    distinct_counts, is_fractional = _count_distinct(X), _mark_fractional(X)
    is_consecutive = ~is_fractional & (np.ptp(np.nan_to_num(X), axis=0) < 2 * distinct_counts)
    for column in _list_key_candidates(distinct_counts * ~is_label, len(X)):
        tied, adjacent = _find_row_pairs(X[:, column])
        tied_rate, adjacent_rate = (np.equal(*X[pairs]).mean(axis=0) for pairs in (tied, adjacent))
        # In a column that is constant within units, this is the fraction of pairs from one unit.
        lift = (tied_rate - adjacent_rate) / np.maximum(1 - adjacent_rate, 0.5)
        lift[column] = 0
        is_constant = lift >= max(0.7 * lift.max(), 0.03)
        constants = np.flatnonzero(is_constant & ~is_label & (distinct_counts >= MIN_KEY_COUNT))
        for key in ([column], [*constants, column]):
            pairs = _find_row_pairs(*X.T[key])
            is_id_like = is_constant & (is_label | is_consecutive)
            is_id_like[key] = is_consecutive[key] | ~is_fractional[key].any()
            has_id_column = (2 * distinct_counts[is_id_like] > pairs[1].shape[1]).any()
            if not has_id_column and (leak := _measure_leak(ranks, *pairs)) > MIN_LEAK:
                sizes = np.unique(_hash_key(table[:, key]), return_counts=True)[1]
                is_unit = (sizes > 1) & (sizes <= MAX_KEY_FRACTION * len(table))
                if leak * sizes[is_unit].sum() / len(table) > MIN_LEAK:
                    return np.sort(key)
    return None


def find_id_columns(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Integer columns of unit IDs: equal values predict the target, and adjacent ones do not."""
    table = _subsample_rows(np.column_stack([X, y]))
    X, ranks = table[:, :-1], pd.Series(table[:, -1]).rank().to_numpy()
    candidates = _list_key_candidates(_count_distinct(X) * ~_mark_fractional(X), len(X))
    return [
        j for j in candidates if _measure_leak(ranks, *_find_row_pairs(X[:, j]), 0.4) > MIN_LEAK
    ]


def _list_key_candidates(distinct_counts: np.ndarray, row_count: int) -> list[int]:
    """The columns with the most distinct values, among those whose values repeat."""
    is_repeating = (distinct_counts >= MIN_KEY_COUNT) & (distinct_counts < 0.97 * row_count)
    order = np.argsort(-distinct_counts, kind="stable")
    return order[is_repeating[order]][:MAX_CANDIDATE_COLUMNS].tolist()


def _measure_leak(
    ranks: np.ndarray, tied: np.ndarray, adjacent: np.ndarray, min_excess: float = 0.05
) -> float:
    """By what fraction rows with equal keys have closer targets than rows with adjacent keys.

    0 unless the difference is significant, and exceeds `min_excess` of the targets' variance.
    """
    if tied.shape[1] < MIN_KEY_COUNT:
        return 0.0
    within, between = (np.subtract(*ranks[pairs]) ** 2 / 2 for pairs in (tied, adjacent))
    excess = between.mean() - within.mean()
    standard_error = between.std() * np.sqrt(1 / len(within) + 1 / len(between))
    is_significant = excess > max(3 * standard_error, min_excess * ranks.var())
    return float(excess / between.mean()) if is_significant else 0.0
