"""Write the figures that an experiment asks for, with their captions for the report."""

import html
from base64 import b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from subsemble.experiments.analysis.records import write_text
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.config.view import View
from subsemble.experiments.figures.style import ASPECT_RATIO, RC_PARAMS, Plot
from subsemble.experiments.registry import FIGURES
from subsemble.files import atomic_path

_PIXELS_PER_INCH = 110  # on the report's page


def write_figures(specs: list[Spec], trials: pd.DataFrame, view: View, directory: Path) -> None:
    """Write each as PNG and PDF. The first is also embedded in `opening.html`, for the report."""
    opening = ""
    for spec in specs:
        with matplotlib.style.context([RC_PARAMS, *_list_styles(spec)]):
            for plot in _iter_plots(spec, trials, view):
                image = _save_plot(plot, directory)
                caption = f"<p>{html.escape(plot.caption)}</p>\n"
                write_text(caption, directory / "captions" / f"{plot.name}.html")
                if not opening:
                    source = f"data:image/png;base64,{b64encode(image.read_bytes()).decode()}"
                    width = round(_PIXELS_PER_INCH * plot.figure.get_figwidth())
                    opening = f'<img src="{source}" alt="{plot.name}" width="{width}">\n{caption}'
    write_text(opening, directory / "opening.html")


def _list_styles(spec: Spec) -> list[Any]:
    styles = [spec["style"]] if "style" in spec else []
    if "width" in spec:
        styles.append({"figure.figsize": (spec["width"], ASPECT_RATIO * spec["width"])})
    return styles


def _iter_plots(spec: Spec, trials: pd.DataFrame, view: View) -> Iterator[Plot]:
    """Build an entry of `figures`, and apply its options."""
    result, note = FIGURES.build(spec, trials, view)
    default_name = spec["kind"].rpartition(".")[2]
    plots = [Plot(default_name, result, "")] if isinstance(result, Figure) else result
    if not isinstance(plots, Iterable):
        raise ValueError(f"figures: {spec['kind']} must return a matplotlib Figure, or yield Plots")
    plots = list(plots)
    for name, figure, caption in plots:
        figure.set(**{f"fig{key}": spec[key] for key in ("width", "height") if key in spec})
        for axes in figure.axes:
            if axes.axison and axes.get_label() != "<colorbar>":
                axes.set(**spec.get("axes", {}))
        if spec["name"] != default_name:
            name = spec["name"] if len(plots) == 1 else f"{spec['name']}_{name}"
        yield Plot(name, figure, f"{spec.get('caption', caption)} {note}".strip())


def _save_plot(plot: Plot, directory: Path) -> Path:
    with atomic_path(image := directory / f"{plot.name}.png") as path:
        plot.figure.savefig(path)
    plot.figure.set_layout_engine("none")  # Layout dominates the cost, so reuse the PNG's.
    with atomic_path(directory / f"{plot.name}.pdf") as path:
        plot.figure.savefig(path, metadata={"CreationDate": None})
    return image
