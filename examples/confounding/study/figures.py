"""A figure of the study's own."""

import pandas as pd
from matplotlib.figure import Figure

from subsemble.experiments.config.view import View


def plot_errors(trials: pd.DataFrame, view: View) -> Figure:
    figure = Figure((3.4, 2.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Estimate minus the true effect", ylabel="Fraction of trials")
    for method, label in view.method_labels.items():
        rows = trials[trials["method"] == method].dropna(subset="estimate")
        style = view.get_style(method, marker="")
        axes.ecdf(rows["estimate"] - rows["estimand"], label=label, **style)
    axes.legend()
    return figure
