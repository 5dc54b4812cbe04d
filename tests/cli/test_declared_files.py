"""Declared types apply in `evaluate`, and `predict` reads a file as `fit` did."""

import io
import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

from subsemble.cli import main

LINEAR = "-t y --learners linear --method super-learner"


def run_command(command):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_labels_do_not_change_the_positive_class(rng):
    table = pd.DataFrame({"x": rng.normal(size=150)})
    table["y"] = (table["x"] + rng.normal(size=150) > 1).astype(float)
    pyreadstat.write_sav(table, "codes.sav")
    labels = {"y": {0: "Survived", 1: "Died"}}
    pyreadstat.write_sav(table, "labels.sav", variable_value_labels=labels)
    command = f"evaluate {{}}.sav {LINEAR} --scoring recall --folds 3"
    codes, labelled = (
        json.loads(run_command(f"{command.format(name)} --json").stdout)
        for name in ("codes", "labels")
    )
    assert labelled["positive_class"] == "Died"
    assert labelled["risks"][0]["recall"] == pytest.approx(codes["risks"][0]["recall"], abs=0.03)
    assert "The positive class is 'Died'" in run_command(command.format("labels")).stdout


def test_model_stores_encoding_and_placeholder_dates():
    dates = [*pd.date_range("2020", periods=57).strftime("%Y-%m-%d"), *["1900-01-01"] * 3]
    table = pd.DataFrame({"town": ["Łódź", "Śrem", "Żory"] * 20, "day": dates, "y": [0, 5, 9] * 20})
    table.to_csv("train.csv", index=False, encoding="iso8859_2")
    table[-3:].to_csv("new.csv", index=False, encoding="iso8859_2")
    run_command(f"fit train.csv {LINEAR} --encoding iso8859_2 -o t.model")
    result = run_command("predict t.model new.csv")
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(result.stdout)).iloc[:, -1], [0, 5, 9], atol=0.1
    )
    assert "3 placeholder date(s)" in result.stderr


@pytest.mark.parametrize(
    ("writer", "filename", "name", "option"),
    [
        (pyreadstat.write_dta, "t.dta", "%tm", ""),
        (pyreadstat.write_dta, "t.dta", "%tm", "--number x"),
        (pyreadstat.write_sav, "t.sav", "TIME8", ""),
    ],
)
def test_predict_reads_a_date_format_as_fit_did(writer, filename, name, option):
    table = pd.DataFrame({"x": np.arange(60.0) * (12 if name == "%tm" else 3600), "y": range(60)})
    writer(table, filename, variable_format={"x": name})
    run_command(f"fit {filename} {LINEAR} {option} -o t.model")
    writer(table[:3], filename, variable_format={"x": name})
    predictions = pd.read_csv(io.StringIO(run_command(f"predict t.model {filename}").stdout))
    np.testing.assert_allclose(predictions["prediction"], [0, 1, 2], atol=0.01)
