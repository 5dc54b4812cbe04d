"""Plots of a fit. Each function returns a matplotlib Figure, and does not use pyplot."""

from subsemble.plots.dependence import plot_partial_dependence
from subsemble.plots.importance import plot_importance
from subsemble.plots.overlap import plot_overlap
from subsemble.plots.predictions import plot_calibration, plot_predictions, plot_roc
from subsemble.plots.risks import plot_risks, plot_selection
from subsemble.plots.tree import plot_tree

__all__ = [
    "plot_calibration",
    "plot_importance",
    "plot_overlap",
    "plot_partial_dependence",
    "plot_predictions",
    "plot_risks",
    "plot_roc",
    "plot_selection",
    "plot_tree",
]
