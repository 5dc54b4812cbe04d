"""Assign each method a colour, a marker and a line style. The last two survive greyscale."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

# Okabe and Ito's colours, then three of Paul Tol's: both palettes are colour-blind safe.
_COLORS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"),
    *("#D55E00", "#000000", "#882255", "#999933", "#888888"),
)
STYLES = [
    {"color": color, "marker": marker, "linestyle": linestyle}
    for color, marker, linestyle in zip(_COLORS, "osD^vPX<>*", cycle(["-", "--", "-.", ":"]))
]


def read_style_indices(paths: Iterable[Path]) -> dict[str, int]:
    """Merge the `styles.json` of earlier runs."""
    return {k: v for path in sorted(paths) for k, v in json.loads(path.read_bytes()).items()}


def assign_style_indices(groups: list[list[str]], earlier: dict[str, int]) -> dict[str, int]:
    """Return indices into STYLES that differ within each group, and equal `earlier` if possible."""
    names = dict.fromkeys(name for group in groups for name in group)
    indices: dict[str, int] = {}
    for name in sorted(names, key=lambda name: name not in earlier):
        neighbours = {other for group in groups if name in group for other in group}
        counts = Counter(indices[other] for other in neighbours if other in indices)
        candidates = [earlier.get(name, 0), *range(len(STYLES))]
        indices[name] = min(candidates, key=lambda index: counts[index])
    return indices
