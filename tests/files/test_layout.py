"""Detection of a table's header, footer and column names."""

import pytest

from subsemble.files import TableError, find_column, read_table, split_target

TABLE = "town,area,price\nAyr,1.5,10\nCork,2.5,20\nBath,3.5,30\n"
ROWS = "p,q,1.5,2,3\nr,s,2.5,4,5\nt,u,3.5,6,7\n"


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", **options)

    return write_and_read


@pytest.mark.parametrize("n_rows", [1, 2_000])
@pytest.mark.parametrize(
    "notes",
    [
        ",,\nSource: a survey,,\n",
        "\nFigures are provisional\nand may change\n",
        "Note: rounded, revised, and, partly, estimated\n",
        "Source: one office, another office, a third\n",
        "Total,7.5,60\n* provisional,,\n",
        "(3 rows)\n",
    ],
)
def test_footnotes_are_skipped_with_a_warning(read_text, caplog, monkeypatch, notes, n_rows):
    monkeypatch.setattr("subsemble.files.rows.CHUNK_CELLS", 0)
    monkeypatch.setattr("subsemble.files.rows.MIN_CHUNK_ROWS", n_rows)
    assert read_text(TABLE + notes)["price"].tolist() == [10, 20, 30]
    assert "of notes" in caplog.text


@pytest.mark.parametrize(
    "last", ["Newcastle upon Tyne,,\n", "\nLeeds,4.5,40\n", "#1 Town,4.5,40\n", "* Leeds,4.5,40\n"]
)
def test_last_data_row_is_not_a_footnote(read_text, last):
    assert len(read_text(TABLE + last)) == 4


def test_truncated_row_is_not_a_footnote(read_text):
    with pytest.raises(TableError, match="line 5 has 2 cell"):
        read_text(TABLE + "Leeds,4.\n")
    with pytest.raises(TableError, match="line 5 has 1 cell"):
        read_text(TABLE + "Source: a survey\nLeeds,4.5,40\n")


@pytest.mark.parametrize("options", [{}, {"header": 1}])
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Place,,Score,Range,\n,Region,,Low,High\n", "Place,Region,Score,Range | Low,Range | High"),
        ("a,b,c,d,\n,,x,x,y\n", "a,b,c | x,d | x,d | y"),
        ("a,b,A,A,B\n,,x,y,x\n", "a,b,A | x,A | y,B | x"),
        ("a,b,c,d,e\n,,kg,-,$\n", "a,b,c,d,e"),
    ],
)
def test_two_header_rows(read_text, header, names, options):
    table = read_text(header + ROWS, **options)
    assert (",".join(table), len(table)) == (names, 3)


def test_title_is_not_joined_to_column_names(read_text):
    assert list(read_text("Prices,,,,\n,b,c,d,e\n" + ROWS)) == ["row_names", "b", "c", "d", "e"]


def test_words_in_first_data_row_are_not_a_header(read_text):
    with pytest.raises(TableError, match="'unknown' is not a number"):
        read_text(TABLE.replace("Ayr,1.5,10", "Cork,unknown,unknown"))


def test_find_column_matches_one_header_row_if_unique():
    columns = ["Age | Response", "Range | Low", "Range | High"]
    assert [find_column(columns, name) for name in ("age", "Range Low")] == columns[:2]
    with pytest.raises(TableError, match=r"Nearest: 'Range \| Low', 'Range \| High'"):
        find_column(columns, "Range")


def test_duplicate_column_names(read_text):
    text = "rank,x,rank\n1,2,3\n"
    assert read_text(text).to_dict("list") == {"rank": [1], "x": [2], "rank | 2": [3]}
    assert list(read_text(text, drop=["rank"])) == ["x"]
    assert len(read_text("a,a,b\nx,y,z\nu,v,w\n")) == 2
    with pytest.raises(TableError, match="an input may be the target"):
        split_target(read_text(text), "rank")


def test_cell_above_default_csv_field_limit(read_text):
    assert len(read_text(f'x,note\n1,"{"a" * 200_000}"\n2,b\n')["note"][0]) == 200_000
