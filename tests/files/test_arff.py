"""ARFF, as Weka writes and accepts it."""

import gzip

import numpy as np
import pandas as pd
import pytest

from subsemble.files import TableError, read_table

HOUSES = """% A comment
@relation houses
@attribute 'floor area' numeric
@attribute grade {1,2,3}
@attribute note string
@attribute sold date "yyyy-MM-dd"
@data
1.125,2,'São, Paulo',2024-01-31
?,?,x,?
{0 7, 1 3, 2 y, 3 2024-02-01}
"""


@pytest.fixture
def read_arff(tmp_path):
    def read_arff(attribute, rows):
        header = f"@RELATION r\n@ATTRIBUTE i REAL\n@ATTRIBUTE {attribute}\n@DATA\n"
        (tmp_path / "t.arff").write_text(header + "\n".join(rows))
        return read_table(tmp_path / "t.arff")["x"].tolist()

    return read_arff


def test_dense_and_sparse_rows_parse_every_type(tmp_path):
    (tmp_path / "t.arff").write_text(HOUSES, encoding="utf-8")
    (tmp_path / "t.arff.gz").write_bytes(gzip.compress(HOUSES.encode()))
    for path in tmp_path.iterdir():
        table = read_table(path)
        assert table.iloc[0].tolist() == [1.125, "2", "São, Paulo", pd.Timestamp("2024-01-31")]
        assert table.iloc[1].isna().tolist() == [True, True, False, True]
        assert table.iloc[2].tolist() == [7, "3", "y", pd.Timestamp("2024-02-01")]


@pytest.mark.parametrize(
    ("attribute", "rows", "expected"),
    [
        ("x integer", ["0,0.25", "1,0.75"], [0.25, 0.75]),
        ("x integer [0,9]", ["0,3", "1,4"], [3, 4]),
        ("x {no,yes} % a comment", ["0,no % another", "1,yes"], ["no", "yes"]),
        ("x{no,yes}", ["0 no", "1\tyes,"], ["no", "yes"]),
        ("x {light rain,dry}", ["0,light rain", "1,dry"], ["light rain", "dry"]),
        ("x {'5% off','it\\'s'}", ["0,'5% off'", "1,'it\\'s'"], ["5% off", "it's"]),
        ("x {b,a}", ["{0 1}", "{1 a}"], ["b", "a"]),
        ("x numeric", ["0,2,{5}", "{0 1},{2}"], [2, 0]),
    ],
)
def test_syntax_variants(read_arff, attribute, rows, expected):
    assert read_arff(attribute, rows) == expected


@pytest.mark.parametrize(
    ("pattern", "strftime_format"),
    [
        ("", "%Y-%m-%dT%H:%M:%S"),
        ('"yy-MM-dd"', "%y-%m-%d"),
        ('"dd/MM/yyyy"', "%d/%m/%Y"),
        ("MM/dd/yyyy", "%m/%d/%Y"),
        ("yyyyMMdd", "%Y%m%d"),
        ("\"d MMM yyyy 'at' hh:mm a\"", "%d %b %Y at %I:%M %p"),
    ],
)
def test_date_pattern_overrides_inference(read_arff, rng, pattern, strftime_format):
    dates = pd.Timestamp("2019") + pd.to_timedelta(rng.integers(12, size=9), "D")
    rows = [f"0,'{text}'" for text in dates.strftime(strftime_format)]
    assert read_arff(f"x date {pattern}", rows) == dates.tolist()


@pytest.mark.parametrize(("row", "message"), [("1,2,3", "line 6 has 3"), ("1,a", "line 6.*'a'")])
def test_invalid_row_error_has_line_number(read_arff, row, message):
    with pytest.raises(TableError, match=message):
        read_arff("x numeric", ["0,1", row])


def test_numbers_keep_full_precision(read_arff, rng):
    values = rng.normal(size=50) * 10.0 ** rng.integers(-9, 9, 50)
    np.testing.assert_allclose(read_arff("x real", [f"0,{x}" for x in values]), values, rtol=1e-12)
