"""Files that declare their columns' types."""

from datetime import date, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from subsemble.files import TableError, read_table


@pytest.fixture
def read_parquet(tmp_path):
    def write_and_read(table, **options):
        table = pa.Table.from_pandas(table) if isinstance(table, pd.DataFrame) else pa.table(table)
        pq.write_table(table, tmp_path / "t.parquet")
        return read_table(tmp_path / "t.parquet", **options)

    return write_and_read


def test_pandas_index_is_skipped_unless_kept(read_parquet):
    part = pd.DataFrame({"x": [1, 2]})
    assert list(read_parquet(pd.concat([part, part]))) == ["x"]
    named = part.assign(code=[7, 3], y=1).iloc[[0, 1, 1]].set_index("code")
    assert list(read_parquet(named)) == ["x", "y"]
    assert list(read_parquet(named, keep=["code"])) == ["x", "y", "code"]


def test_directory_where_only_some_files_store_an_index(tmp_path):
    pd.DataFrame({"x": [1, 2]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"x": [3, 4, 5]}, [9, 2, 2]).to_parquet(tmp_path / "2.parquet")
    assert read_table(tmp_path).to_dict("list") == {"x": [1, 2, 3, 4, 5]}


def test_boolean_with_first_missing_value_in_later_chunk(read_parquet, monkeypatch):
    monkeypatch.setattr("subsemble.files.declared.get_chunk_size", lambda _: 2)
    values = read_parquet({"flag": [True, False, True, None]})["flag"]
    assert values.tolist() == [True, False, True, pd.NA]


def test_declared_text_stays_text(read_parquet):
    columns = {"zip": ["01004", "10115"], "code": ["7", "12"], "day": ["01/02/2024", "03/04/2024"]}
    assert read_parquet(columns).to_dict("list") == columns
    assert read_parquet(columns, number=["code"])["code"].tolist() == [7, 12]
    categorical = pd.DataFrame({"a": ["1.50", "NA"], "b": [1, 2]}).astype("category")
    assert read_parquet(categorical).to_dict("list") == {"a": ["1.50", "NA"], "b": ["1", "2"]}


def test_binary_and_nested_columns_are_skipped(read_parquet, caplog):
    table = read_parquet({"photo": [b"\xff\xd8"], "tags": [[1, 2]], "at": [time(9, 30)]})
    assert table.to_dict("list") == {"at": [time(9, 30)]}
    assert "'photo'" in caplog.text and "'tags'" in caplog.text


def test_spss_labels_and_missing_codes(tmp_path):
    columns = {"sex": [1.0, 2.0, 9.0], "age": [30.0, 999.0, 41.5], "born": [date(1945, 1, 2)] * 3}
    pyreadstat.write_sav(
        pd.DataFrame(columns),
        str(tmp_path / "t.sav"),
        variable_value_labels={"sex": {1: "male", 2: "female", 9: "refused"}, "age": {999: "n/k"}},
        missing_ranges={"sex": [9], "age": [999]},
    )
    table = read_table(tmp_path / "t.sav")
    assert table["sex"].dropna().tolist() == ["male", "female"]
    assert_array_equal(table["age"], [30, np.nan, 41.5])
    assert table["born"][0] == pd.Timestamp("1945-01-02")


@pytest.mark.parametrize(("suffix", "writer"), [("xpt", "write_xport"), ("por", "write_por")])
def test_transport_files(tmp_path, suffix, writer):
    columns = {"X": [1.5, 2.25], "ZIP": ["01004", "10115"]}
    getattr(pyreadstat, writer)(pd.DataFrame(columns), str(tmp_path / f"t.{suffix}"))
    assert read_table(tmp_path / f"t.{suffix}").to_dict("list") == columns


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xpt", "arff"])
def test_corrupt_file_error_has_path(tmp_path, suffix):
    (tmp_path / f"t.{suffix}").write_text("x,y\n1,2\n" * 100)
    with pytest.raises(TableError, match=f"t.{suffix}: the file cannot be"):
        read_table(tmp_path / f"t.{suffix}")


def test_workbook_with_hidden_sheet_and_durations(tmp_path):
    book = openpyxl.Workbook()
    rows = [[timedelta(hours=2), time(9, 30)], [timedelta(minutes=90), time(18)]]
    for row in [["wait", "at"], *rows]:
        book.active.append(row)
    hidden = book.create_sheet("lookup")
    for row in [["code"], *([n] for n in range(10))]:
        hidden.append(row)
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_numpy().tolist() == rows
    assert len(read_table(tmp_path / "t.xlsx", sheet="lookup")) == 10
