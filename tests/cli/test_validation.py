"""Ids, time, ordered classes and rare categories on the command line."""

import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from subsemble import load
from subsemble.cli import main

FIT = "fit table.csv -t y --learners ridge -o table.model"


def run_command(command, exit_code=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"date": pd.date_range("2024", periods=120), "x": rng.normal(size=120)})
    table.assign(y=rng.normal(size=120).cumsum()).to_csv("table.csv", index=False)
    return pd.read_csv("table.csv")


@pytest.mark.parametrize("name", ["id", "pid", "Patient ID", "subject"])
def test_repeated_id_requires_a_role_and_unique_id_is_excluded(table, name):
    table.assign(**{name: np.arange(120) // 3}).to_csv("table.csv", index=False)
    for command in (FIT, "evaluate table.csv -t y"):
        assert f"{name!r} is named like an id" in run_command(command, 1).stderr
    assert "rows of new groups" in run_command(f"{FIT} --groups '{name}'").stdout
    run_command(f"{FIT} --keep '{name}'")
    assert name in load("table.model").feature_names_in_
    table.assign(**{name: np.arange(120)}).to_csv("table.csv", index=False)
    run_command(FIT)
    assert name not in load("table.model").feature_names_in_


def test_time_option_reports_forecast_error():
    assert "new rows like the training rows" in run_command(FIT).stdout
    assert "forecasts of the next period" in run_command(f"{FIT} --time Date").stdout
    assert list(load("table.model").feature_names_in_) == ["date", "x"]
    run_command(f"{FIT} --time date --drop date")
    assert list(load("table.model").feature_names_in_) == ["x"]
    result = run_command(
        "evaluate table.csv -t y --learners ridge --time date --predictions p.csv --json"
    )
    assert json.loads(result.stdout)["validation"].startswith("forecasts")
    assert pd.read_csv("p.csv")["fold"].tolist() == np.repeat(range(5), 20).tolist()


def test_ordered_classes_are_listed_in_their_order(table):
    order = ["low", "medium", "high"]
    table.assign(y=pd.qcut(table["x"], [0, 0.2, 0.7, 1], order)).to_parquet("table.parquet")
    report = run_command(FIT.replace(".csv", ".parquet --method super-learner")).stdout
    assert "20.0% 'low', 50.0% 'medium', 30.0% 'high'" in report
    run_command("predict table.model table.parquet -o predicted.csv")
    predicted = pd.read_csv("predicted.csv")
    assert list(predicted)[1:] == [f"probability_{label}" for label in order]
    assert predicted["probability_high"].corr(table["x"]) > 0.7
    run_command("evaluate table.parquet -t y --learners ridge --predictions held_out.csv")
    held_out = pd.read_csv("held_out.csv").filter(like="ensemble")
    assert list(held_out) == [f"ensemble_probability_{label}" for label in order]


def test_training_metadata_omits_rare_categories(table):
    table.assign(name=[f"Person-{i % 100}" for i in range(120)]).to_csv("table.csv", index=False)
    run_command(FIT)
    with ZipFile("table.model") as archive:
        assert not any(b"Person-" in archive.read(name) for name in archive.namelist())
