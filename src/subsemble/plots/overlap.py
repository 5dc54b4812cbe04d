"""Plot the propensities of a treatment effect."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from subsemble.causal import TreatmentEffect
from subsemble.plots.style import BLUE, GREY, ORANGE, apply_style

N_BINS = 40


@apply_style
def plot_overlap(effect: TreatmentEffect) -> Figure:
    """Plot each arm's out-of-fold propensities, the treated above the axis and the controls below.

    Parameters
    ----------
    effect : TreatmentEffect
        From `estimate_ate`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import numpy as np
    >>> from subsemble.causal import estimate_ate
    >>> from subsemble.plots import plot_overlap
    >>> x, u, y = np.random.default_rng(0).normal(size=(3, 300))
    >>> effect = estimate_ate(x[:, None], x + 4 * u > 0, y, "tmle", ["ridge"], ["ridge"], 0)
    >>> plot_overlap(effect).axes[0].get_xlabel()
    'Probability of treatment'
    """
    figure = Figure(figsize=(5.6, 3.6), layout="constrained")
    axes, edges = figure.subplots(), np.linspace(0, 1, N_BINS + 1)
    for treated, name, colour in ((1, "Treated", ORANGE), (0, "Control", BLUE)):
        rows = effect.predictions[effect.predictions["treated"] == treated]
        counts = np.histogram(rows["propensity"], edges, weights=rows["weight"])[0]
        label = f"{name}, {len(rows):,} rows"
        axes.stairs(counts if treated else -counts, edges, fill=True, color=colour, label=label)
    axes.axhline(0, color="white", linewidth=0.8)
    axes.axvline(effect.truncation, color=GREY, linestyle=":", label="Truncation")
    axes.axvline(1 - effect.truncation, color=GREY, linestyle=":")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(value):g}"))
    axes.set(xlabel="Probability of treatment", ylabel="Rows", xlim=(0, 1), title="Overlap")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
