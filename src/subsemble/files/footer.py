"""Drop the rows that are not data: empty rows, and totals and notes below the table."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from subsemble.cells.inference import is_mostly_number_like
from subsemble.cells.text import MISSING, TEXT
from subsemble.files.messages import TableError, log_warning
from subsemble.files.rows import BLANK, Chunk
from subsemble.report import Option

_FOOTER_ROWS = 50  # Only this many final rows are searched for totals and notes.
_TOTALS = ["total", "totals", "grand total", "grand totals", "sum", "summe", "gesamt"]
_TOTALS += [f"{label}:" for label in _TOTALS]
_NOTE_MARK = re.compile(r"(?i)[*#©†]+ ?\w|\(\d+ rows?\b|(source|note|quelle)s?( ?\d)? ?:")


def iter_data_rows(chunks: Iterable[Chunk]) -> Iterator[pd.DataFrame]:
    """Yield the data rows. The last `_FOOTER_ROWS` rows are buffered, as they may be a footer."""
    buffer: deque[pd.DataFrame] = deque()
    malformed: dict[int, list[str]] = {}
    totals: dict[int, str] = {}  # the labels such as "total", by line
    empty_above: dict[int, int] = {}  # the number of empty rows above, by line
    n_empty = 0
    for chunk in chunks:
        labels = _get_row_labels(chunk.cells)
        lines = chunk.cells.index
        filled = np.flatnonzero((labels != "") | lines.isin(list(chunk.malformed)))
        if not len(filled):
            n_empty += len(lines)
            continue
        counts = np.diff(filled, prepend=-1 - n_empty) - 1  # of the empty rows above each row
        empty_above.update(zip(lines[filled[counts > 0]], counts[counts > 0], strict=True))
        n_empty = len(lines) - 1 - filled[-1]
        totals.update(labels[labels.isin(_TOTALS)].items())
        malformed.update(chunk.malformed)
        buffer.append(chunk.cells if len(filled) == len(lines) else chunk.cells.take(filled))
        while sum(map(len, buffer)) - len(buffer[0]) >= _FOOTER_ROWS:
            yield _check_field_counts(buffer.popleft(), malformed)
    if not buffer:
        return

    tail = pd.concat(buffer) if len(buffer) > 1 else buffer[0]
    if notes := _find_notes(tail.iloc[-_FOOTER_ROWS:], malformed, empty_above):
        line, text = next(iter(notes.items()))
        log_warning(f"Skipped {len(notes)} line(s) of notes, from line {line}: {text[:60]!r}.")
        tail = tail.iloc[: -len(notes)]
    # If other rows have the same label, it is a category.
    if list(totals.values()).count(totals.get(tail.index[-1], "")) == 1:
        log_warning(f"Skipped line {tail.index[-1]}, a row of totals.")
        tail = tail.iloc[:-1]
    if len(tail):
        if n_between := sum(n for line, n in empty_above.items() if line <= tail.index[-1]):
            log_warning(f"Skipped {n_between:,} empty row(s) between the rows of data.")
        yield _check_field_counts(tail, malformed)


def _check_field_counts(cells: pd.DataFrame, malformed: dict[int, list[str]]) -> pd.DataFrame:
    if (line := min(malformed, default=np.inf)) <= cells.index[-1]:
        row = malformed[int(line)]
        raise TableError(
            t"line {line} has {len(row)} cell(s), starting with {row[0][:40]!r}, but the table "
            t"has {cells.shape[1]} columns. Correct the line, or set {Option('separator')}."
        )
    return cells


def _find_notes(
    tail: pd.DataFrame, malformed: dict[int, list[str]], empty_above: dict[int, int]
) -> dict[int, str]:
    """Return the final lines that have words in few cells and are distinct from the data above."""
    width = tail.shape[1]
    notes: list[tuple[int, str]] = []
    n_notes = 0
    for position in range(len(tail) - 1, 0, -1):
        line = tail.index[position]
        cells = malformed.get(line) or tail.iloc[position].tolist()
        texts = [cell.strip() for cell in cells if cell.strip(BLANK)]
        if not texts:
            break
        is_marked = bool(_NOTE_MARK.match(texts[0]))
        is_sparse = len(texts) <= max(1, width // 3) < width
        has_words = re.search(r"[^\W\d]{2}", texts[0]) and texts[0] not in MISSING
        # The commas of a sentence may split it into as many cells as a data row has.
        is_sentence = is_marked and texts[0][0].isalpha() and (width > 1 or line in empty_above)
        if not has_words or texts[0].lower() in _TOTALS:
            break
        if not (is_sparse or is_sentence or line in malformed):
            break
        above = tail.iloc[:position, 0]
        if is_marked and above.str.startswith(texts[0][0]).mean() > 0.5 and line not in empty_above:
            break  # These are labels such as "#red".
        notes.append((line, " ".join(texts)))
        is_prose_under_numbers = len(texts[0].split()) > 2 and is_mostly_number_like(above)
        # If most rows follow an empty row, an empty row does not indicate a footer.
        follows_empty_row = line in empty_above and above.index.isin(list(empty_above)).mean() < 0.5
        if is_marked or follows_empty_row or is_prose_under_numbers:
            n_notes = len(notes)
    return dict(reversed(notes[:n_notes]))


def _get_row_labels(cells: pd.DataFrame) -> pd.Series:
    """Return each row's first non-blank cell, in lower case."""
    labels = pa.repeat("", len(cells))
    for _, column in cells.items():
        if not pc.any(blank := pc.equal(labels, "")).as_py():
            break
        labels = pc.if_else(blank, pc.utf8_trim(pa.array(column), BLANK), labels)
    return pd.Series(TEXT.__from_arrow__(pc.ascii_lower(labels)), cells.index)
