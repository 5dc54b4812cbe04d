import re
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import subsemble as ss
from subsemble.plots import plot_importance, plot_risks, plot_selection, plot_tree

NAME = r"$\nonsense{$"  # invalid as mathtext
rng = np.random.default_rng(0)
X = pd.DataFrame({NAME: rng.integers(0, 100, 2_000), "site": rng.choice([NAME, "b"], 2_000)})
y = np.where(X[NAME] < 50, X[NAME], 300 - X[NAME]) + rng.normal(size=len(X))


def get_texts(figure):
    figure.savefig(BytesIO(), dpi=20)
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.fixture(scope="module")
def srt():
    return ss.SRTRegressor(["mean", "linear"], inherit=False, max_depth=1).fit(X, y)


def test_tree_shows_rules_and_leaf_weights(srt):
    figure = plot_tree(srt)
    left = f"subset 0, {(X[NAME] < 50).sum():,} rows"
    assert {f"{NAME} < 49.5", f"{NAME} >= 49.5", left} <= set(get_texts(figure))
    cells = figure.axes[1].images[0].get_array()
    np.testing.assert_allclose(cells[1:], [[0, 1], [0, 1]], atol=0.01)  # y is linear in each half


def test_own_and_inherited_weights_sum_to_one():
    figure = plot_tree(ss.SRTRegressor(["mean", "linear"], max_depth=2).fit(X, y))
    assert "inherited" in get_texts(figure)
    np.testing.assert_allclose(figure.axes[1].images[0].get_array().sum(axis=1).compressed(), 1)


def test_large_tree_is_collapsed_without_losing_rows():
    model = ss.SupervisedSubsembleRegressor(["mean"], partitioner="tree", n_subsets=45).fit(X, y)
    labels = [label.get_text() for label in plot_tree(model).axes[1].get_yticklabels()]
    assert model.n_subsets_ > len(labels) == 32
    assert sum(int(re.search(r"(\d+) rows", label)[1]) for label in labels) == len(X)


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (ss.SRTRegressor(["linear"], max_depth=0), "all rows"),
        (ss.SuperLearnerRegressor([(NAME, "linear")]), NAME),
        (ss.SubsembleRegressor(["linear"], n_subsets=4), "subset 3, 500 rows"),
        (ss.SupervisedSubsembleRegressor(["linear"], partitioner="site"), f"subset {NAME}"),
        (ss.SubsembleRegressor(["mean"], n_subsets=40), "32 largest of 40"),
    ],
)
def test_models_without_branches(model, label):
    assert any(label in text for text in get_texts(plot_tree(model.fit(X, y))))


def test_selection_plot_marks_the_selected_subtree(srt):
    figure = plot_selection(srt)
    explored, chosen = (line.get_xydata() for line in figure.axes[0].lines)
    assert explored[:, 0].tolist() == [1, 2]
    assert chosen.tolist() == [[2, min(srt.selection_risks_)]]
    assert any("not the model's error" in text for text in get_texts(figure))
    with pytest.raises(ValueError, match="Only SRT"):
        plot_selection(ss.SuperLearnerRegressor(["mean"]).fit(X, y))


def test_risks_are_sorted_and_have_error_bars():
    risks = pd.DataFrame(
        {"risk": [np.nan, 2300, 3], "standard_error": [np.nan, 120, 0.5]}, ["a", NAME, "ensemble"]
    )
    figure = plot_risks(risks)
    assert [t.get_text() for t in figure.axes[0].get_yticklabels()] == ["ensemble", NAME, "a"]
    assert {"3 ± 0.5", "2300 ± 120", "failed"} <= set(get_texts(figure))
    assert figure.axes[0].collections[0].get_segments()[0].tolist() == [[2.5, 0], [3.5, 0]]


def test_large_risks_have_no_multiplier_over_the_axis_label():
    figure = plot_risks(pd.DataFrame({"risk": [1e9, 2e9], "standard_error": 1e8}, ["a", "b"]))
    figure.draw_without_rendering()
    axis = figure.axes[0].xaxis
    assert not axis.get_offset_text().get_text()
    assert all(float(label.get_text()) > 1e8 for label in axis.get_ticklabels())


def test_tree_shows_subset_means_risk_and_importance(srt):
    figure = plot_tree(srt, pd.Series({"site": 0.1, NAME: 0.9}))
    assert f"{y[X[NAME] < 50].mean():.4g}" in get_texts(figure)
    assert "Estimated mean squared error" in figure.get_suptitle()
    assert [bar.get_width() for bar in figure.axes[-1].patches] == [0.9, 0.1]


def test_tree_shows_class_fractions():
    labels = np.where(X[NAME] < 50, NAME, X["site"])
    model = ss.SRTClassifier(["mean"], max_depth=1).fit(X, labels)
    figure = plot_tree(model)
    assert f"class {NAME}" in get_texts(figure)
    fractions = [bar.get_width() for bar in figure.axes[2].patches]
    expected = pd.crosstab(model.apply(X), labels, normalize="index")
    np.testing.assert_allclose(fractions, expected.to_numpy().T.ravel())


def test_importance_is_sorted_and_truncated():
    repeats = pd.DataFrame({"first": np.arange(30), "second": np.arange(30) + 2})
    figure = plot_importance(repeats.rename(index={29: NAME}))
    assert [bar.get_width() for bar in figure.axes[0].patches] == list(range(30, 10, -1))
    assert {NAME, "The top 20 of 30 columns"} <= set(get_texts(figure))
