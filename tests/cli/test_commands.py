import json
import os
import signal
import subprocess
import sys
import time
from io import StringIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression

import subsemble
from subsemble.cli import main
from subsemble.losses import LOSSES

FORMAT_1 = Path(__file__).parents[1] / "saving/format_1"
FIT = "fit houses.csv -t price --drop sold --learners linear,tree -o houses.model"


def run_command(command, exit_code=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def run_predict(arguments):
    return pd.read_csv(StringIO(run_command(f"predict {arguments}").stdout))


@pytest.fixture(autouse=True)
def houses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    area, rooms = rng.uniform(30, 200, 120).round(1), rng.choice(["1", "2", "3+"], 120)
    table = pd.DataFrame({"id": [f"{i:04}" for i in range(120)], "area": area, "rooms": rooms})
    table["price"] = (2 * area + 50 * (rooms == "1")).round(1)
    table["sold"] = np.where(area > 100, "=yes", "no")
    table.to_csv("houses.csv", index=False)
    return table


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("subsemble.files.rows.CHUNK_CELLS", 0)
    monkeypatch.setattr("subsemble.files.rows.MIN_CHUNK_ROWS", 2)


def test_default_fit_logs_inferred_task_and_columns(houses):
    result = run_command("fit houses.csv --target price -o houses.model")
    assert "Task: regression" in result.stderr
    assert "Excluded column 'id'" in result.stderr
    assert result.stdout.startswith("SRTRegressor for 'price', from 120 rows")
    assert run_command("show houses.model").stdout == result.stdout
    np.testing.assert_allclose(run_predict("houses.model houses.csv").prediction, houses.price, 0.1)


def test_the_same_table_gives_the_same_model(houses):
    houses.to_csv("german.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    houses.to_excel("houses.xlsx", index=False, engine="openpyxl")
    houses.to_parquet("houses.parquet")
    models = set()
    filenames = ["houses.csv", "german.csv", "houses.xlsx", "houses.parquet"]
    for threads, name in enumerate(filenames, 1):
        run_command(f"{FIT.replace('houses.csv', name)} --threads {threads}")
        with ZipFile("houses.model") as archive:  # Only the header records how the file was read.
            members = sorted(set(archive.namelist()) - {"subsemble.json"})
            models.add(tuple(map(archive.read, members)))
        np.testing.assert_allclose(
            run_predict(f"houses.model {name}").prediction, houses.price, 1e-4
        )
    assert len(models) == 1


def test_options_are_passed_to_the_estimator(houses):
    houses = houses.assign(w=np.arange(120) % 3, street=np.arange(120) // 4)
    houses.to_csv("houses.csv", index=False)
    arguments = "--method subsemble --metalearner ols --set n_subsets=2 --set tree__max_depth=2"
    run_command(f"{FIT} --drop rooms {arguments} --weights w --groups street --seed 7")
    model = subsemble.SubsembleRegressor(["linear", "tree"], metalearner="ols", random_state=7)
    model.set_params(n_subsets=2, tree__max_depth=2)
    model.fit(houses[["area"]], houses.price, houses.w, houses.street.astype(str))
    actual = run_predict("houses.model houses.csv").prediction
    np.testing.assert_allclose(actual, model.predict(houses), rtol=1e-12)


def test_classifier_outputs_probabilities_and_escaped_labels(houses):
    assert (
        "Task: classification" in run_command("fit houses.csv -t sold --learners tree -o m").stderr
    )
    result = run_command("predict m houses.csv -o out.csv --copy ID --json")
    assert json.loads(result.stdout) == {"output": "out.csv", "rows": 120}
    actual = pd.read_csv("out.csv", dtype={"id": str})
    assert list(actual) == ["id", "prediction", "probability_=yes", "probability_no"]
    assert actual["id"].equals(houses["id"])
    assert (actual["prediction"] == houses["sold"].replace("=yes", "'=yes")).mean() > 0.95


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_every_chunk_is_read_with_the_training_types(small_chunks, name):
    run_command(f"{FIT} --missing -1")
    new = pd.DataFrame({"Rooms": [1, 2, 1, 9, 2], "area": [50, 50, 60, -1, np.nan]})
    new.to_csv("new.csv", index=False)
    new.to_parquet("new.parquet")
    result = run_command(f"predict houses.model {name} --json")
    actual = [json.loads(line)["prediction"] for line in result.stdout.splitlines()]
    np.testing.assert_allclose(actual[:3], [150, 100, 170], 1e-4)
    assert len(actual) == 5 and actual[3] > 100
    assert "'rooms' has a category unknown to the model, such as '9'" in result.stderr


def test_error_in_later_chunk_keeps_the_old_output(small_chunks):
    run_command(FIT)
    Path("new.csv").write_text("area,rooms\n50,1\n60,1\n70,2\nlarge,2\n")
    Path("out.csv").write_text("old")
    message = run_command("predict houses.model new.csv -o out.csv", exit_code=1).stderr
    assert "line 5, column 'area': 'large'" in message and "--missing" in message
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("handling", ["raised", "suppressed", "replaced"])
def test_ctrl_c_leaves_no_output_and_no_traceback(monkeypatch, handling):
    class InterruptInFinalizer:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def raise_interrupt(*_):
        if handling == "suppressed":
            InterruptInFinalizer()
            for _ in range(500):
                time.sleep(0.01)
            pytest.fail("the command was not aborted")
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            if handling == "replaced":
                raise RuntimeError("no compiled object yet")

    run_command(FIT)
    before = set(Path().iterdir())
    monkeypatch.setattr("subsemble.cli.prediction.count_unseen_categories", raise_interrupt)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = run_command("predict houses.model houses.csv -o out.csv", exit_code=1)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert (result.stderr.strip(), set(Path().iterdir())) == ("Aborted!", before)


def test_dates_as_serial_numbers_give_the_same_predictions(houses):
    days = np.arange(120) * 37 % 13  # too few for a weekly cycle, which only a date column gets
    houses["price"] += days
    actual = []
    for dates in (45_292 + days, pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")):
        houses.assign(day=dates).to_csv("houses.csv", index=False)
        run_command(f"{FIT} --learners ridge,tree,knn --metalearner average")
        actual.append(run_predict("houses.model houses.csv").prediction)
    np.testing.assert_allclose(*actual)


def test_predict_with_model_fitted_in_python(houses):
    X = houses[["area", "rooms"]].assign(
        large=houses.area > 80,
        floor=pd.Categorical(np.arange(120) % 3),
        built=pd.date_range("2020-01-01", periods=120),
        wait=pd.to_timedelta(np.arange(120) % 7, "h"),
    )
    model = subsemble.SuperLearnerRegressor(["ridge", "knn"], metalearner="average")
    subsemble.save(model.fit(X, houses.price), "m")
    X.to_csv("new.csv")
    np.testing.assert_allclose(run_predict("m new.csv").prediction, model.predict(X))
    assert "holds training rows (knn)" in run_command("show m").stdout


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_predict_with_model_fitted_without_column_names(houses, container):
    X = container(houses[["area"]].to_numpy())
    model = subsemble.SuperLearnerRegressor([("own", LinearRegression())]).fit(X, houses.price)
    subsemble.save(model, "m")
    houses.rename(columns={"area": "x0"}).to_csv("new.csv")
    assert run_command("predict m new.csv").stderr == ""
    np.testing.assert_allclose(run_predict("m new.csv").prediction, model.predict(X))


def test_show_and_evaluate(houses):
    run_command(f"{FIT} --method supervised --set partitioner=tree --set n_subsets=2")
    report = json.loads(run_command("show houses.model --json --plot tree.pdf").stdout)
    assert [rule.split()[:2] for rule in report["rules"]] == [["area", "<"], ["area", ">="]]
    assert f"Subset 1: {report['rules'][1]}" in run_command("show houses.model").stdout
    assert Path("tree.pdf").read_bytes().startswith(b"%PDF")

    result = run_command(
        "evaluate houses.csv -t price --learners mean,linear --json --plot risks.png -q"
    )
    risks = {row["method"]: row["risk"] for row in json.loads(result.stdout)["risks"]}
    assert risks["mean"] == pytest.approx(houses.price.var(), rel=0.1)
    assert risks["ensemble"] < 1
    assert Path("risks.png").read_bytes().startswith(b"\x89PNG")


def test_splits_forced_by_start_size_are_marked(houses):
    assert "cut by size" not in run_command(FIT).stdout
    text = run_command(f"{FIT} --set start_size=100 --set max_depth=0").stdout
    assert "first cut by size into 2 parts" in text
    assert text.count("(cut by size)") == 2


def test_report_values_and_section_order(houses):
    text = run_command(f"{FIT} --method supervised --set partitioner=rooms").stdout
    report = json.loads(run_command("show houses.model --json").stdout)
    prices = houses.groupby("rooms").price
    actual = {subset["subset"]: subset["mean"] for subset in report["subsets"]}
    assert actual == pytest.approx(prices.mean().to_dict())
    assert list(report["importance"]) == ["area", "rooms"]
    assert report["constant_risk"] == pytest.approx(houses.price.var(ddof=0))
    first = f"{prices.size()['1']} rows; mean {actual['1']:.4g}"
    offsets = [
        text.index(heading) for heading in (first, "Column importance", "an estimate", "Weights")
    ]
    assert offsets == sorted(offsets)
    class_report = run_command(
        "fit houses.csv -t sold --learners mean --method super-learner -o m"
    ).stdout
    assert f"{(houses.sold == 'no').mean():.1%} 'no'" in class_report


def test_skipped_work_is_listed_and_has_no_weight(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (12_000, 2)), columns=["a", "b"])
    X.assign(y=10.0 * (X["a"] > 0) + rng.normal(size=len(X))).to_csv("large.csv", index=False)
    run_command("fit large.csv -t y --learners ridge,tree -o m")
    weights, skipped = run_command("show m --plot tree.svg").stdout.split("Skipped:")
    assert "ridge" not in weights and "ridge: its pilot" in skipped
    assert "Skipped ridge" in Path("tree.svg").read_text()
    X.assign(y=X["a"] + rng.normal(size=len(X))).to_csv("large.csv", index=False)
    run_command("fit large.csv -t y --learners ridge -o m")
    weights, skipped = run_command("show m --plot tree.svg").stdout.split("Skipped:")
    assert "(subsets)" not in weights and skipped.split()[0] == "subsets:"


def test_loss_option_sets_parameter_and_risk_label(houses):
    assert str(list(LOSSES)) in run_command(f"{FIT} --loss poison", 1).stderr
    assert "pinball loss at 0.9" in run_command(f"{FIT} --quantile 0.9").stdout
    assert subsemble.load("houses.model").get_params()["quantile"] == 0.9
    result = run_command(
        "evaluate houses.csv -t price --learners ridge --loss poisson --folds 2 --json"
    )
    assert json.loads(result.stdout)["loss"] == "mean Poisson deviance"


def test_learners_option_accepts_a_preset():
    run_command(
        "fit houses.csv -t price --learners thorough --method super-learner --set cv=2 -o m"
    )
    assert subsemble.load("m").learners == "thorough"


def test_an_interval_adds_two_columns(houses, small_chunks):
    run_command(f"{FIT} --learners tree")
    houses[:5].to_csv("new.csv")
    model = subsemble.load("houses.model")
    actual = run_predict("houses.model new.csv --interval 0.8")
    assert list(actual) == ["prediction", "lower", "upper"]
    expected = np.c_[model.predict(houses[:5]), model.predict_interval(houses[:5], 0.8)]
    np.testing.assert_allclose(actual, expected)
    for name, message in [("y_srt", "has no intervals"), ("class_srt", "has classes")]:
        files = [str(FORMAT_1 / f"{name}.model"), str(FORMAT_1 / "table.csv")]
        result = run_command(["predict", *files, "--interval", "0.9"], exit_code=1)
        assert message in result.stderr and not result.stdout


def test_second_fit_reuses_the_cache():
    def get_cache_times():
        return {path: path.stat().st_mtime_ns for path in Path("fits").rglob("*.pkl")}

    run_command(FIT)
    uncached = Path("houses.model").read_bytes()
    assert "holds training data" in run_command(f"{FIT} --cache fits").stderr
    assert Path("houses.model").read_bytes() == uncached
    first = get_cache_times()
    run_command(f"{FIT} --cache fits")
    assert first and get_cache_times() == first


def test_evaluate_numbers_predictions_by_file_row(houses):
    houses.assign(sold=houses.sold.mask(houses.index == 2)).to_csv("houses.csv", index=False)
    command = "evaluate houses.csv -t sold --learners tree --folds 2 --scoring roc_auc,accuracy"
    result = run_command(
        f"{command} --predictions held.csv --roc roc.svg --calibration c.svg --json"
    )
    ensemble, rows = json.loads(result.stdout)["risks"][0], pd.read_csv("held.csv")
    assert rows["row"].tolist() == [1, 2, *range(4, 121)]
    assert rows["observed"].eq("no").tolist() == houses.sold.drop(2).eq("no").tolist()
    is_correct = (rows["ensemble_probability_no"] > 0.5) == rows["observed"].eq("no")
    assert ensemble["accuracy"] == pytest.approx(is_correct.mean())
    assert f"AUC {ensemble['roc_auc']:.3f}" in Path("roc.svg").read_text()
    assert run_command(command).stdout.count("standard_error") == 3


@pytest.mark.parametrize(
    ("command", "exit_code", "message"),
    [
        ("fit nowhere.csv -t price -o m", 2, "does not exist"),
        ("fit houses.csv -t price -o ./houses.csv", 2, "is an input"),
        ("fit houses.csv -t price -o houses.csv/m", 2, "cannot be written"),
        ("fit houses.csv -t prize -o m", 1, "Nearest: 'price'"),
        ("fit houses.csv -t sold --task regression -o m", 1, "regression needs numbers"),
        ("fit houses.csv -t price --task classification -o m", 1, "too many to be classes"),
        (f"{FIT} --learners forrest", 1, "Did you mean 'forest'"),
        (f"{FIT} --set depth=3", 1, "depth"),
        (f"{FIT} --set n_jobs=x", 2, "--threads"),
        (f"{FIT} --weights price", 1, "only one of"),
        (f"{FIT} --set cv", 2, "NAME=VALUE"),
        (f"{FIT} --weights rooms", 1, "must hold numbers"),
        (f"{FIT} --encoding klingon", 1, "--encoding"),
        (f"{FIT} --drop area --drop rooms", 1, "no column is left"),
        (f"{FIT} --loss poisson --quantile 0.9", 2, "needs --loss quantile"),
        (f"{FIT} --loss poisson --task classification", 2, "is for regression"),
        (f"{FIT} --loss log_loss", 1, "from 0 to 1"),
        (f"{FIT} --cache houses.csv/fits", 2, "cannot be written"),
        ("fit houses.csv -t sold --loss poisson -o m", 1, "=yes"),
        ("evaluate houses.csv -t price --scoring roc_auc", 1, "is for classes"),
        ("evaluate houses.csv -t price --roc roc.png", 2, "needs classes"),
        ("predict houses.csv houses.csv --interval 90", 2, "0.999"),
        ("predict houses.csv houses.csv", 1, "not a subsemble model"),
        ("predict houses.csv houses.csv -o out.xlsx", 2, "must end in .csv"),
    ],
)
def test_invalid_arguments_report_the_cause_and_write_nothing(command, exit_code, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_command(command, exit_code)
    assert message in result.stderr
    assert not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_compilation_is_logged_only_on_a_cache_miss(tmp_path):
    run_command("fit houses.csv -t price --method super-learner --learners tree -o m")
    command = [sys.executable, "-m", "subsemble", "predict", "m", "houses.csv"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)
    )
    assert first.stderr.count("Compiling") == 1
    assert (second.stderr, second.stdout) == ("", first.stdout)


def test_model_file_error_shows_command_line_flags(monkeypatch, houses):
    model = subsemble.SuperLearnerRegressor([LinearRegression()])
    subsemble.save(model.fit(houses[["area"]], houses.price), "m")
    monkeypatch.setattr("sklearn.__version__", "7.0.0")
    monkeypatch.setattr(LinearRegression, "predict", lambda self, X: np.zeros(len(X)))
    assert "pass --no-check-versions" in run_command("show m", exit_code=1).stderr
    with pytest.raises(ValueError, match="pass `check_versions=False`"):
        subsemble.load("m")


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "subsemble", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in result.stdout
    assert "click" in result.stderr and "numpy" not in result.stderr
