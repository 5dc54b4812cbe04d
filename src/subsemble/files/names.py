"""Generate column names, and match user-specified names to them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches

from subsemble.files.messages import TableError, log_warning

ROW_NAMES = "row_names"
JOINER = " | "  # between the rows of a header, and before the number of a repeated name


def make_default_name(position: int) -> str:
    return f"column_{position + 1}"


def deduplicate_names(names: list[str]) -> list[str]:
    """Rename the second column called x to "x | 2", and so on."""
    counts: Counter[str] = Counter()
    unique_names, original_names = [], set(names)
    for name in names:
        counts[name] += 1
        if counts[name] == 1:
            unique_names.append(name)
            continue
        while (numbered := f"{name}{JOINER}{counts[name]}") in original_names:
            counts[name] += 1
        log_warning(f"Several columns are called {name!r}, so one is renamed to {numbered!r}.")
        unique_names.append(numbered)
    return unique_names


def find_column(columns: Collection[str], name: str) -> str:
    """Return the entry of `columns` that `name` matches, or raise `TableError` with the nearest.

    Case, spaces and underscores are ignored. With a two-row header, either row's name matches if
    only one column has it.

    >>> find_column(["Sale Price", "Range | Low"], "low")
    'Range | Low'
    """
    if name in columns:
        return name
    keys = {column: _normalize_name(column) for column in columns}
    matches = [column for column, key in keys.items() if key == _normalize_name(name)]
    if not matches:
        matches = [c for c in columns if _is_header_part(name, c) or _is_header_part(c, name)]

    if len(matches) == 1:
        return matches[0]
    close = get_close_matches(_normalize_name(name), set(keys.values()), n=3, cutoff=0)
    nearest = matches or [column for key in close for column in keys if keys[column] == key]
    hint = f" Nearest: {', '.join(map(repr, nearest))}." if nearest else ""
    raise TableError(f"no column is called {name!r}.{hint}")


def find_duplicates(columns: Collection[str], name: str) -> list[str]:
    """Return the columns that `deduplicate_names` renamed from `name`."""
    pattern = re.compile(rf"{re.escape(f'{name}{JOINER}')}\d+")
    return [column for column in columns if pattern.fullmatch(str(column))]


def _is_header_part(part: object, full_name: object) -> bool:
    return _normalize_name(part) in map(_normalize_name, str(full_name).split(JOINER))


def _normalize_name(name: object) -> str:
    return re.sub(r"[\s_|]", "", unicodedata.normalize("NFKC", str(name)).casefold())
