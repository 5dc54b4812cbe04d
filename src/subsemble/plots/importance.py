"""Plot the importance of columns."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from subsemble.plots.style import BLUE, GREY, apply_style, truncate

MAX_COLUMNS = 20


@apply_style
def plot_importance(importance: pd.Series | pd.DataFrame, label: str = "Importance") -> Figure:
    """Plot a bar for each of the 20 most important columns.

    Parameters
    ----------
    importance : Series or DataFrame
        Indexed by the columns' names. A DataFrame holds repeats, as `permutation_importance`
        gives them; the bars are then their means, with one standard deviation.
    label : str, default="Importance"
        The label of the x-axis.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd
    >>> from subsemble.plots import plot_importance
    >>> figure = plot_importance(pd.Series({"town": 0.3, "area": 0.7}))
    >>> [name.get_text() for name in figure.axes[0].get_yticklabels()]
    ['area', 'town']
    """
    height = 1.0 + 0.25 * min(len(importance), MAX_COLUMNS)
    figure = Figure(figsize=(6.5, height), layout="constrained")
    axes = figure.subplots()
    draw_importance(axes, importance)
    axes.set_xlabel(label)
    if len(importance) > MAX_COLUMNS:
        axes.set_title(f"The top {MAX_COLUMNS} of {len(importance):,} columns")
    return figure


def draw_importance(axes: Axes, importance: pd.Series | pd.DataFrame) -> None:
    repeats = pd.DataFrame(importance)
    repeats = repeats.iloc[(-repeats.mean(axis=1).to_numpy()).argsort()[:MAX_COLUMNS]]
    deviations = repeats.std(axis=1) if repeats.shape[1] > 1 else None
    axes.barh(range(len(repeats)), repeats.mean(axis=1), xerr=deviations, color=BLUE, ecolor=GREY)
    axes.set_yticks(range(len(repeats)), [truncate(name, 36) for name in repeats.index])
    axes.set_ylim(len(repeats) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
