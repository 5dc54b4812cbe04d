import bz2
import gzip
import logging
import lzma
import pickle
import subprocess
import sys
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from subsemble.cells.text import TEXT
from subsemble.files import (
    ColumnType,
    ReadOptions,
    TableError,
    read_chunks,
    read_table,
    read_typed_table,
)
from subsemble.report import Option

CLEAN = "größe,town,price\n1.5,São Paulo,1200\n-2.25,None,30\n3,Lyon,7\n"
TABLE = pd.DataFrame(
    {"größe": [1.5, -2.25, 3], "town": ["São Paulo", "None", "Lyon"], "price": [1200, 30, 7]}
).astype({"town": TEXT})
VARIANTS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "blanks": 'größe\ttown  price\n 1.5  "São Paulo"\t1200\n-2.25 None 30 \n3 Lyon 7\n',
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Prices of 2024\n\n" + CLEAN,
    "padded title": "Prices,,\nExported,today,\n,,\n" + CLEAN,
    "group names": "house,house,sale\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,\n\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "rule under the header": CLEAN.replace("price\n", "price\n---,---,---\n"),
    "totals": CLEAN + "Total,,1237\n",
    "accounting": CLEAN.replace("-2.25", "(2.25)"),
    "separate accents": CLEAN.replace("ö", "o\u0308").replace("ã", "a\u0303"),
}


@pytest.fixture
def write_text(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def read_column(write_text):
    """Write the cells as one column of a file, and read that column back."""

    def write_and_read(cells, **options):
        lines = [f"{row}\t{cell}\n" for row, cell in enumerate(cells)]
        return read_table(write_text("row\tx\n" + "".join(lines)), **options)["x"].tolist()

    return write_and_read


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_a_file_read_to_the_same_table(write_text, variant):
    assert_frame_equal(read_table(write_text(VARIANTS[variant])), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write_text, encoding):
    assert_frame_equal(read_table(write_text(CLEAN, encoding)), TABLE)


def test_first_non_ascii_character_beyond_first_block(write_text):
    table = read_table(write_text("x,town\n" + "1,Lyon\n" * 40_000 + "2,Nîmes\n", "cp1252"))
    assert table["town"].iloc[-1] == "Nîmes"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["miejscowość", "Łódź", "Gdańsk", "Wrocław"]),
        ("cp1251", ["город", "Москва", "Казань", "Самара"]),
        ("cp932", ["都市", "東京", "大阪", "さいたま"]),
        ("cp1252", ["région", "Nîmes", "Orléans", "Besançon"]),
        ("utf-8", ["город", "東京", "Łódź", "Nîmes"]),
    ],
)
def test_guessed_encoding_logs_a_warning(write_text, caplog, encoding, names):
    path = write_text(
        f"{names[0]},x\n" + "".join(f"{name},1\n" for name in names[1:] * 20), encoding
    )
    expected = {names[0]: names[1:] * 20, "x": [1] * 60}
    assert read_table(path, encoding=encoding).to_dict("list") == expected
    assert not caplog.text
    assert read_table(path).to_dict("list") == expected
    assert (f"guessed to be {encoding}" in caplog.text) == (encoding != "utf-8")


def test_compressed_and_binary_formats(tmp_path):
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        (tmp_path / f"t.csv.{suffix}").write_bytes(module.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    TABLE.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        TABLE.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    for path in tmp_path.iterdir():
        assert_frame_equal(read_table(path), TABLE)
        path.write_bytes(path.read_bytes()[:-20])
        with pytest.raises(TableError, match=path.name):
            read_table(path)


def test_numbers_and_typed_text_in_a_workbook(tmp_path):
    cells = pd.DataFrame({"number": [1.125, 2.375], "typed": ["1,5", "2,25"]})
    cells.to_excel(tmp_path / "t.xlsx", index=False, engine="openpyxl")
    assert read_table(tmp_path / "t.xlsx").to_numpy().tolist() == [[1.125, 1.5], [2.375, 2.25]]


def test_parquet_types(tmp_path):
    columns = {
        "day": [date(2024, 1, 2), None],
        "zoned": pd.to_datetime(["2024-01-02 12:00+02:00", None]),
        "money": [Decimal("1.125"), None],
        "flag": [True, None],
        "level": pd.Categorical(["a", None]),
        "count": [3, -200],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", missing=["-200"])
    times = [pd.Timestamp("2024-01-02"), pd.Timestamp("2024-01-02 12:00")]
    assert table.iloc[0].tolist() == [*times, 1.125, True, "a", 3]
    assert table.iloc[1].isna().all()


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("5.1 ? a\n4.9 3 b\n4.7 2 c\n", ["column_1", "column_2", "column_3"], 3),
        ('"","x"\n"1",5\n"2",6\n', ["row_names", "x"], 2),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ["row_names", "x", "y"], 2),
        ("x,y\n5,6,\n7,8,\n", ["x", "y"], 2),
        ("0,1,2\n5.5,6,7\n", ["0", "1", "2"], 1),
        ("0,1,y\n5.5,6,7\n", ["0", "1", "y"], 1),
        ("x,y,z\n,,a\n1,2,b\n", ["x", "y", "z"], 2),
        ("x\n1.125\n2.375\n", ["x"], 2),
        ('name,kind\n"Smith, J",a\n"Jones, K",b\n', ["name", "kind"], 2),
    ],
)
def test_headers(write_text, text, names, n_rows):
    table = read_table(write_text(text))
    assert (list(table), len(table)) == (names, n_rows)


def test_the_header_option(write_text):
    assert list(read_table(write_text("title\n400,450\n1,2\n"), header=2)) == ["400", "450"]
    assert len(read_table(write_text("a,b\nc,d\n"), header=0)) == 2


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " ", "?", "n/a", "#DIV/0!", "-", "2.5"], [1, *[np.nan] * 5, 2.5]),
        (["1 234,5", "\N{MINUS SIGN}2", "3-", "1e3"], [1234.5, -2, -3, 1000]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12 kg", "7.5 kg"], [12, 7.5]),
        (["12%", "7.5%"], [0.12, 0.075]),
        (["TRUE", "false"], [True, False]),
        (["None", "Some", "NA"], ["None", "Some", np.nan]),
        (["Yes", "Yes", "yes.", "No", "No", "NO"], ["Yes"] * 3 + ["No"] * 3),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["0", "1", "2", "3+"] * 3, ["0", "1", "2", "3+"] * 3),
    ],
)
def test_values(read_column, cells, values):
    np.testing.assert_equal(read_column(cells), values)


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d %b %Y",
        "%b %d, %Y",
    ],
)
@pytest.mark.parametrize("time", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates(read_column, date_format, time):
    times = pd.to_datetime(["2024-02-01 15:30", "1999-12-31 00:05"])
    assert read_column(times.strftime(date_format + time)) == list(
        times if time else times.normalize()
    )


def test_options_resolve_ambiguous_values(read_column):
    with pytest.raises(TableError, match=r"line 3, column 'x': '1,234'.*`decimal`"):
        read_column(["950", "1,234"])
    assert read_column(["950", "1,234"], decimal=".") == [950, 1234]
    assert read_column(["950", "1,234"], decimal=",") == [950, 1.234]
    with pytest.raises(TableError, match=r"line 3, column 'x': '01/02/2024'.*`date_order`"):
        read_column(["01/01/2024", "01/02/2024"])
    assert read_column(["01/02/2024"], date_order="dmy") == [pd.Timestamp("2024-02-01")]
    assert read_column(["007", "NA"], text=["x"]) == ["007", "NA"]
    np.testing.assert_equal(read_column(["-200,0", "1,5"], missing=[-200]), [np.nan, 1.5])


@pytest.mark.parametrize("code", ["unknown", -200])
def test_an_option_takes_one_value_in_place_of_a_list(read_column, code):
    np.testing.assert_equal(read_column(["1", str(code), "2"], missing=code), [1, np.nan, 2])


def test_comma_among_integers_is_not_resolved_by_other_columns(write_text):
    path = write_text("area;plot\n1,5;950\n2,25;1,360\n")
    with pytest.raises(TableError, match=r"line 3, column 'plot': '1,360'.*`decimal`"):
        read_table(path)
    assert read_table(path, decimal=".").to_numpy().tolist() == [[1.5, 950], [2.25, 1360]]
    assert read_table(write_text("area;plot\n1,5;2,125\n2,25;1,360\n"))["plot"].tolist() == [
        2.125,
        1.36,
    ]


def test_serial_numbers_do_not_make_dates_categorical(read_column):
    cells = [*(f"2024-01-{day}" for day in range(10, 30)), *range(45_330, 45_350)]
    with pytest.raises(TableError, match="line 22, column 'x': '45330' is not a date"):
        read_column(cells)


def test_frequent_word_does_not_make_numbers_categorical(read_column):
    cells = [*range(20), *["unknown"] * 30]
    with pytest.raises(TableError, match=r"line 22, column 'x': 'unknown'.*`missing`"):
        read_column(cells)
    np.testing.assert_equal(read_column(cells, missing=["unknown"]), [*range(20), *[np.nan] * 30])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("x,y\n", "no rows"),
        ("x,y\n1,200,3\n", "line 2 has 3 cells, but the header has 2"),
        ("x,y\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cell"),
        ("x,y\n1,2\n3,4\n5\n", "line 4 has 1 cell"),
        ('x,y\n1,a\n2,"b\n3,c\n', "line 3: a quotation mark"),
        ('x,y\n1,"a\nb"\n2,c\n3,d\nabout 4,e\n', "line 6, column 'x': 'about 4'"),
        ("x,y\n1,2\ninf,3\n", "line 3, column 'x': 'inf' is infinite"),
        ("x;y\n1.234;2\n950;3\n", "'1.234' may have decimals or thousands"),
        ("x,y\n13/01/2024,1\n14/01/2024,1\n01/15/2024,1\n", "line 4.*not a date"),
    ],
)
def test_error_messages_state_the_cause(write_text, text, message):
    with pytest.raises(TableError, match=message):
        read_table(write_text(text))


@pytest.mark.parametrize(
    ("variant", "message"),
    [("title", "Prices of 2024"), ("totals", "line 5"), ("empty rows and columns", "4 empty row")],
)
def test_skipped_lines_are_logged(write_text, caplog, variant, message):
    with caplog.at_level(logging.INFO, "subsemble"):
        read_table(write_text(VARIANTS[variant]))
    assert message in caplog.text


@pytest.mark.parametrize("seed", range(24))
def test_random_tables_round_trip_in_any_dialect(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(5, 150)
    words = ["plain", "two words", "a, b", "c;d", 'say "hi"', "two\nlines", "é|ü"]
    columns = {
        "real": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n) * 1e4),
        "whole": rng.integers(-5, 5_000, n),
        "text": rng.choice(words, n),
        "flag": rng.random(n) < 0.5,
    }
    table = pd.DataFrame(columns).astype({"text": TEXT})[rng.permutation(list(columns))]
    dialect = {"sep": ",;\t|"[seed % 4], "decimal": ".,"[seed // 4 % 2]}
    table.to_csv(tmp_path / "t.csv", index=False, **dialect)
    assert_frame_equal(read_table(tmp_path / "t.csv"), table, check_exact=True)


@pytest.mark.parametrize("separator", [",", ", ", " ", " \t "])
@pytest.mark.parametrize("n_rows", [1, 2, 3, 100])
def test_result_is_independent_of_chunk_size(write_text, monkeypatch, separator, n_rows):
    monkeypatch.setattr("subsemble.files.rows.CHUNK_CELLS", 0)
    monkeypatch.setattr("subsemble.files.rows.MIN_CHUNK_ROWS", n_rows)
    multiline = 'a first line, \n  then "two",  more\n\nand the last'
    notes = [multiline, '5"', "Total", multiline, "a, b", multiline]
    lines = ["note" + separator + "x"]
    for x, note in enumerate(notes):
        cell = note if note == '5"' else '"' + note.replace('"', '""') + '"'
        lines += [cell + separator + str(x) + separator * (x == 3), *["-----"] * (x == 1)]
    text = "\n".join(lines) + "\n"
    options = {"separator": separator[0], "text": ["note"]}
    table = read_table(write_text(text + "Sum\n\n"), **options)
    assert table.to_dict("list") == {"note": notes, "x": list(range(6))}
    with pytest.raises(TableError, match="line 18, column 'x': 'seven'"):
        read_table(write_text(f"{text}z{separator}seven"), **options)


@pytest.mark.parametrize("later", ["3,c", '3,"c"', '3,c"d'])
def test_unmatched_quote_raises_instead_of_merging_rows(write_text, later):
    with pytest.raises(TableError, match="line 202: a quotation mark"):
        read_table(write_text("x,y\n" + "1,a\n" * 200 + f'2,"b\n{later}\n4,d\n'))


def test_first_row_without_values_logs_a_warning(write_text, caplog):
    list(read_chunks(write_text("x,price\n?,?\n1,2\n"), {"x": ColumnType("number")}, ReadOptions()))
    assert "line 2 has no value" in caplog.text


def test_later_files_are_read_with_the_training_types(write_text):
    training = "Rooms,day,colour\n" + "1,31/01/2024,red\n3+,01/02/2024,blue\n" * 3
    types = read_typed_table(write_text(training), ReadOptions()).types
    later = write_text("colour;extra;day;rooms\nRED;x;03/04/2024;1\n")
    ((chunk, _),) = read_chunks(later, types, ReadOptions())
    assert chunk.to_dict("records") == [
        {"Rooms": "1", "day": pd.Timestamp("2024-04-03"), "colour": "red"}
    ]
    with pytest.raises(TableError, match="among mdy dates, but training had dmy"):
        list(read_chunks(write_text("Rooms,day,colour\n1,01/31/2024,red\n"), types, ReadOptions()))


def test_one_column_never_matches_two_names(write_text):
    types = dict.fromkeys(["t", "T"], ColumnType("number"))
    with pytest.raises(TableError, match="no column is called 't'"):
        list(read_chunks(write_text("T,x\n1,2\n"), types, ReadOptions()))


def test_error_keeps_its_options_after_pickling(write_text):
    with pytest.raises(TableError, match=r"2 columns.*\n.*`date_order`.*\n.*`decimal`") as caught:
        read_table(write_text("day\tsize\n01/02/2024\t950\n03/04/2024\t1,234\n"))
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), restored.args) == (TableError, (str(caught.value),))
    options = [part for part in restored.parts if isinstance(part, Option)]
    assert options == [Option("date_order"), Option("decimal")]


def test_the_reader_does_not_import_scikit_learn():
    code = "import sys, subsemble.files; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
