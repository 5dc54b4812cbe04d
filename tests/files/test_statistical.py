"""The value labels, date formats and encodings of Stata, SAS and SPSS files."""

from datetime import time

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from subsemble.files import TableError, read_table

WRITERS = {"sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport, "dta": pyreadstat.write_dta}
SPSS_SECONDS, DAYS, SECONDS = 13_639_449_600, 20_089, 1_735_689_600  # of 2015-01-01


@pytest.fixture
def write_file(tmp_path):
    def write_file(suffix, values, **declarations):
        keywords = {f"variable_{key}": {"x": value} for key, value in declarations.items()}
        WRITERS[suffix](pd.DataFrame({"x": values}), str(tmp_path / f"t.{suffix}"), **keywords)
        return tmp_path / f"t.{suffix}"

    return write_file


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels_never_merge_or_remove_values(write_file, rng, suffix):
    texts = ["None", "NA", " ", "Other", "other", "Other", "1", "2", "true", "2024-01-31"]
    for _ in range(30):
        codes = np.r_[0:4, rng.integers(4, size=20)]
        labels = {code: str(rng.choice(texts)) for code in range(4) if rng.random() < 0.9}
        path = write_file(suffix, codes, value_labels=labels or {9: "unused"})
        assert_array_equal(pd.factorize(read_table(path)["x"])[0], codes)
        assert_array_equal(read_table(path, number=["x"])["x"], codes)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Not at all", 10: "Extremely"},
        {10: "10 or older"},
        {code: str(code) for code in range(2, 10)} | {1: "Left", 10: "Right"},
    ],
)
def test_labelled_scale_stays_numeric(write_file, caplog, labels):
    assert_array_equal(
        read_table(write_file("sav", range(1, 11), value_labels=labels))["x"], range(1, 11)
    )
    assert not caplog.text


@pytest.mark.parametrize("missing", [99, "99", "Refused"])
def test_missing_option_accepts_code_or_label(write_file, caplog, missing):
    path = write_file("dta", [*range(20, 39), 99], value_labels={99: "Refused"})
    assert_array_equal(read_table(path, missing=[missing])["x"], [*range(20, 39), np.nan])
    assert not caplog.text
    assert read_table(path)["x"].max() == 99
    assert "99 ('Refused')" in caplog.text


def test_categories_keep_the_order_of_their_codes(write_file):
    column = read_table(write_file("sav", [1, 0], value_labels={0: "Survived", 1: "Died"}))["x"]
    assert list(column.cat.categories) == ["Survived", "Died"]


@pytest.mark.parametrize(
    ("suffix", "formats", "value"),
    [
        ("sav", "DATE11 ADATE10 EDATE10 JDATE7 SDATE10 QYR8 MOYR8 WKYR10 DATETIME20", SPSS_SECONDS),
        ("xpt", "DATE9. MONYY7. MMYY7. YYMM7. YYQ6. WORDDATE18. JULIAN7. YEAR4. NLDATE20.", DAYS),
        ("xpt", "DDMMYYP10. E8601DA10. WEEKDATX29. YYMON7.", DAYS),
        ("xpt", "DATETIME20. DTDATE9. E8601DT19. DATEAMPM22.", SECONDS),
        ("dta", "%td %tdDD/NN/CCYY %d %-td", DAYS),
        ("dta", "%tc %tcCCYY-NN-DD_HH:MM:SS", 1000 * SECONDS),
        *[("dta", *each) for each in [("%tw", 2860), ("%tm", 660), ("%tq", 220), ("%th", 110)]],
        ("dta", "%ty", 2015),
    ],
)
def test_date_formats(write_file, suffix, formats, value):
    for name in formats.split():
        column = read_table(write_file(suffix, [value, value, np.nan], format=name))["x"]
        assert column.dropna().tolist() == [pd.Timestamp("2015-01-01")] * 2, name


@pytest.mark.parametrize(
    ("suffix", "name"), [("sav", "TIME8"), ("sav", "DTIME11"), ("xpt", "TIME8.")]
)
def test_durations_beyond_24_hours(write_file, suffix, name):
    column = read_table(write_file(suffix, 3600.0 * np.array([2, 26, 50]), format=name))["x"]
    assert column.tolist() == pd.to_timedelta([2, 26, 50], "h").tolist()


def test_times_within_a_day(write_file):
    column = read_table(write_file("sav", [3600.0, 45000.0], format="TIME8"))["x"]
    assert column.tolist() == [time(1), time(12, 30)]


def test_year_above_9999_error_has_row_and_column(write_file):
    with pytest.raises(TableError, match=r"row 2, column 'x'"):
        read_table(write_file("sav", [SPSS_SECONDS, 9e11], format="DATE11"))


def test_the_last_sas_date_is_a_placeholder(write_file, caplog):
    column = read_table(write_file("xpt", [DAYS, DAYS + 1, 2_936_547], format="DATE9."))["x"]
    assert column.isna().tolist() == [False, False, True]
    assert "9999-12-31" in caplog.text


@pytest.mark.parametrize("encoding", ["latin-1", "iso8859_15"])
def test_wrongly_declared_encoding(write_file, caplog, encoding):
    path = write_file("sav", ["cafQ", "thQ"])
    content = path.read_bytes().replace(b"cafQ", b"caf\xe9").replace(b"thQ", b"th\xe9")
    path.write_bytes(content)
    assert read_table(path, encoding=encoding)["x"].tolist() == ["café", "thé"]
    assert not caplog.text
    read_table(path)
    assert "Set `encoding`" in caplog.text
