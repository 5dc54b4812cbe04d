"""Plot how a model's mean prediction depends on single columns."""

from itertools import cycle, product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.base import is_classifier
from sklearn.inspection import partial_dependence

from subsemble.data.tables import as_table
from subsemble.learners.base import subsample_rows
from subsemble.plots.style import COLOURS, apply_style, truncate

MAX_ROWS, N_POINTS, MAX_CATEGORIES, N_COLUMNS = 500, 20, 12, 3
# Each is used in every colour.
LINES_AND_MARKERS = ("-", "o"), ("--", "s"), (":", "^"), ("-.", "x")
LEGEND_ROWS = 12


@apply_style
def plot_partial_dependence(model: Any, X: Any, columns: list) -> Figure:
    """Plot scikit-learn's partial dependence on each of `columns`, whatever its type.

    Parameters
    ----------
    model : fitted regressor or classifier
    X : table of shape (n_rows, n_columns)
        The predictions are averaged over at most 500 of its rows.
    columns : list
        Labels, or positions in an array. A category shows its 12 most frequent values.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from subsemble import SuperLearnerRegressor
    >>> from subsemble.plots import plot_partial_dependence
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = SuperLearnerRegressor(["ridge"]).fit(X, y)
    >>> plot_partial_dependence(model, X, ["bmi", "bp"]).axes[1].get_xlabel()
    'bp'
    """
    table = pd.DataFrame(as_table(X))
    if missing := [name for name in columns if name not in table]:
        raise ValueError(f"X lacks the columns {missing}.")
    sample = table.iloc[subsample_rows(MAX_ROWS, np.arange(len(table)), seed=0)]
    sample = sample.astype({name: float for name in columns if sample[name].dtype.kind in "iu"})
    n_rows, n_columns = ceil(len(columns) / N_COLUMNS), min(len(columns), N_COLUMNS)
    labels = [f"class {truncate(label, 24)}" for label in getattr(model, "classes_", [])]
    labels = labels[1:] if len(labels) == 2 else labels
    n_legend_columns = ceil(len(labels) / LEGEND_ROWS)
    legend_width = n_legend_columns * (0.6 + 0.06 * max(map(len, labels), default=0))
    width = 0.8 + 2.6 * n_columns + legend_width
    styles: list[dict[str, Any]] = [
        {"color": colour, "linestyle": line, "marker": marker, "markersize": 4}
        for (line, marker), colour in product(LINES_AND_MARKERS, COLOURS)
    ]
    figure = Figure(figsize=(width, 0.4 + 2.4 * n_rows), layout="constrained")
    for index, name in enumerate(columns):
        axes = figure.add_subplot(
            n_rows, n_columns, index + 1, sharey=next(iter(figure.axes), None)
        )
        grid, is_ordered = _select_grid(table[name].dropna())
        position = table.columns.get_loc(name)
        means = partial_dependence(model, sample, [position], custom_values={position: grid})
        x = grid if is_ordered else [truncate(value, 16) for value in grid]
        hidden: dict[str, Any] = {"marker" if is_ordered else "linestyle": ""}
        for values, style in zip(means["average"], cycle(styles)):
            axes.plot(x, values, **style | hidden)
        axes.set_xlabel(truncate(name, 30))
        if table[name].dtype.kind not in "biuf":
            axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    figure.supylabel(
        "Mean probability" if is_classifier(model) else "Mean prediction", size="medium"
    )
    if labels:
        handles = [Line2D([], [], label=text, **s) for text, s in zip(labels, cycle(styles))]
        figure.legend(handles=handles, loc="outside right center", ncols=n_legend_columns)
    return figure


def _select_grid(column: pd.Series) -> tuple[np.ndarray, bool]:
    """Return values of the column, which so have its type, and whether they are ordered."""
    if column.dtype.kind not in "iufmM":
        return column.value_counts().index[:MAX_CATEGORIES].to_numpy(), False
    positions = np.linspace(0.02, 0.98, N_POINTS) * (len(column) - 1)
    quantiles = column.sort_values().iloc[positions.round().astype(int)]
    return quantiles.drop_duplicates().to_numpy(), True
