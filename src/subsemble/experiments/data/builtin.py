"""The paper's two real data sets, read from their publishers' files and verified."""

from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from subsemble.experiments.config.datasets import SNAPSHOTS

_YACHT_COLUMNS = [
    *("buoyancy_position", "prismatic_coefficient", "length_displacement", "beam_draught"),
    *("length_beam", "froude_number", "resistance"),
]


def read_builtin(source: dict[str, Any], path: Path, origin: str) -> pd.DataFrame:
    name = source["builtin"]
    try:
        table = {"yacht": _read_yacht, "diamond": _read_diamond}[name](path)
        digest = compute_digest(table)
    except (ValueError, TypeError, KeyError, BadZipFile) as error:
        raise ValueError(f"{origin} does not hold the {name} data: {error}") from error
    if digest != source["digest"]:
        raise ValueError(
            f"{origin} does not hold the {name} data: the digest of its {len(table)} rows "
            f"is {digest}, and the config pins {source['digest']}"
        )
    return table


def _read_yacht(path: Path) -> pd.DataFrame:
    with ZipFile(path).open(SNAPSHOTS["yacht"]) if path.suffix == ".zip" else path.open() as file:
        return pd.read_csv(file, sep=r"\s+", names=_YACHT_COLUMNS)


def _read_diamond(path: Path) -> pd.DataFrame:
    """Derive the 17 inputs of Chu (2001) from the five columns that he recorded."""
    raw = pd.read_csv(path, sep=r"\s+", names=["carat", "colour", "clarity", "cert", "price"])
    carat = raw["carat"].astype(float)
    categories = {
        "colour": ["D", "E", "F", "G", "H"],
        "clarity": ["IF", "VVS1", "VVS2", "VS1"],
        "cert": ["GIA", "IGI"],
    }
    indicators = {f"{c}_{value}": raw[c] == value for c in categories for value in categories[c]}
    sizes = {"medium": carat.between(0.5, 1, inclusive="left"), "large": carat >= 1}
    slopes = {f"{size}_carat": is_size * carat for size, is_size in sizes.items()}
    last = {"carat2": (carat**2).round(6), "price": raw["price"]}
    return pd.DataFrame({"carat": carat, **indicators, **sizes, **slopes, **last}).astype(float)


def compute_digest(table: pd.DataFrame) -> str:
    """Hash the values, so that whitespace and line endings do not matter."""
    return sha256(table.to_numpy("<f8").round(6).tobytes()).hexdigest()
