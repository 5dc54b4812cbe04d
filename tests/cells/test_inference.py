import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from subsemble.cells.inference import infer_type
from subsemble.cells.parsing import parse_cells
from subsemble.cells.text import TEXT
from subsemble.cells.types import CellError, Hints, IdentifierLikeError


def make_cells(cells):
    return pd.Series(list(cells), dtype=TEXT, name="x")


def infer_values(cells, **hints):
    return infer_type(make_cells(cells), Hints(**hints), "padded")[1].tolist()


def parse_with_trained_type(trained, cells, **hints):
    column, _ = infer_type(make_cells(trained), Hints(), "padded")
    return parse_cells(make_cells(cells), column, Hints(**hints))[1].tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0"] * 9 + ["$2.99"], [0] * 9 + [2.99]),
        (["$17M", "-", "$200K", "$1.5B"], [17e6, np.nan, 2e5, 1.5e9]),
        (["38.6M", "676k", "950"], [38.6e6, 676e3, 950]),
        (["16,000+", "1,000,000+", "0"], [16e3, 1e6, 0]),
        (["12.5kg", "7kg"], [12.5, 7]),
        (["1 year", "2 years", "5 years"], [1, 2, 5]),
        (["300 K", "273.5 K"], [300, 273.5]),
        (["1.5MB", "20MB"], [1.5, 20]),
        (["1.5kg", "2.5kg", "0"], [1.5, 2.5, 0]),
        (["12,5 m²", "7\xa0m²"], [12.5, 7]),
        (["1.234,5 €", "-3 €", "7"], [1234.5, -3, 7]),
        (["USD 1,200.5", "USD -3"], [1200.5, -3]),
        (["$1,200", "$950"], [1200, 950]),
        (["₹1,20,000", "₹12,34,567"], [120_000, 1_234_567]),
        (["+1.5%", "(2%)", "-3 %"], [0.015, -0.02, -0.03]),
        (["01", "12"], [1, 12]),
    ],
)
def test_numbers(cells, values):
    assert_allclose(infer_values(cells), values)


@pytest.mark.parametrize("seed", range(20))
def test_random_numbers_round_trip_in_any_format(seed):
    rng = np.random.default_rng(seed)
    amounts = (rng.normal(size=30) * 10.0 ** rng.integers(0, 7, 30)).round(2)
    group, mark = [(",", "."), (".", ","), ("\u202f", ","), ("'", "."), ("", ",")][seed % 5]
    template = rng.choice(["{}", "${}", "{} €", "{} km/h", "{}kg", "CHF {}"])
    marks = str.maketrans({",": group, ".": mark})
    cells = [template.format(f"{amount:,.2f}".translate(marks)) for amount in amounts]
    assert infer_values(cells) == amounts.tolist()


@pytest.mark.parametrize(
    "date_format",
    ["%d.%m.%y", "%d-%b-%y", "%d%b%Y", "%a, %d %b %Y", "%A, %B %d, %Y", "%m/%d/%y", "%b %d, %y"],
)
def test_random_dates_round_trip_in_any_format(rng, date_format):
    days = pd.Timestamp("1955-01-01") + pd.to_timedelta(rng.integers(0, 25_000, 60), "D")
    assert infer_values(days.strftime(date_format)) == days.tolist()


def test_cell_error_can_be_pickled():
    with pytest.raises(IdentifierLikeError) as caught:
        infer_values(["007", "120"])
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), str(restored)) == (IdentifierLikeError, str(caught.value))
    assert (restored.problem, restored.is_likely_categorical) == ("'007' has a leading zero", True)
    assert restored.hint.parts == caught.value.hint.parts


def test_year_and_month_without_day():
    for cells in (["2024-01", "1999-12"], ["Jan 2024", "December 1999"]):
        assert infer_values(cells) == [pd.Timestamp("2024-01-01"), pd.Timestamp("1999-12-01")]


@pytest.mark.parametrize("date_format", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%H.%M.%S"])
def test_every_hour_of_the_day(date_format):
    since_midnight = pd.to_timedelta(np.arange(0, 24 * 60, 30), "min")
    assert (
        infer_values((pd.Timestamp(0) + since_midnight).strftime(date_format))
        == since_midnight.tolist()
    )


def test_durations():
    assert infer_values(["37:20:00", "1 day, 2:00:00", "-0:30:00", "-1 day, 23:00:00"]) == [
        pd.Timedelta(minutes=minutes) for minutes in (37 * 60 + 20, 26 * 60, -30, -60)
    ]


def test_two_digit_years_around_the_pivot_require_first_year():
    years = [date.today().year + ahead for ahead in (5, 15)]
    cells = [f"01/31/{year % 100:02}" for year in years]
    with pytest.raises(CellError, match="`first_year`"):
        infer_values(cells)
    assert [day.year for day in infer_values(cells, first_year=2000)] == years


def test_two_digit_years_use_the_training_century():
    for century in (1900, 2000):
        trained = [f"01/31/{century + 30}", f"01/31/{century + 50}"]
        assert parse_with_trained_type(trained, ["02/01/35"]) == [pd.Timestamp(century + 35, 2, 1)]


def test_numbers_must_have_the_training_unit():
    assert parse_with_trained_type(["$1.5M"], ["$3k", "7"]) == [3000, 7]
    assert parse_with_trained_type(["12%"], ["0.2"], is_workbook=True) == [0.2]
    for trained, later in [("1.5 g", "2 kg"), ("$1.5", "€2"), ("1.5", "2%"), ("1.5", "2k")]:
        with pytest.raises(CellError, match=f"'{later}' is not a number"):
            parse_with_trained_type([trained], [later])


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n} {unit}" for n in range(20) for unit in ("kg", "lb")],
        [f"{n}h {n + 5}min" for n in range(20)],
        [f"${n}-${n + 5}" for n in range(20)],
        ["59:30", "1:02:10"],
        ["12%", "15%", "20"],
    ],
)
def test_unparsable_measurements_raise_cell_error(cells):
    with pytest.raises(CellError) as caught:
        infer_values(cells)
    assert not isinstance(caught.value, IdentifierLikeError)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120"],
        ["2WD", "4WD"],
        ["1st", "2nd", "3rd"],
        ["18-25", "26-35", "55+"],
        [f"{n}{seat}" for n in range(1, 20) for seat in "ABC"],
        [f"{n} High Street" for n in range(20)],
        [f"{n}-QX{n}" for n in range(20)],
    ],
)
def test_number_like_identifiers_raise_identifier_like_error(cells):
    with pytest.raises(IdentifierLikeError):
        infer_values(cells)
