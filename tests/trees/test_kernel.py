"""The compiled CART kernel against a naive reference implementation, on small random problems."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from subsemble.trees import cart, kernel
from subsemble.trees.bins import make_bins
from subsemble.trees.cart import Trees, grow_trees
from subsemble.trees.kernel import Limits, Targets

TIE = 1 + 1e-8


@dataclass
class TreeCase:
    X: np.ndarray
    categorical: np.ndarray
    y: np.ndarray  # (rows, outputs): the target, or an indicator for each class
    weight: np.ndarray

    @classmethod
    def draw_random(cls, rng, features):
        n_rows, n_columns = rng.integers(20, 60), rng.integers(1, 4)
        X = rng.normal(size=(n_rows, n_columns))
        categorical = (rng.random(n_columns) < 0.6) & ("categories" in features)
        X = X.round() if "ties" in features else X
        if "binary" in features:
            X = np.column_stack([X[:, 1:], rng.random((n_rows, 2)) < 0.4, np.ones(n_rows)])
            categorical = np.zeros(X.shape[1], bool)
        X[:, categorical] = rng.integers(5, size=(n_rows, categorical.sum()))
        y = np.sin(2 * X).sum(axis=1) + rng.normal(0, 0.5, n_rows)
        if "missing" in features:
            X[rng.random(X.shape) < 0.2] = np.nan
        weight = rng.uniform(0.1, 3, n_rows) if "weights" in features else np.ones(n_rows)
        y = np.eye(3)[np.digitize(y, [-0.4, 0.4])] if "classes" in features else y[:, None]
        return cls(X, categorical, y, weight)

    def grow(self, limits, rows=None, **options):
        n_rows, n_outputs = self.y.shape
        outputs, values = self.y.argmax(axis=1).astype(np.uint16), self.y.max(axis=1)
        targets = Targets(outputs, values, self.weight, n_outputs)
        rows = np.arange(n_rows) if rows is None else rows
        return grow_trees(make_bins(self.X, self.categorical), targets, rows, limits, **options)

    def compute_mean(self, rows):
        return np.average(self.y[rows], axis=0, weights=self.weight[rows])

    def compute_risk(self, rows):
        return self.weight[rows] @ ((self.y[rows] - self.compute_mean(rows)) ** 2).sum(axis=1)

    def iter_splits(self, rows):
        """Yield the mask of left rows for every possible split of every column."""
        for x, is_category in zip(self.X[rows].T, self.categorical, strict=True):
            if is_category:
                x = np.nan_to_num(x, nan=-1)
                for size in range(1, len(set(x))):
                    yield from (
                        np.isin(x, categories) for categories in combinations(np.unique(x), size)
                    )
                continue
            cuts = np.unique(x[~np.isnan(x)])[:-1]
            yield from (~(x > cut) for cut in [-np.inf, *cuts])  # missing values go left
            yield from (x <= cut for cut in cuts)

    def grow_reference(self, rows, limits, ccp_alpha=0.0, depth=0):
        """Return the leaves of the pruned greedy tree, and its risk plus `ccp_alpha` per split."""
        risk, best, best_risk = self.compute_risk(rows), None, np.inf
        if len(rows) >= limits.min_split_size and depth < limits.max_depth and risk > 1e-12:
            for left in self.iter_splits(rows):
                if min(left.sum(), (~left).sum()) >= limits.min_leaf_size:
                    after = self.compute_risk(rows[left]) + self.compute_risk(rows[~left])
                    if after * TIE < min(best_risk, risk):
                        best, best_risk = left, after
        if best is None:
            return [rows], risk
        (left, a), (right, b) = (
            self.grow_reference(rows[side], limits, ccp_alpha, depth + 1) for side in (best, ~best)
        )
        return (left + right, a + b + ccp_alpha) if a + b + ccp_alpha < risk else ([rows], risk)

    def predict_reference(self, limits, ccp_alpha=0.0, rows=None):
        predictions = np.full_like(self.y, np.nan)
        rows = np.arange(len(self.y)) if rows is None else rows
        for leaf in self.grow_reference(rows, limits, ccp_alpha)[0]:
            predictions[leaf] = self.compute_mean(leaf)
        return predictions


def draw_limits(rng, features):
    # Sorting categories by their mean finds the best subset only if min_leaf_size is 1.
    min_leaf_size = 1 if "categories" in features else int(rng.integers(1, 6))
    return Limits(int(rng.integers(2, 15)), min_leaf_size, int(rng.integers(1, 6)))


FEATURES = [
    "numeric",
    "ties",
    "weights",
    "binary weights",
    "binary missing",
    "classes",
    "classes weights ties missing",
    "missing",
    "categories",
    "categories weights missing",
]


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("cp", [0.0, 0.03])
def test_tree_matches_the_reference(rng, features, cp):
    for _ in range(8):
        case, limits = TreeCase.draw_random(rng, features), draw_limits(rng, features)
        ccp_alpha = float(cp * case.compute_risk(slice(None)))
        result = case.grow(limits._replace(min_risk=ccp_alpha))
        kernel.prune(result.trees.left, result.gain, ccp_alpha)
        predictions = result.trees.sum_predictions(case.X, masked=True)
        assert_allclose(predictions, case.predict_reference(limits, ccp_alpha), atol=1e-9)


def test_gain_is_the_decrease_in_the_sum_of_squares(rng):
    for features in FEATURES:
        case, rows = TreeCase.draw_random(rng, features), slice(None)
        result = case.grow(Limits(max_depth=1))
        errors = case.y - result.trees.sum_predictions(case.X, masked=True)
        decrease = case.compute_risk(rows) - case.weight @ (errors**2).sum(axis=1)
        assert result.gain[0] == pytest.approx(decrease)


@pytest.mark.parametrize("features", ["numeric", "binary", "weights missing", "classes weights"])
def test_bootstrap_tree_matches_the_reference_weighted_by_counts(rng, features):
    case, limits = TreeCase.draw_random(rng, features), Limits(max_depth=3, bootstrap=True)
    for seed in range(4):
        result = case.grow(limits, seed=seed)
        counts, drawn = result.bootstrap_counts[0], np.flatnonzero(result.bootstrap_counts[0])
        assert counts.sum() == len(counts) > len(drawn)
        resampled = TreeCase(case.X, case.categorical, case.y, 1.0 * counts)
        expected = resampled.predict_reference(limits, rows=drawn)
        assert_allclose(
            result.trees.sum_predictions(case.X, True)[drawn], expected[drawn], atol=1e-9
        )


@pytest.mark.parametrize("n_columns", [1, 2])
@pytest.mark.parametrize("redraw", [False, True])
def test_presorted_rows_give_the_same_forest(rng, monkeypatch, n_columns, redraw):
    X = rng.normal(size=(80, n_columns))
    X[:25, 0], y = X[:25, 0].round(), np.maximum(X[:, :1] + rng.normal(size=(80, 1)), 0)
    case = TreeCase(X, np.zeros(n_columns, bool), y, rng.uniform(0.5, 2, 80))
    limits, rows = Limits(4, max_features=1, redraw=redraw, bootstrap=True), np.arange(5, 80)
    assert cart._presort_rows(make_bins(X, case.categorical), rows, limits)
    presorted = case.grow(limits, rows, n_trees=30).trees
    monkeypatch.setattr(cart, "_presort_rows", lambda *arguments: None)
    expected = case.grow(limits, rows, n_trees=30).trees
    for actual, reference in zip(presorted.nodes, expected.nodes, strict=True):
        assert_allclose(actual, reference, atol=1e-9)


def test_the_bootstrap_draws_rows_in_proportion_to_their_weights(rng):
    weight = np.array([0.02, 0.5, 1, 2.48])
    case = TreeCase(rng.normal(size=(4, 1)), np.zeros(1, bool), rng.random((4, 1)), weight)
    limits = Limits(max_depth=0, bootstrap=True)
    counts = [case.grow(limits, n_trees=20, seed=seed).bootstrap_counts for seed in range(300)]
    assert_allclose(np.vstack(counts).mean(axis=0), weight, rtol=0.03, atol=0.01)


def predict_stump(x, y, new, categorical=False):
    x, y = np.array(x, float)[:, None], np.array(y, float)[:, None]
    case = TreeCase(x, np.array([categorical]), y, np.ones(len(y)))
    trees = case.grow(Limits(max_depth=1)).trees
    return trees.sum_predictions(np.array(new, float)[:, None], masked=True)[:, 0].tolist()


def test_a_threshold_is_the_midpoint_which_goes_right():
    assert predict_stump([0, 1, 3, 4], [0, 0, 8, 8], new=[-1e9, 1.999, 2, 1e9]) == [0, 0, 8, 8]


def test_adjacent_floats_can_be_split():
    x = [1.0, np.nextafter(1, 2)]
    assert predict_stump(x, [0, 8], new=x) == [0, 8]


@pytest.mark.parametrize("y", [[0, 0, 8], [8, 0, 0]])
def test_unseen_and_missing_values_go_to_the_heavier_child(y):
    assert predict_stump([0, 1, 2], y, new=[np.nan]) == [0]
    assert predict_stump([0, 1, 2], y, new=[np.nan, 7, 500], categorical=True) == [0, 0, 0]


def test_each_column_is_drawn_equally_often(rng):
    case = TreeCase(rng.normal(size=(9, 4)), np.zeros(4, bool), rng.random((9, 1)), np.ones(9))
    trees = case.grow(Limits(max_depth=1, max_features=1), n_trees=4000).trees
    assert_allclose(np.bincount(trees.column[trees.roots[:-1]]), 1000, rtol=0.1)


def test_redraw_skips_constant_columns():
    X = np.column_stack([np.zeros((6, 3)), np.arange(6)])
    case = TreeCase(X, np.zeros(4, bool), X[:, 3:], np.ones(6))
    for redraw, fraction in [(True, 1.0), (False, 0.25)]:
        limits = Limits(max_depth=1, max_features=1, redraw=redraw)
        trees = case.grow(limits, n_trees=1000).trees
        assert trees.left[trees.roots[:-1]].mean() == pytest.approx(fraction, abs=0.05)


@pytest.mark.parametrize("n_rows", [5000, 70_000])
def test_a_stump_on_many_distinct_values_is_the_best_cut(rng, n_rows):
    x = rng.permutation(n_rows) % 60_000
    cut = int(0.9 * x.max())
    assert_array_equal(predict_stump(x, 8 * (x > cut), new=[cut, cut + 1]), [0, 8])


def test_quantile_bins_are_monotonic_and_isolate_a_frequent_value(rng):
    x = np.concatenate([rng.normal(size=1000), np.zeros(500), [np.nan]])
    codes = make_bins(x[:, None], np.zeros(1, bool), max_bins=16).codes[0].astype(int)
    assert codes[-1] == 0 < codes[:-1].min()
    assert codes.max() < 16
    assert (np.diff(codes[np.argsort(x)[:-1]]) >= 0).all()
    assert_array_equal(codes == codes[1000], x == 0)


def test_compacted_trees_predict_the_same_from_fewer_values(rng):
    case = TreeCase.draw_random(rng, "classes weights ties missing")
    trees = case.grow(Limits(bootstrap=True), n_trees=20).trees
    compacted = trees.compact()
    assert 3 < len(compacted.value) < len(trees.value) / 2
    assert_allclose(
        compacted.sum_predictions(case.X, True),
        trees.sum_predictions(case.X, True),
        atol=1e-9,
    )


def sum_reference_predictions(trees, x):
    total = 0
    for root in trees.roots[:-1]:
        node = root
        while trees.left[node]:
            cell = x[trees.column[node]]
            bit = 0 if np.isnan(cell) else int(np.clip(cell + 1, 1, 63))
            right = cell > trees.threshold[node] or int(trees.mask[node]) >> bit & 1
            node = root + int(trees.left[node]) + int(right)
        total = total + trees.value[trees.value_index[node] if len(trees.value_index) else node]
    return total


@pytest.mark.parametrize("features", FEATURES)
def test_descent_and_sweep_routing_match_the_reference(rng, features):
    case = TreeCase.draw_random(rng, features)
    trees = case.grow(Limits(bootstrap=True), n_trees=3).trees
    trees = trees.compact() if "classes" in features else trees
    X, masked = (
        rng.permuted(np.resize(case.X, (1100, case.X.shape[1])), axis=0),
        features != "numeric",
    )
    splits = np.flatnonzero((trees.left > 0) & np.isfinite(trees.threshold))
    X[np.arange(len(splits)), trees.column[splits]] = trees.threshold[splits]
    expected = [sum_reference_predictions(trees, x) for x in X]
    assert_array_equal(trees._sweep_plan.sum_predictions(X), expected)
    assert_array_equal([trees.sum_predictions(x[None], masked)[0] for x in X], expected)


def make_stumps(thresholds):
    """Each tree predicts 1 if the first column exceeds its threshold."""
    trees = Trees.zeros(3 * np.arange(len(thresholds) + 1), n_outputs=1)
    trees.left[::3], trees.threshold[::3], trees.value[2::3] = 1, thresholds, 1
    return trees


@pytest.mark.parametrize("threshold_count", [2**15 - 1, 2**15 + 1])
def test_a_batch_is_exact_up_to_and_beyond_16_bits_of_ranks(threshold_count):
    x = np.append(np.linspace(0, threshold_count, 100).round(), np.nan)
    sums = make_stumps(np.arange(threshold_count)).sum_predictions(x[:, None], masked=True)
    assert_array_equal(sums[:, 0], np.nan_to_num(x))


def test_zeros_of_either_sign_equal_a_threshold_of_zero():
    X = np.tile([[0.0], [-0.0], [1e-300]], (5000, 1))
    sums = make_stumps([-0.0] * 9).sum_predictions(X, masked=False)
    assert_array_equal(sums, np.tile([[0], [0], [9]], (5000, 1)))
