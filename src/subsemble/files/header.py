"""Name the columns, from a header of one or two rows."""

import unicodedata
from itertools import zip_longest
from statistics import mode

from subsemble.files.messages import TableError, log_warning
from subsemble.files.names import JOINER, ROW_NAMES, deduplicate_names, make_default_name
from subsemble.files.rows import Row


def make_column_names(header: list[Row], data: list[Row]) -> list[str]:
    cells = _flatten_header(header, data)
    names = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
    width = mode(len(cells) for _, cells in data)
    if names and len(names) == width - 1 and any(cells[-1] for _, cells in data):
        # R's write.table writes no header cell for row names. If they repeat, a cell was split.
        if not 1 < len({cells[0] for _, cells in data}) == len(data):
            line = data[0][0]
            raise TableError(f"line {line} has {width} cells, but the header has {width - 1}.")
        log_warning("The header is one name short, so the first column is read as row names.")
        names.insert(0, "")
    if names and not names[0]:
        names[0] = ROW_NAMES
    names += [""] * (width - len(names))
    return deduplicate_names([name or make_default_name(j) for j, name in enumerate(names)])


def is_incomplete(header: list[str], data: list[Row]) -> bool:
    """Return whether a non-empty column has a duplicate name or no name."""
    used = {j for _, cells in data for j, cell in enumerate(cells) if cell.strip()}
    names = [cell.strip() for j, cell in enumerate(header) if j in used]
    return "" in names or len(set(names)) < len(names)


def _flatten_header(header: list[Row], data: list[Row]) -> list[str]:
    if len(header) < 2:
        return header[0][1] if header else []
    (upper_line, upper), (lower_line, lower) = header
    if is_incomplete(lower, data) and not is_incomplete(upper, data):
        log_warning(f"Skipped line {lower_line}, a row of units under the header.")
        return upper
    names = _join_header_rows(upper, lower)
    example = max(names, key=len)
    log_warning(f"Lines {upper_line} and {lower_line} are the header, with names like {example!r}.")
    return names


def _join_header_rows(upper: list[str], lower: list[str]) -> list[str]:
    """Join each column's two names. A merged upper cell is stored only in its first column."""
    names, group = [], ""
    for above, below in zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue=""):
        group = above or (group if below else "")
        names.append(JOINER.join(filter(None, dict.fromkeys([group, below]))))
        if not below:
            group = ""
    return names
