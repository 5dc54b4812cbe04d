"""One table as CSV, Markdown, LaTeX and HTML. User-supplied text is escaped in each."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from subsemble.experiments.analysis.records import write_text
from subsemble.experiments.tables.latex import format_latex_table
from subsemble.files import write_csv

_HTML_TEMPLATE = """<!doctype html>
<meta charset="utf-8">
<title>Table</title>
<style>
body {{ font-family: sans-serif; margin: 2em }}
p {{ max-width: 50em }}
table {{ border-collapse: collapse; border-block: 2px solid }}
thead {{ border-bottom: 1px solid }}
th, td {{ padding: .3em .8em; text-align: right; white-space: nowrap }}
.label {{ text-align: left }}
</style>
{content}
"""


class Bold(str):
    """A cell to emphasise."""


@dataclass(frozen=True)
class Table:
    data: pd.DataFrame  # at full precision, for the CSV
    caption: str
    header: list[str]
    rows: list[list[str]]
    n_labels: int  # the leading columns, which label a row and are left-aligned
    conclusion: str = ""  # replaces the report's default opening sentence
    label: str = ""  # for LaTeX's \ref

    @classmethod
    def from_frame(cls, data: pd.DataFrame) -> Table:
        """Show every column. A named index, and the leading columns of text, label the rows."""
        data = data.reset_index(drop=data.index.names == [None])
        data.columns = [" ".join(map(str, np.ravel(name))).strip() for name in data.columns]
        is_text = [dtype.kind not in "iuf" for dtype in data.dtypes]
        rows = [
            [format_number(cell) if isinstance(cell, float) else str(cell) for cell in row]
            for row in data.itertuples(index=False)
        ]
        return cls(data, "", list(data), rows, [*is_text, False].index(False))

    def write(self, stem: Path) -> None:
        write_csv(self.data, f"{stem}.csv")
        write_text(self.to_markdown(), f"{stem}.md")
        write_text(self.to_latex(), f"{stem}.tex")
        write_text(self.to_html(), f"{stem}.html")

    def to_markdown(self) -> str:
        rows = self._format_cells(_escape_markdown, "**{}**")
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        specs = list(map("{}{}".format, self._get_alignments("<", ">"), widths, strict=True))
        rule = [format(":", f"-{spec}") for spec in specs]
        lines = [map(format, row, specs, strict=True) for row in [rows[0], rule, *rows[1:]]]
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{_escape_markdown(self.caption)}\n\n{body}"

    def to_latex(self) -> str:
        is_bold = [[isinstance(cell, Bold) for cell in row] for row in self.rows]
        return format_latex_table(
            self.header, self.rows, is_bold, self.n_labels, self.caption, self.label
        )

    def to_html(self) -> str:
        return _HTML_TEMPLATE.format(content=self.to_html_fragment())

    def to_html_fragment(self) -> str:
        def format_row(cells: list[str], tag: str) -> str:
            pairs = zip(cells, self._get_alignments("label", "value"), strict=True)
            parts = (f'<{tag} class="{css_class}">{cell}</{tag}>' for cell, css_class in pairs)
            return f"<tr>{''.join(parts)}</tr>"

        header, *body = self._format_cells(html.escape, "<b>{}</b>")
        lines = [f"<thead>{format_row(header, 'th')}</thead>", *(format_row(r, "td") for r in body)]
        return "\n".join([f"<p>{html.escape(self.caption)}</p>", "<table>", *lines, "</table>"])

    def _get_alignments(self, left: str, right: str) -> list[str]:
        return [left if column < self.n_labels else right for column in range(len(self.header))]

    def _format_cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [(bold if isinstance(cell, Bold) else "{}").format(escape(cell)) for cell in row]
            for row in [self.header, *self.rows]
        ]


def format_number(value: float, digits: int = 3) -> str:
    """Round to significant digits. Very large or small values use the paper's form, 1.30e5."""
    if pd.isna(value):
        return ""
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if not exponent:
        return mantissa  # infinity
    power = int(exponent)
    return f"{value:.{max(digits - 1 - power, 0)}f}" if -3 <= power < 4 else f"{mantissa}e{power}"


def format_p_value(p_value: float) -> str:
    return "" if pd.isna(p_value) else "< 0.01" if p_value < 0.01 else f"{p_value:.2f}"


def format_p_clause(p_value: float) -> str:
    if pd.isna(p_value):
        return "no test is possible"
    return "p < 0.01" if p_value < 0.01 else f"p = {p_value:.2f}"


def format_estimate(mean: float, error: float) -> str:
    """Return text such as 1.36 ± 0.21, or (1.81 ± 0.20)e5."""
    if not (np.isfinite(mean) and np.isfinite(error)):
        return format_number(mean)
    (value, margin), exponent = round_to_error([mean, error], error)
    return f"({value} ± {margin}){exponent}" if exponent else f"{value} ± {margin}"


def round_to_error(values: list[float], error: float) -> tuple[list[str], str]:
    """Round to the first digit of `error`, or to its second if the first is 1 or 2.

    Also returns a suffix that the values share, such as e5.
    """
    size = max(map(abs, values))
    power = _get_power(size)
    shift = 0 if -3 <= power < 4 else power
    last_digit = _get_power(error / 3) if error > 1e-7 * size else power - 2
    decimals = max(shift - last_digit, 0)
    texts = [f"{round(value, -last_digit) / 10**shift:z.{decimals}f}" for value in values]
    return texts, f"e{shift}" if shift else ""


def _get_power(value: float) -> int:
    return int(f"{value:.1e}".partition("e")[2])


def format_interval(low: float, high: float) -> str:
    return "" if pd.isna(low) else f"{format_number(low)} to {format_number(high)}"


def _escape_markdown(text: str) -> str:
    special = r"[\\`*|\[\]$~&]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))
