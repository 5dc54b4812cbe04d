"""Harrell's concordance index."""

import numpy as np

from subsemble.runtime.compilation import compile_loop
from subsemble.survival.outcomes import Outcomes


def compute_concordance(outcomes: Outcomes, risk: np.ndarray) -> float:
    """Return the fraction of comparable pairs in which the earlier event has the higher `risk`.

    A tie in `risk` counts as half, and a pair has the product of its rows' weights.
    """
    # Latest first. An event is comparable with a tied censoring, but not with a tied event.
    order = np.lexsort((outcomes.event, -outcomes.time))
    ordered = outcomes.take(order)
    is_first = np.append(True, (np.diff(ordered.time) != 0) | np.diff(ordered.event))
    ranks = np.unique(risk, return_inverse=True)[1][order] + 1
    arrays = ranks, ordered.weight, ordered.event, is_first, np.zeros(len(order) + 1)
    concordant, total = _count_pairs(*arrays)
    return concordant / total if total else np.nan


@compile_loop
def _count_pairs(
    ranks: np.ndarray, weight: np.ndarray, event: np.ndarray, is_first: np.ndarray, tree: np.ndarray
) -> tuple[float, float]:
    """`tree` is a Fenwick tree of the later rows' weights, by rank."""
    concordant = total = later_weight = 0.0
    n_inserted = 0
    for i in range(len(ranks)):
        while is_first[i] and n_inserted < i:
            node = ranks[n_inserted]
            while node < len(tree):
                tree[node] += weight[n_inserted]
                node += node & -node
            later_weight += weight[n_inserted]
            n_inserted += 1
        if event[i]:
            total += weight[i] * later_weight
            for node in (ranks[i] - 1, ranks[i]):  # the lower ranks twice, and the tied ones once
                while node:
                    concordant += weight[i] * tree[node] / 2
                    node -= node & -node
    return concordant, total
