import numpy as np
import pandas as pd
import pytest

from subsemble.experiments.run.splits import split_table

TABLE = {"seed": 0, "folds": 5, "max_train": None, "max_test": None}


def test_each_round_of_folds_tests_every_row_once():
    table = pd.DataFrame({"x": range(23), "y": range(23)})
    splits = [split_table(table, TABLE, trial) for trial in range(1, 11)]
    for split in splits:
        assert sorted([*split.train.y, *split.test.y]) == list(range(23))
        assert np.array_equal(split.train.X["x"], split.train.y)
    first, second = (np.concatenate([s.test.y for s in half]) for half in (splits[:5], splits[5:]))
    assert sorted(first) == sorted(second) == list(range(23))
    assert list(first) != list(second)


def test_split_matches_that_of_stored_peer_scores():
    table = pd.DataFrame({"x": range(100), "y": range(100)})
    split = split_table(table, TABLE | {"max_train": 30, "max_test": 10}, trial=3)
    test = np.random.default_rng(0).permutation(100)[2::5]
    train = np.random.default_rng(2).permutation(np.setdiff1d(range(100), test))
    assert (list(split.train.y), list(split.test.y)) == (list(train[:30]), list(test[:10]))


def test_free_text_target_is_rejected():
    table = pd.DataFrame({"x": range(20), "note": [f"text {i}" for i in range(20)]})
    with pytest.raises(ValueError, match="'note' has 20 distinct values"):
        split_table(table, TABLE, 1)


def make_prepared_table(**roles):
    rows = np.arange(len(next(iter(roles.values()))))
    return pd.DataFrame({"x": rows} | {f"__{role}__": v for role, v in roles.items()} | {"y": rows})


@pytest.mark.parametrize("role", ["groups", "duplicates"])
@pytest.mark.parametrize("seed", range(3))
def test_dependent_rows_are_not_separated(role, seed):
    ids = np.random.default_rng(seed).integers(30, size=200)
    splits = [
        split_table(make_prepared_table(**{role: ids}), TABLE, trial) for trial in range(1, 6)
    ]
    assert sorted(np.concatenate([split.test.y for split in splits])) == list(range(200))
    for split in splits:
        assert len(split.train) + len(split.test) == 200
        assert set(split.train.roles[role]).isdisjoint(split.test.roles[role])


@pytest.mark.parametrize("with_groups", [False, True])
def test_forward_split_trains_only_on_earlier_rows(rng, with_groups):
    groups = rng.integers(100, size=300)
    time = groups // 2 + rng.integers(8, size=300)
    table = make_prepared_table(time=time, **({"groups": groups} if with_groups else {}))
    splits = [split_table(table, TABLE, trial) for trial in range(1, 6)]
    for split in splits:
        before, after = split.train.roles["time"], split.test.roles["time"]
        assert list(before) == sorted(time[time < after.min()])
        if with_groups:
            assert set(split.train.roles["groups"]).isdisjoint(split.test.roles["groups"])
    tested = np.concatenate([split.test.y for split in splits])
    assert len(set(tested)) == len(tested) == pytest.approx(250, abs=10)
    assert splits[0].test.roles["time"].max() == time.max()


def test_too_few_groups_or_times_are_rejected():
    with pytest.raises(ValueError, match="4 groups cannot fill 5 folds"):
        split_table(make_prepared_table(groups=np.arange(40) % 4), TABLE, 1)
    with pytest.raises(ValueError, match="too few times for 6 periods"):
        split_table(make_prepared_table(time=np.arange(40) % 4), TABLE, 1)


def test_predefined_split_is_the_same_in_every_trial():
    table = make_prepared_table(test=np.arange(9) % 3 == 0)
    for trial in (1, 7):
        split = split_table(table, TABLE, trial)
        assert (list(split.train.y), list(split.test.y)) == ([1, 2, 4, 5, 7, 8], [0, 3, 6])
