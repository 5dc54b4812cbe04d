"""The style that all figures share."""

from collections.abc import Callable
from typing import Any

from matplotlib import rc_context

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"  # the Okabe-Ito palette
COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442")

_RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.parse_math": False,  # A $ in a column name is literal.
    "text.usetex": False,
}


def apply_style[F: Callable[..., Any]](plot: F) -> F:
    return rc_context(_RC_PARAMS)(plot)


def truncate(text: object, length: int = 70) -> str:
    """Shorten to one line. Remove the middle, because a rule ends with its comparison."""
    text, tail = " ".join(str(text).split()), length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"
