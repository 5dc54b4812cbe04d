"""Placeholder dates and extra header rows in the exports of databases and survey tools."""

import pandas as pd
import pytest

from subsemble.files import read_table


def write_dates(path, start, placeholder):
    dates = pd.date_range(start, periods=40, freq="30D").strftime("%Y-%m-%d").tolist()
    pd.DataFrame({"closed": [*dates, placeholder, placeholder], "y": 1}).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("placeholder", ["9999-12-31", "1900-01-01", "1970-01-01", "0001-01-01"])
def test_placeholder_date_is_read_as_missing(tmp_path, caplog, placeholder):
    path = write_dates(tmp_path / "t.csv", "2015", placeholder)
    assert read_table(path, missing=[placeholder])["closed"].isna().sum() == 2
    assert not caplog.text
    assert read_table(path)["closed"].isna().sum() == 2
    assert placeholder in caplog.text


@pytest.mark.parametrize(("start", "day"), [("1968", "1970-01-01"), ("1900-03", "1900-01-01")])
def test_epoch_near_other_dates_is_not_a_placeholder(tmp_path, start, day):
    assert read_table(write_dates(tmp_path / "t.csv", start, day))["closed"].notna().all()


@pytest.mark.parametrize("header", [None, 1])
def test_qualtrics_header_rows_are_skipped(tmp_path, header):
    names = ["Q1", "Q2", "y"]
    preamble = [["Your age?", "Your\ntown?", "Score"], [f'{{"ImportId":"{n}"}}' for n in names]]
    rows = [[20 + i, "ab"[i % 2], i / 2] for i in range(30)]
    pd.DataFrame(preamble + rows, columns=names).to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", header=header)
    assert (list(table), table.to_numpy().tolist()) == (names, rows)
