"""A table as LaTeX, for the packages booktabs and graphicx."""

import re
import unicodedata

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After \\, LaTeX would take this and * for options.
    "*": "{*}",
    "±": r"$\pm$",
}
_INTEGER_PART = re.compile(r"(?:< |\()?-?\d+")
_PAGE_WIDTH = 85  # characters of small type across a LaTeX article


def format_latex_table(
    header: list[str],
    rows: list[list[str]],
    is_bold: list[list[bool]],
    n_labels: int,
    caption: str,
    label: str,
) -> str:
    """Each column after the first `n_labels` becomes two, which meet at the decimal point."""

    def format_row(cells: list[str], bold: list[bool]) -> str:
        labels = map(_format_text, cells[:n_labels], bold[:n_labels], strict=True)
        values = map(_format_value, cells[n_labels:], bold[n_labels:], strict=True)
        return " & ".join([*labels, *values]) + r" \\"

    headings = [_escape(text) for text in header]
    headings[n_labels:] = map(_span_columns, headings[n_labels:])
    tabular = [
        rf"\begin{{tabular}}{{{'l' * n_labels}{'r@{}l' * (len(header) - n_labels)}}}",
        *(r"\toprule", " & ".join(headings) + r" \\", r"\midrule"),
        *map(format_row, rows, is_bold, strict=True),
        *(r"\bottomrule", r"\end{tabular}"),
    ]
    if sum(max(map(len, column)) + 3 for column in zip(header, *rows, strict=True)) > _PAGE_WIDTH:
        tabular = [r"\resizebox{\linewidth}{!}{%", *tabular, "}"]
    lines = [r"% \usepackage{booktabs, graphicx}", r"\begin{table}[htbp]", r"\centering\small"]
    lines += [rf"\caption{{{_escape(caption)}}}", rf"\label{{{label}}}\smallskip"]
    return "\n".join([*lines, *tabular, r"\end{table}"]) + "\n"


def _format_value(text: str, is_bold: bool) -> str:
    if not (match := _INTEGER_PART.match(text)):
        return _span_columns(_format_text(text, is_bold)) if text else "&"
    parts = (_format_text(part, is_bold) for part in (match[0], text[match.end() :]))
    space = "~" * text[match.end() :].startswith(" ")
    return re.sub(r"(?<![^ ({])-(?=\d)", "$-$", f"&{space}".join(parts))


def _format_text(text: str, is_bold: bool) -> str:
    return rf"\textbf{{{_escape(text)}}}" if is_bold and text else _escape(text)


def _span_columns(latex: str) -> str:
    return rf"\multicolumn{{2}}{{c}}{{{latex}}}"


def _escape(text: str) -> str:
    """pdfLaTeX has no Greek letters in text, so they are set as mathematics."""
    escaped = " ".join(text.split()).translate(str.maketrans(_ESCAPES))
    return re.sub("[\u03b1-\u03be\u03c0\u03c1\u03c3-\u03c9ΓΔΘΛΞΠΣΦΨΩ]", _name_letter, escaped)


def _name_letter(match: re.Match[str]) -> str:
    name = unicodedata.name(match[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return rf"$\{name.title() if match[0].isupper() else name.lower()}$"
