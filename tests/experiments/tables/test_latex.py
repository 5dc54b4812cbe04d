"""LaTeX tables compile, and their decimal points line up."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from subsemble.experiments.tables.markup import Bold, Table

ROWS = [
    [r"[a]_b & 50% $x$ \y #1 ~^", "-12.5 ± 0.3", "(1.81 ± 0.20)e5"],
    ["*τ = λ, Σ", Bold("0.125 ± 0.013"), ""],
    ["", "130 ± 20", "a / b"],
]
TABLE = Table(pd.DataFrame(), "50% & <more>", ["Name", "Mean", "Other"], ROWS, 1, label="tab:a_b")


def test_numbers_are_split_at_the_decimal_point():
    latex = TABLE.to_latex()
    assert r"\begin{tabular}{lr@{}lr@{}l}" in latex
    assert r"$-$12&.5 $\pm$ 0.3 & (1&.81 $\pm$ 0.20)e5 \\" in latex
    assert r"130&~$\pm$ 20 & \multicolumn{2}{c}{a / b} \\" in latex
    assert re.findall(r"\\(top|mid|bottom)rule", latex) == ["top", "mid", "bottom"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_a_table_compiles_and_defines_its_label(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs, graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{TABLE.to_latex()}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True)
    assert r"\newlabel{tab:a_b}{{1}" in (tmp_path / "paper.aux").read_text()
