import numpy as np
import pandas as pd
import pytest

from subsemble.files import TableError, select_inputs, split_target

TABLE = pd.DataFrame({"size": [1, 2, 3], "Sale Price": [10, np.nan, 30]})


def test_rows_with_missing_target_are_dropped_and_counted(caplog):
    X, y = split_target(TABLE, "sale_price")
    assert (X.to_dict("list"), y.tolist()) == ({"size": [1, 3]}, [10, 30])
    assert "1 of 3 rows" in caplog.text


def test_unknown_target_error_lists_nearest_names():
    with pytest.raises(TableError, match="Nearest: 'Sale Price'"):
        split_target(TABLE, "price")


def test_only_ids_row_names_and_empty_columns_are_excluded():
    uninformative = {
        "row_names": [1, 2, 3],
        "customerID": [7, 3, 9],
        "name": list("abc"),
        "x": np.nan,
    }
    informative = {"paid": [7, 3, 9], "shop_id": [1, 1, 2], "year": [2001, 2002, 2003]}
    table = pd.DataFrame(uninformative | informative)
    assert list(select_inputs(table, keep=["shop_id"])[1]) == list(uninformative)
    with pytest.raises(TableError, match="'shop_id' is named like an id"):  # It is not excluded.
        select_inputs(table, keep=[])
