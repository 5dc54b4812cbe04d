"""Convert all columns of a table to typed values, and report all invalid columns at once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from subsemble.cells.inference import IdentifierPolicy
from subsemble.cells.numbers import find_decimal_marks
from subsemble.cells.text import TEXT
from subsemble.cells.types import CellError, ColumnType, Hints
from subsemble.files.columns import convert_column, downcast_values, infer_column
from subsemble.files.date_formats import DateFormat
from subsemble.files.declared import Declarations
from subsemble.files.messages import TableError, log_info, log_warning
from subsemble.files.names import ROW_NAMES, find_column, find_duplicates, make_default_name
from subsemble.files.options import Dialect, ReadOptions
from subsemble.files.sources import Source
from subsemble.files.value_labels import ValueLabels
from subsemble.report import Option

NO_ROWS_MESSAGE = "there are no rows of data."
_MAX_LABELS = 1_000  # A target with more distinct values is not a classification target.


@dataclass
class TypedTable:
    """A table, and the metadata that later files need to be read identically."""

    table: pd.DataFrame
    types: dict[str, ColumnType]
    dialect: Dialect
    labels: dict[str, str]  # the target's values as in the file, if `str` formats them differently


def infer_table(source: Source, options: ReadOptions, target: str | None) -> TypedTable:
    if (first := next(source.chunks, None)) is None:
        raise TableError(NO_ROWS_MESSAGE)
    cells = pd.concat([first, *source.chunks])
    target = target and find_column(cells.columns, target)
    text_names = {find_column(cells.columns, name) for name in options.text}
    number_names = {find_column(cells.columns, name) for name in options.number}
    cells = cells.drop(columns=_find_skipped_columns(cells, source, options, target))
    hints = source.make_hints(options, infer_decimal_mark(cells))
    types, values, errors = {}, {}, []
    for name, column in cells.items():
        is_text, is_number = name in text_names, name in number_names
        declared = source.declarations.get(name)
        if isinstance(labels := declared, ValueLabels):
            column = labels.mask_missing(column, hints)
            if is_text or (not is_number and labels.is_categorical(column)):
                column, declared = labels.format_codes(column)
            else:
                labels.report_outlying_codes(column)
                declared = "text" if column.dtype == TEXT else None
        elif isinstance(declared, DateFormat) and not is_number:
            column = declared.convert_numbers(column)
        policy: IdentifierPolicy = "all" if declared == "text" else "padded"
        order = declared if isinstance(declared, tuple) else ()
        try:
            if is_text or ((order or declared == "category") and not is_number):
                types[name] = ColumnType("text")
                values[name] = make_categorical(convert_column(column, types[name], hints), order)
            elif declared == "duration":
                types[name] = ColumnType("duration")
                values[name] = convert_column(column, types[name], hints)
            else:
                policy = "none" if is_number else policy
                types[name], values[name] = infer_column(column, hints, policy)
        except CellError as error:
            errors.append(error)
    _raise_errors(errors)
    class_labels = _find_labels(cells[target], values[target]) if target in values else {}
    table = pd.DataFrame(values, copy=False).reset_index(drop=True)
    return TypedTable(table, types, source.dialect, class_labels)


def make_categorical(values: pd.Series, order: Collection[str]) -> pd.Series:
    """The result is ordered if `order` is not empty. Values that it does not list come last."""
    if not len(order):
        return values.astype("category")
    categories = list(dict.fromkeys([*order, *values.dropna().unique()]))
    return values.astype(pd.CategoricalDtype(categories, ordered=True))


def convert_table(
    cells: pd.DataFrame, types: Mapping[str, ColumnType], hints: Hints, declarations: Declarations
) -> pd.DataFrame:
    """Return the columns in `types`, converted to those types and under those names."""
    unmatched = cells.columns.difference(list(types))  # One column never matches both "A" and "a".
    values, errors = {}, []
    for name, column_type in types.items():
        kind = column_type.kind
        try:
            column = cells[name if name in cells else find_column(unmatched, name)]
            if name not in cells:
                unmatched = unmatched.drop(column.name)
            match declarations.get(column.name):
                case ValueLabels() as labels:
                    column = labels.mask_missing(column, hints)
                    if kind in ("text", "category"):
                        column, _ = labels.format_codes(column)
                case DateFormat() as date_format if kind != "number":
                    column = date_format.convert_numbers(column, as_durations=kind == "duration")
            values[name] = convert_column(column, column_type, hints)
        except (CellError, TableError) as error:
            errors.append(error)
    _raise_errors(errors)
    return pd.DataFrame(values, copy=False)


def infer_decimal_mark(cells: pd.DataFrame) -> str | None:
    """Return the decimal mark of the first rows, if unique. It resolves ambiguous columns."""
    head = cells.head(min(1_000, 1 + 30_000 // max(cells.shape[1], 1)))
    text = head.loc[:, [dtype == TEXT for dtype in head.dtypes]]
    marks = find_decimal_marks(pd.Series(text.to_numpy().ravel(), dtype=TEXT))
    return marks[0] if len(marks) == 1 else None


def format_label(value: object, labels: Mapping[str, str]) -> str:
    """Format a target value as the training file did. `labels` is `TypedTable.labels`."""
    return labels.get(str(value).removesuffix(".0"), str(value))


def _raise_errors(errors: Sequence[Exception]) -> None:
    if len(errors) > 1:
        raise TableError(f"{len(errors)} columns cannot be read.", *(t"\n  {e}" for e in errors))
    if errors:
        raise TableError(errors[0])


def _find_skipped_columns(
    cells: pd.DataFrame, source: Source, options: ReadOptions, target: str | None
) -> list[str]:
    unnamed = [name for j, name in enumerate(cells) if name in (ROW_NAMES, make_default_name(j))]
    skipped = [name for name in unnamed if cells[name].eq("").all()]
    for name in options.drop:
        found = find_column(cells.columns, name)
        skipped += [found, *find_duplicates(cells.columns, found)]
    requested = {target, *(find_column(cells.columns, n) for n in (*options.keep, *options.text))}
    for name, declared in source.declarations.items():
        if name in skipped:
            continue
        if declared == "unreadable":
            log_warning(f"Skipped column {name!r}: it holds binary or nested data.")
        elif declared == "weight" and name not in requested:
            log_warning(t"Skipped {name!r}, the row weights. To use them, set {Option('weights')}.")
        elif declared == "index" and name not in requested:
            log_info(t"Skipped {name!r}, a DataFrame's index. {Option('keep')} overrides this.")
        else:
            continue
        skipped.append(name)
    return skipped


def _find_labels(cells: pd.Series, values: pd.Series) -> dict[str, str]:
    """Return the most frequent text representation of each value."""
    if cells.dtype != TEXT or values.dtype.kind not in "biuf" or values.nunique() > _MAX_LABELS:
        return {}
    known = values.notna()
    pairs = {"value": downcast_values(values[known]).array, "cell": cells[known].array}
    counts = pd.DataFrame(pairs).value_counts(sort=False).sort_values(kind="stable")
    # Programs write an integer as 1.0 in a column with missing values.
    labels = {value: cell.removesuffix(".0") for value, cell in counts.index}
    if all(str(value) == cell for value, cell in labels.items()):
        return {}
    return {str(value).removesuffix(".0"): cell for value, cell in labels.items()}
