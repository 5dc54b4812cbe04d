import numpy as np
import pandas as pd
import pytest

from subsemble.experiments.data.roles import assign_roles

TABLE = pd.DataFrame(
    {
        "patient_id": ["a", "a", "b", "b"],
        "day": [4, 1, 1, 9],
        "w": [1, 0, 2, 1],
        "y": [0.5, 1.5, 2.5, 3.5],
        "part": ["train", "Train", "test", "test"],
    }
)


def assign_test_roles(table=TABLE, drop=(), **keys):
    return assign_roles(table, {"target": "y", "options": {"drop": drop}} | keys)


def test_time_is_the_only_role_that_stays_an_input():
    roles = {"groups": "Patient_ID", "time": "day", "weights": "w", "test": "part"}
    assert assign_test_roles(**roles, target="-1").to_dict("list") == {
        "day": [4, 1, 1, 9],
        "__row__": [1, 2, 3, 4],
        "__groups__": [0, 0, 1, 1],
        "__weights__": [1, 0, 2, 1],
        "__time__": [4, 1, 1, 9],
        "__test__": [False, False, True, True],
        "y": [0.5, 1.5, 2.5, 3.5],
    }
    table = assign_test_roles(**roles, drop=["day"], keep=["w"])
    assert ("day" in table, "w" in table) == (False, True)


@pytest.mark.parametrize("name", ["id", "ID", "patient_id", "SubjectID", "USUBJID", "id_site"])
def test_repeated_id_requires_groups_drop_or_keep(name):
    table = TABLE.rename(columns={"patient_id": name})
    with pytest.raises(ValueError, match=f"'{name}' is named like an id.*groups.*drop.*keep"):
        assign_test_roles(table)
    assert name in assign_test_roles(table, keep=[name])
    assert name in assign_test_roles(table, keep="all")


@pytest.mark.parametrize("name", ["acid", "paid", "humidity", "COVID", "idle", "valid"])
def test_id_substring_is_not_an_identifier(name):
    assert name in assign_test_roles(TABLE.rename(columns={"patient_id": name}))


@pytest.mark.parametrize(
    ("changes", "keys", "message"),
    [
        (
            {"w": [1, -1, 1, 1]},
            {"weights": "w"},
            "weights: the column 'w' needs numbers of at least",
        ),
        ({"w": [1, None, 1, 1]}, {"weights": "w"}, "'w' is missing in 1 row"),
        ({}, {"time": "part"}, "time: the column 'part' needs numbers or dates"),
        ({}, {"test": "day"}, "test: the column 'day' needs both 1 and 0"),
        ({"w": [1, 0, 0, 0]}, {"test": "w"}, "1 value.* of 'patient_id' occur on both sides"),
        ({}, {"time": "y"}, "time: 'y' is the target"),
        ({}, {"time": "dya"}, "no column is called 'dya'"),
    ],
)
def test_invalid_role_column_is_rejected(changes, keys, message):
    with pytest.raises(ValueError, match=message):
        assign_test_roles(TABLE.assign(**changes), groups="patient_id", **keys)


def test_duplicates_merge_their_groups(rng):
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["x", "y"]).assign(g=np.arange(60) // 2)
    table = pd.concat([table, table[:10].assign(g=100 + np.arange(10) // 2)], ignore_index=True)
    ids = assign_test_roles(table, groups="g")["__duplicates__"]
    assert ids[60:].tolist() == ids[:10].tolist()
    assert ids.nunique() == 30
    assert "__duplicates__" not in assign_test_roles(table, split_copies=True)
