"""Merge the variants of a category, such as "Yes", "YES" and "yes."."""

import unicodedata

import pandas as pd

from subsemble.cells.text import TEXT, mask_values
from subsemble.files.messages import log_warning
from subsemble.report import Option

_MAX_CATEGORIES = 10_000  # A column with more holds IDs or free text, and is not normalized.


def find_categories(cells: pd.Series) -> list[str]:
    """Return the most frequent variant of each category."""
    counts = cells.value_counts(sort=False)
    if len(counts) > _MAX_CATEGORIES:
        return []
    variants: dict[str, str] = {}
    for category in counts.sort_values(ascending=False, kind="stable").index.tolist():
        canonical = variants.setdefault(_make_key(category), unicodedata.normalize("NFC", category))
        if canonical != unicodedata.normalize("NFC", category) and len(variants) <= 100:
            log_warning(
                t"Column {cells.name!r}: read {category!r} as {canonical!r}. "
                t"To keep them distinct, list the column in {Option('text')}."
            )
    return sorted(variants.values())


def normalize_categories(cells: pd.Series, categories: list[str]) -> pd.Series:
    """Replace each cell with its variant in `categories`, if there is one."""
    if not (categories and len(others := mask_values(cells, categories).dropna().unique())):
        return cells
    # A spreadsheet drops the leading zeros of an identifier such as 01004.
    variants = {category.lstrip("0"): category for category in categories if category.isdecimal()}
    variants |= {_make_key(category): category for category in categories}
    canonical = cells.map({other: variants.get(_make_key(other)) for other in others})
    return canonical.astype(TEXT).fillna(cells)


def _make_key(category: str) -> str:
    """Ignore case and a final period. Short codes, such as AA and Aa, stay case-sensitive."""
    key = unicodedata.normalize("NFKC", category).removesuffix(".")
    return key.casefold() if len(key) > 2 or key.casefold() == "no" else key
