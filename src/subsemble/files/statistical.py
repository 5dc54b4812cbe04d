"""Read the files of Stata, SAS and SPSS through pyreadstat."""

import encodings
from pathlib import Path
from typing import Any

import pandas as pd

from subsemble.files.date_formats import DateFormat
from subsemble.files.declared import Declarations
from subsemble.files.encodings import detect_encoding
from subsemble.files.messages import TableError, log_warning
from subsemble.files.options import ReadOptions
from subsemble.files.value_labels import ValueLabels
from subsemble.report import Option

READERS = {  # the program, and the function of pyreadstat
    ".dta": ("stata", "read_dta"),
    ".sas7bdat": ("sas", "read_sas7bdat"),
    ".xpt": ("sas", "read_xport"),
    ".sav": ("spss", "read_sav"),
    ".zsav": ("spss", "read_sav"),
    ".por": ("spss", "read_por"),
}
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"


def read_statistical(
    path: Path, options: ReadOptions, declarations: Declarations
) -> tuple[pd.DataFrame, str | None]:
    """Return the table and its encoding. Dates and labelled values stay numeric, or NaN."""
    import pyreadstat

    program, function = READERS[path.suffix.lower()]
    read = getattr(pyreadstat, function)
    # Latin-1 keeps the bytes, for Python to decode: pyreadstat names encodings differently,
    # and silently drops invalid bytes. A portable file has its own character table.
    as_bytes = {} if function == "read_por" else {"encoding": "ISO-8859-1"}
    try:
        table, metadata = read(str(path), disable_datetime_conversion=True, **as_bytes)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise TableError(f"the file cannot be opened ({error}).") from None
    labels = metadata.variable_value_labels
    texts = [*table, *(text for each in labels.values() for pair in each.items() for text in pair)]
    text_columns = table.select_dtypes(exclude="number").columns
    texts += [text for name in text_columns for text in table[name].unique()]
    non_ascii = [text for text in texts if isinstance(text, str) and not text.isascii()]
    raw = {text: text.encode("latin-1") for text in non_ascii if as_bytes}
    encoding = options.encoding
    if raw and not encoding:
        encoding = _select_encoding(b"\n".join(raw.values()), path, read, options.trained.encoding)
    decoded = {text: raw[text].decode(encoding or "utf-8", "replace") for text in raw}
    if example := next((text for text in decoded.values() if _REPLACEMENT in text), None):
        problem = f"{path.name} holds text that is not {encoding}, such as {example!r}"
        log_warning(t"{problem}. Set {Option('encoding')}.")

    def decode(value: Any) -> Any:
        return decoded.get(value, value)

    for name in table:
        date_format = DateFormat.parse(program, metadata.original_variable_types[name])
        if name in text_columns and decoded:
            table[name] = table[name].map(decode)
        if date_format and name not in text_columns:
            declarations[decode(name)] = date_format
        elif name in labels:
            decoded_labels = {decode(code): decode(label) for code, label in labels[name].items()}
            declarations[decode(name)] = ValueLabels(decoded_labels)
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return table.rename(columns=decode), encoding


def _select_encoding(content: bytes, path: Path, read: Any, trained: str | None) -> str:
    """Return UTF-8 if it is valid, else the training encoding, the declared one, or a guess."""
    if _REPLACEMENT not in content.decode("utf-8", "replace"):
        return "utf-8"
    declared = read(str(path), metadataonly=True)[1].file_encoding
    is_known = declared and encodings.search_function(declared.lower())
    return trained or (declared if is_known else detect_encoding(content, path.name, None))
