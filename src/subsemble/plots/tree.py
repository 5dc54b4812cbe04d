"""Plot a fitted model: its subsets, their target means, and their learners' weights."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import PercentFormatter

from subsemble import inspection
from subsemble.model.tree import Partition, Split, format_rule, list_leaf_paths
from subsemble.plots.importance import MAX_COLUMNS, draw_importance
from subsemble.plots.style import COLOURS, GREY, apply_style, truncate

MAX_SUBSETS = 32  # that are drawn individually
_ROW_HEIGHT, _CELL_WIDTH, _INDENT, _CHAR_WIDTH, _MEANS_WIDTH = 0.22, 0.5, 0.2, 0.075, 1.4  # inches

type Line = tuple[str, str, list]  # a node's path, its condition, and the subsets that end there


@apply_style
def plot_tree(model: Any, importance: pd.Series | None = None) -> Figure:
    """Plot the tree with its rules, and each leaf's mean target, size and learner weights.

    Beyond 32 leaves, the smallest branches are collapsed and show their means. For a model
    without a tree, the 32 largest subsets are shown.

    Parameters
    ----------
    model : fitted ensemble
    importance : Series, optional
        Each column's fraction of the importance, to draw below the tree.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from subsemble import SRTRegressor
    >>> from subsemble.plots import plot_tree
    >>> model = SRTRegressor(["ridge"]).fit(*load_diabetes(return_X_y=True))
    >>> plot_tree(model).get_suptitle().splitlines()[0]
    'SRTRegressor'
    """
    summary = inspection.summarize_weights(model)
    sizes = summary.groupby("subset", sort=False)["rows"].first()
    titles = [type(model).__name__]
    if isinstance(router := model.ensemble_.router, Partition):
        lines = _make_tree_lines(router, model.encoder_, sizes)
    else:
        largest = sizes.index[sizes.index.isin(sizes.nlargest(MAX_SUBSETS).index)]
        lines = [("", "", [subset]) for subset in largest]
        if len(largest) < len(sizes):
            titles[0] += f", in the {MAX_SUBSETS} largest of {len(sizes):,} subsets"
    if risk := inspection.describe_risk(model):
        titles.append(f"Estimated {risk}")
    if note := inspection.describe_forced_splits(model):
        titles.append(note)
    titles += [truncate(f"Skipped {work}", 90) for work in inspection.describe_skipped_work(model)]

    weights, means = _pivot_weights(summary), _get_means(model, sizes)
    labels = {row: _format_label(line[2], sizes) for row, line in enumerate(lines) if line[2]}
    tree_width = 0.1 + max(_INDENT * len(path) + _CHAR_WIDTH * len(text) for path, text, _ in lines)
    widths = [tree_width, 0.01 if means is None else _MEANS_WIDTH, _CELL_WIDTH * weights.shape[1]]
    width = sum(widths) + 0.8 + _CHAR_WIDTH * max(map(len, labels.values()))
    header_length = max(len(name) for _, name in weights.columns)
    heights = [_ROW_HEIGHT * len(lines) + 0.6 + 0.05 * header_length]
    if means is not None and model.ensemble_.loss.has_classes:
        heights[0] += 0.5  # for the legend
    if importance is not None and len(importance):
        heights.append(0.7 + _ROW_HEIGHT * min(len(importance), MAX_COLUMNS))
    width = max(width, _CHAR_WIDTH * max(map(len, titles)) + 0.3)
    figure = Figure(figsize=(width, sum(heights) + 0.2 * len(titles) + 0.2), layout="constrained")
    figure.suptitle("\n".join(titles), fontsize=10)
    panels = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]

    grid = panels[0].add_gridspec(1, 3, width_ratios=widths)
    tree, table = panels[0].add_subplot(grid[0]), panels[0].add_subplot(grid[2])
    _draw_tree(tree, lines, tree_width)
    _draw_weights(table, _average_by_line(weights, lines, sizes), weights.columns, labels)
    if means is not None:
        axes = panels[0].add_subplot(grid[1])
        _draw_means(panels[0], axes, _average_by_line(means, lines, sizes), model)
    if importance is not None and len(importance):
        axes = panels[1].subplots()
        draw_importance(axes, importance)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_title("Column importance")
    return figure


def _format_label(subsets: list, sizes: pd.Series) -> str:
    name = f"subsets {subsets[0]}-" if len(subsets) > 1 else "subset "
    return f"{name}{truncate(subsets[-1])}, {sizes[subsets].sum():,} rows"


def _average_by_line(by_subset: pd.DataFrame, lines: list[Line], sizes: pd.Series) -> np.ndarray:
    """Average the subsets that end at each line, weighted by size. Other lines get NaN."""
    cells = np.full((len(lines), by_subset.shape[1]), np.nan)
    for row, (_, _, subsets) in enumerate(lines):
        if subsets:
            cells[row] = np.average(by_subset.loc[subsets], axis=0, weights=sizes[subsets])
    return cells


def _get_means(model: Any, sizes: pd.Series) -> pd.DataFrame | None:
    """Return None for a random Subsemble or a model of format 1, which lack subset means."""
    means = [
        subset.mean for subset in inspection.describe_subsets(model) if subset.mean is not None
    ]
    return pd.DataFrame(np.array(means), sizes.index) if len(means) == len(sizes) else None


def _draw_means(panel: SubFigure, axes: Axes, means: np.ndarray, model: Any) -> None:
    rows = np.flatnonzero(~np.isnan(means[:, 0]))
    if model.ensemble_.loss.has_classes:
        frequent = np.argsort(-means[rows].sum(axis=0))[: len(COLOURS)]
        shown = model.class_order_[np.isin(model.class_order_, frequent)]
        left, bars = np.zeros(len(rows)), []
        for colour, k in zip(COLOURS, shown, strict=False):
            bars.append(axes.barh(rows, means[rows, k], left=left, color=colour)[0])
            left = left + means[rows, k]
        names = [f"class {truncate(label, 16)}" for label in model.classes_[shown]]
        if len(shown) < means.shape[1]:
            bars.append(axes.barh(rows, 1 - left, left=left, color=GREY)[0])
            names.append("others")
        panel.legend(bars, names, loc="outside lower center", ncols=4, fontsize=8)
        axes.set(xlim=(0, 1))
        axes.set_title("class fractions", fontsize=9)
    else:
        axes.barh(rows, means[rows, 0], color="#BBD9EB")
        for row in rows.tolist():
            text = inspection.format_number(means[row, 0], 4)
            axes.text(0.04, row, text, va="center", transform=axes.get_yaxis_transform())
        axes.set_title("mean target", fontsize=9, loc="left")
    axes.set_ylim(len(means) - 0.5, -0.5)
    axes.set_axis_off()


def _pivot_weights(summary: pd.DataFrame) -> pd.DataFrame:
    """Return a row per subset: each learner's own weight, then its total inherited weight."""
    learners = summary["learner"].astype(pd.CategoricalDtype(summary["learner"].unique()))
    groups = summary.groupby(["subset", "inherited", learners], observed=True)
    totals = groups["weight"].sum(min_count=1)
    return totals.unstack(["inherited", "learner"], fill_value=0).sort_index(axis=1)


def _make_tree_lines(tree: Partition, encoder: Any, sizes: pd.Series) -> list[Line]:
    """Return the lines of the drawing, from top to bottom."""
    splits, leaves = tree.splits, list_leaf_paths(tree.splits)

    def find_leaves(path: str) -> list[int]:
        return [subset for subset, leaf in enumerate(leaves) if leaf.startswith(path)]

    # A node has more rows than its children, so the largest nodes form a tree.
    expanded = sorted(splits, key=lambda path: -sizes[find_leaves(path)].sum())[: MAX_SUBSETS - 1]
    lines = []
    for path in sorted(["", *(path + branch for path in expanded for branch in "LR")]):
        condition = truncate(_format_condition(path, splits, encoder))
        lines.append((path, condition, [] if path in expanded else find_leaves(path)))
    return lines


def _format_condition(path: str, splits: dict[str, Split], encoder: Any) -> str:
    """Format a node's rule on its split column, without categories that an ancestor excluded."""
    ancestors = [splits[path[:depth]] for depth in range(len(path))]
    depths = [i for i, split in enumerate(ancestors) if split.column == ancestors[-1].column]
    branches = "".join(path[depth] for depth in depths)
    column_splits = {branches[:i]: ancestors[depth] for i, depth in enumerate(depths)}
    return format_rule(branches, column_splits, encoder)


def _draw_tree(axes: Axes, lines: list[Line], width: float) -> None:
    row_ids = {path: row for row, (path, _, _) in enumerate(lines)}
    for row, (path, text, subsets) in enumerate(lines):
        x = _INDENT * len(path)
        if path:
            stem, top = x - 0.7 * _INDENT, row_ids[path[:-1]] + 0.4
            axes.plot([stem, stem, x - 0.03], [top, row, row], color=GREY, linewidth=1)
        if text and subsets:
            axes.plot([x, width], [row, row], ":", color=GREY, linewidth=0.6)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(x, row, text, va="center", bbox=box, in_layout=False)
    axes.set(xlim=(0, width), ylim=(len(lines) - 0.5, -0.5))
    axes.set_axis_off()


def _draw_weights(axes: Axes, cells: np.ndarray, columns: pd.Index, labels: dict[int, str]) -> None:
    limit = np.nanmax(np.abs(cells), initial=1)
    axes.imshow(cells, cmap="RdBu", vmin=-1.2 * limit, vmax=1.2 * limit, aspect="auto")
    for row in labels:
        for column, weight in enumerate(cells[row]):
            text = "n/a" if np.isnan(weight) else f"{weight:.2f}" if abs(weight) >= 0.005 else "·"
            colour = "white" if abs(weight) > 0.7 * limit else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    names = [truncate(name) for _, name in columns]
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(names)), names, rotation=45, ha="left", rotation_mode="anchor")
    axes.set_yticks(list(labels), list(labels.values()))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if (n_own := sum(not inherited for inherited, _ in columns)) < len(columns):
        axes.axvline(n_own - 0.5, color=GREY, linewidth=1)
        groups = axes.secondary_xaxis("bottom")
        groups.set_xticks([(n_own - 1) / 2, (n_own + len(columns) - 1) / 2], ["own", "inherited"])
        groups.tick_params(length=0)
    axes.set_xlabel("weights", labelpad=16 if n_own < len(columns) else 4)
