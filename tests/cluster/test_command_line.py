import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from subsemble.cli import main


def run_command(*arguments):
    result = CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)
    return result.exit_code, result.stderr


@pytest.fixture(params=["csv", "parquet"])
def directory(request, tmp_path):
    """Twelve files sorted by class; one has no rows, and only the last has the category "rare"."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600), "kind": rng.choice(["a", "b"], 600)})
    table["y"] = (table["x"] + rng.normal(size=600) > 0).astype(float)
    table = table.sort_values("y", ignore_index=True).assign(id=range(600))
    table.loc[595:, "kind"] = "rare"
    table.loc[[7, 300], "y"] = np.nan
    directory = tmp_path / "parts"
    directory.mkdir()
    (directory / "_SUCCESS").touch()
    for number, rows in enumerate(np.split(np.arange(600), [0, *range(50, 550, 50)])):
        write = getattr(table.iloc[rows], f"to_{request.param}")
        write(directory / f"part-{number}.{request.param}", index=False)
    table.to_csv(tmp_path / "whole.csv", index=False)
    return directory


def fit_and_predict(data, name, *cluster):
    model, output = data.parent / f"{name}.model", data.parent / f"{name}.csv"
    learners = ["--learners", "linear,tree", "--set", "start_size=200"]
    exit_code, messages = run_command("fit", data, "-t", "y", "-o", model, *learners, *cluster)
    assert exit_code == 0, messages
    assert "Dropped 2 of 600 rows" in messages and "Using 598 rows" in messages
    assert run_command("predict", model, data, "-o", output, "--copy", "id", *cluster)[0] == 0
    return pd.read_csv(output)


def test_directory_matches_single_file_locally_and_on_cluster(directory, cluster):
    expected = fit_and_predict(directory.parent / "whole.csv", "file")
    assert expected["id"].tolist() == list(range(600))
    assert_frame_equal(fit_and_predict(directory, "directory"), expected)
    remote = fit_and_predict(directory, "remote", "--scheduler", cluster.scheduler_address)
    assert_frame_equal(remote, expected)


@pytest.mark.parametrize("directory", ["csv"], indirect=True)
def test_workers_option_and_invalid_directories(directory):
    assert len(fit_and_predict(directory, "own", "--workers", 1)) == 600
    assert (
        "inside the input directory"
        in run_command("fit", directory, "-t", "y", "-o", directory / "model")[1]
    )
    (directory / "part-99.csv").write_text("x,y\n1,0\n")
    exit_code, messages = run_command("fit", directory, "-t", "y", "-o", directory.parent / "model")
    assert exit_code == 1 and "part-99.csv" in messages and "kind" in messages


def test_error_from_a_worker_shows_command_line_flags(tmp_path, cluster):
    (training := tmp_path / "train.csv").write_text("x,y\n" + "1,2\n3,5\n4,6\n" * 10)
    (new := tmp_path / "new.csv").write_text("x,z\n1,1\n2,1\n`missing`,1\n")
    model = tmp_path / "model"
    assert run_command("fit", training, "-t", "y", "--learners", "linear", "-o", model)[0] == 0
    _, messages = run_command("predict", model, new, "--scheduler", cluster.scheduler_address)
    assert "'`missing`' is not a number" in messages and "add it to --missing" in messages


def test_text_and_time_columns_keep_their_types_on_cluster(tmp_path, cluster):
    (directory := tmp_path / "parts").mkdir()
    for part in range(2):
        rows = [f"{n % 3 + part}.5,{n % 24}:30,{(n % 3 + part) ** 2 + n % 24}" for n in range(60)]
        (directory / f"{part}.csv").write_text("\n".join(["size,at,y", *rows]))
    remote = ["--scheduler", cluster.scheduler_address]
    model, output = tmp_path / "model", tmp_path / "out.csv"
    options = ["--text", "size", "--learners", "linear", "--method", "super-learner"]
    assert run_command("fit", directory, "-t", "y", "-o", model, *options, *remote)[0] == 0
    assert run_command("predict", model, directory, "-o", output, "--copy", "y", *remote)[0] == 0
    actual = pd.read_csv(output)
    np.testing.assert_allclose(actual["prediction"], actual["y"], atol=1e-6)


def test_cluster_intervals_match_local_intervals(tmp_path, cluster, rng):
    (directory := tmp_path / "parts").mkdir()
    for part in range(2):
        pd.DataFrame(rng.normal(size=(60, 2)), columns=["x", "y"]).to_parquet(
            directory / f"{part}.pq"
        )
    remote, model = ["--scheduler", cluster.scheduler_address], tmp_path / "model"
    options = ["--learners", "linear", "--cache", tmp_path / "fits"]
    assert run_command("fit", directory, "-t", "y", "-o", model, *options, *remote)[0] == 0
    for name, cluster_options in [("local.csv", []), ("remote.csv", remote)]:
        output = tmp_path / name
        assert (
            run_command(
                "predict", model, directory, "--interval", 0.9, "-o", output, *cluster_options
            )[0]
            == 0
        )
    local = pd.read_csv(tmp_path / "local.csv")
    assert (local["lower"] < local["upper"]).all()
    assert_frame_equal(pd.read_csv(tmp_path / "remote.csv"), local)
