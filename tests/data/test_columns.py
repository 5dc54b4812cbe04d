from datetime import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import subsemble
from subsemble.data.columns import Column
from subsemble.data.tables import concatenate
from subsemble.files import read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DAY, HOUR = 86_400, 3_600
TEXT_COLUMNS = [
    (["1.5", "?", " 2"], "number", [1.5, np.nan, 2]),
    (["3", "?", "20"], "number", [3, np.nan, 20]),
    (["3", " ", "20"], "number", [3, np.nan, 20]),
    (["$1,200", "$3.50", None], "number", [1200, 3.5, np.nan]),
    (["12%", "0", "50%"], "number", [0.12, 0, 0.5]),
    (["1970-01-03", "?", "1970-01-01 01:00"], "date", [2 * DAY, np.nan, HOUR]),
    (["13-01-1970", "02-01-1970", None], "date", [12 * DAY, DAY, np.nan]),
    (["1970-01-01T09:00+09:00", "1970-01-02T00:00+09:00"], "date", [9 * HOUR, DAY]),
    (["13:45", "1:00 AM", None], "time", [13.75 * HOUR, HOUR, np.nan]),
    (["30:00:00", "0:00:01"], "duration", [30 * HOUR, 1]),
    (["01004", "10001", "01004"], "category", [0, 1, 0]),
    (["18-25", "26-35", "18-25"], "category", [0, 1, 0]),
    (["red", "blue", "red"], "category", [0, 1, 0]),
]


def infer_column(cells, dtype=None):
    series = pd.Series(cells, dtype=dtype)
    return Column.infer("x", series.repeat(3)), series  # Rarer categories are not stored.


@pytest.mark.parametrize("dtype", [object, "string"])
@pytest.mark.parametrize(("cells", "kind", "values"), TEXT_COLUMNS)
def test_the_type_of_a_text_column_is_inferred(cells, kind, values, dtype):
    column, series = infer_column(cells, dtype)
    assert column.kind == kind
    assert_allclose(column.encode(series), values)
    assert_allclose([column.encode(series[i : i + 1])[0] for i in range(len(series))], values)


@pytest.mark.parametrize(("cells", "kind", "values"), TEXT_COLUMNS)
def test_a_file_column_gets_the_same_type(tmp_path, cells, kind, values):
    pd.DataFrame({"x": cells, "y": 1}).to_csv(tmp_path / "t.csv", index=False)
    series = read_table(tmp_path / "t.csv")["x"]
    column = Column.infer("x", series.repeat(3))
    assert column.kind == kind
    assert_allclose(column.encode(series), values)


def test_a_mixed_column_of_numbers_and_text_is_numeric():
    column, series = infer_column([1, "?", 2.125, "3"])
    assert_allclose(column.encode(series), [1, np.nan, 2.125, 3])


def test_a_comma_is_a_thousands_separator_unless_a_cell_contradicts_it():
    for cells, values in [(["950", "1,360"], [950, 1360]), (["9,5", "1,360"], [9.5, 1.36])]:
        column, series = infer_column(cells)
        assert_allclose(column.encode(series[::-1]), values[::-1])
        assert_allclose(column.encode(series[1:]), values[1:])


def test_times_of_day():
    column, series = infer_column([time(13, 45), None, time(0, 0, 7)])
    values = column.encode(series)
    assert_allclose(values, [13.75 * HOUR, np.nan, 7])
    assert list(map(column.decode, values)) == ["13:45", "missing", "00:00:07"]


def test_local_time_is_preserved_across_daylight_saving():
    local_times = pd.Series(pd.to_datetime(["2024-01-15 09:00", "2024-07-15 09:00"]))
    column, zoned = infer_column(local_times.dt.tz_localize("Europe/Paris"))
    in_utc = zoned.dt.tz_convert("UTC")
    for form in (zoned, in_utc, in_utc.astype(object), in_utc.astype(str), local_times):
        assert_array_equal(column.encode(form) % DAY, [9 * HOUR, 9 * HOUR])


def test_declared_categories_are_not_parsed():
    assert infer_column(["1.5", "2.5", "?"], "category")[0].categories == ["1.5", "2.5", "?"]
    assert infer_column(["1", "2", "3"])[0].kind == "category"
    parts = [pd.DataFrame({"x": pd.Categorical([category])}) for category in ("1.5", "2.5")]
    assert Column.infer("x", concatenate(parts)["x"]).kind == "category"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*map(str, range(30)), "unknown"], "'unknown' is not a number"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024' may start with the day or the month"),
        (list(map(str, range(30))), "'0' is stored as text"),
    ],
)
def test_unparsable_text_becomes_categorical_with_a_warning(cells, cause):
    with pytest.warns(UserWarning, match=f"Column 'x' is treated as categorical, as {cause}"):
        assert infer_column(cells)[0].kind == "category"


@pytest.mark.parametrize(
    ("trained", "new", "cause"),
    [("12%", "20", "% sign"), ("12%", 20.0, "% sign"), ("1.5 m", "2 mm", "not a number in m")],
)
def test_another_unit_is_rejected(trained, new, cause):
    with pytest.raises(ValueError, match=f"Column 'x'.*{cause}"):
        infer_column([trained])[0].encode(pd.Series([new]))


def test_a_saved_model_reads_text_as_in_training(tmp_path, rng):
    days, size = rng.integers(0, 900, 60), rng.uniform(1, 9, 60).round(2)
    sold = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    X = pd.DataFrame({"sold": sold, "size": [f"{x}".replace(".", ",") for x in size]})
    model = subsemble.SuperLearnerRegressor(["linear"]).fit(X, days + size)
    subsemble.save(model, tmp_path / "m")
    new = pd.DataFrame({"sold": ["01/02/2020"], "size": ["1,250"]})
    assert_allclose(subsemble.load(tmp_path / "m").predict(new), [31 + 1.25])


def test_an_external_estimator_receives_the_original_text():
    class LengthRegressor(LinearRegression):
        def fit(self, X, y):
            return super().fit(X.map(len), y)

        def predict(self, X):
            return super().predict(X.map(len))

    X, y = pd.DataFrame({"x": ["1.5", "?", "10.25"] * 5}), [3, 1, 5] * 5
    model = subsemble.SuperLearnerRegressor([("own", LengthRegressor())]).fit(X, y)
    assert_allclose(model.predict(X), y)
