import csv
import errno
import subprocess
import sys

import pandas as pd
import pytest

from subsemble.files import atomic_path, write_csv


def test_formulas_are_escaped_and_numbers_are_not(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "\t+A1", "-A1", "-1.5", "+", "a\r=1"]
    write_csv(pd.DataFrame({"=name": cells, "x": -2.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        text, numbers = zip(*csv.reader(file), strict=True)
    assert text == ("'=name", "'=1+1", "'@SUM(A1)", "'\t+A1", "'-A1", "-1.5", "+", "a\n=1")
    assert set(numbers) == {"x", "-2.5"}


def test_csv_round_trip(tmp_path):
    columns = {
        "real, quoted": [1 / 3, float("nan"), -1e-300],
        "text": ['say "hi"', float("nan"), "a,b"],
        "flag": [True, False, True],
    }
    write_csv(frame := pd.DataFrame(columns), tmp_path / "t.csv")
    actual = pd.read_csv(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(actual, frame, rtol=1e-15, atol=0)


def test_stream_writes_one_header(tmp_path):
    write_csv((pd.DataFrame({"x": [i]}) for i in range(3)), tmp_path / "new" / "t.csv")
    assert (tmp_path / "new" / "t.csv").read_text() == "x\n0\n1\n2\n"


def test_failed_write_keeps_old_file_and_removes_temporary(tmp_path):
    (path := tmp_path / "t.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_overwrite_preserves_file_mode(tmp_path):
    (path := tmp_path / "t.csv").touch(0o600)
    write_csv(pd.DataFrame({"x": [1]}), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_is_reported_with_the_path(tmp_path):
    with pytest.raises(OSError, match=r"No space.*t\.csv"), atomic_path(tmp_path / "t.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(tmp_path.iterdir())


def test_a_killed_writer_leaves_no_temporary_file(tmp_path):
    def run_until_killed(statement):
        imports = "import os; from subsemble.files import atomic_path, write_csv"
        subprocess.run([sys.executable, "-c", f"{imports}\n{statement}"], cwd=tmp_path)

    run_until_killed("write_csv((os._exit(9) for _ in 'a'), 't.csv')")
    assert not list(tmp_path.iterdir())
    run_until_killed("with atomic_path('t.model'): os._exit(9)")
    assert len(list(tmp_path.iterdir())) == 1
    with atomic_path(tmp_path / "a") as first, atomic_path(tmp_path / "b") as second:
        first.touch()
        second.touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
