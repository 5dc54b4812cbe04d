"""The style and the layout helpers that all figures share."""

from math import ceil
from textwrap import fill
from typing import Any, NamedTuple

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from subsemble.experiments.config.view import View

MIN_PANEL_WIDTH = 1.5  # in inches
ASPECT_RATIO = 0.62  # of a user's figure that sets no size
RC_PARAMS = {
    "figure.figsize": (7.2, 7.2 * ASPECT_RATIO),  # The width is a page's, and limits `make_panels`.
    "savefig.dpi": 200,
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "figure.labelsize": "medium",
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A $ in a user's name stays a $.
}


class Plot(NamedTuple):
    name: str  # the stem of its files
    figure: Figure
    caption: str


def get_page_width() -> float:
    return rcParams["figure.figsize"][0]


def get_max_columns(panel_width: float = MIN_PANEL_WIDTH) -> int:
    return max(int(get_page_width() / panel_width), 1)


def make_panels(count: int, columns: int = 4, height: float = 2.2) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels in balanced rows of at most `columns`."""
    rows = ceil(count / min(columns, get_max_columns()))
    columns = ceil(count / rows)
    size = min(get_page_width(), 2 + 2.6 * columns), 0.5 + height * rows
    figure = Figure(size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def set_title(axes: Axes, text: str) -> None:
    """Wrap the text to the width of its panel."""
    n_columns = axes.get_gridspec().ncols  # type: ignore[union-attr]
    points = 72 * (axes.figure.bbox.width / axes.figure.dpi - 0.6) / n_columns
    axes.set_title(wrap_text(text, points))


def wrap_text(text: str, width: float) -> str:
    """`width` is in points. A setting stays on one line with its value."""
    n_characters = max(int(width / (0.56 * rcParams["font.size"])), 8)
    lines = text.replace(" = ", "\xa0=\xa0").splitlines()
    return "\n".join(fill(line, n_characters, break_long_words=False) for line in lines)


def add_legend(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    columns = max(
        1, int(112 * figure.get_figwidth() / rcParams["font.size"]) // (6 + max(map(len, entries)))
    )
    columns = ceil(len(entries) / ceil(len(entries) / columns))  # balanced rows
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def set_log_scale_if_wide(axis: Axis, values: Any) -> None:
    """Use a log scale for a wide range, with plain tick labels because math text is disabled."""
    if not 0 < 8 * values.min() <= values.max():
        return
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 40 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def draw_nominal_line(axes: Axes, metric: str, view: View) -> None:
    if (nominal := view.metrics[metric].get("nominal")) is not None:
        axes.axhline(nominal, color="0.7", linewidth=0.6, label="Nominal value", zorder=1)


def draw_intervals(axes: Axes, rows: Any, column: str, labels: list[str], view: View) -> None:
    """Draw `column` and its interval for each row, at the y tick of its method in `labels`."""
    for row in rows.to_dict("records"):
        y, style = labels.index(view.method(row)), view.get_style(row["method"])
        axes.hlines(y, row[f"{column}_low"], row[f"{column}_high"], style["color"])
        axes.plot(row[column], y, **style)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())  # type: ignore[union-attr]
    axes.ticklabel_format(axis="x", scilimits=(-3, 4))
    axes.locator_params("x", nbins=4)
