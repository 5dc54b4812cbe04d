"""A user's table and estimator: edited, failing, killed and resumed, and on a cluster."""

import os
import re
import shutil
import signal
import time

import numpy as np
import pandas as pd
import pytest

from subsemble.runtime.seeds import derive_seed

EXAMPLE = "config/experiments/leaves.yaml"
TRIALS = "results/leaves/trials.csv"
CONFIG = """
datasets:
  houses: {file: data/houses.csv, target: price, folds: 5}
methods:
  ridge: {estimator: my_models.Ridge, settings: {alpha: 1e-3}}
  small_srt: {estimator: srt, settings: {learners: [linear, mean], min_leaf_size: 20}}
experiments:
  leaves:
    datasets: [houses]
    methods: [ridge, small_srt]
    trials: 5
    figures: []
"""
MODULE = """
from sklearn import linear_model

class Ridge(linear_model.Ridge):
    def fit(self, X, y):
        return super().fit(X, y)
"""


def read_untimed_trials(checkout):
    trials = checkout.read_result("leaves/trials.csv")
    return trials.drop(columns=trials.filter(like="seconds").columns)


@pytest.fixture(scope="module", autouse=True)
def first_run(checkout):
    """Prices rise with the area up to 150 and then stay flat, with noise of variance 100."""
    rng = np.random.default_rng(0)
    area = rng.uniform(50, 250, 400)
    houses = pd.DataFrame({"price": 2 * np.minimum(area, 150) + rng.normal(0, 10, 400)})
    houses = houses.assign(area=area, heating=rng.choice(["gas", "oil"], 400))
    (checkout.directory / "data").mkdir()
    houses.to_csv(checkout.directory / "data/houses.csv", index=False, sep=";", decimal=",")
    (checkout.directory / EXAMPLE).write_text(CONFIG)
    (checkout.directory / "my_models.py").write_text(MODULE)
    checkout.run_snakemake("--cores", "1", "leaves")
    return read_untimed_trials(checkout)


def test_srt_fits_a_piecewise_linear_signal(checkout):
    summary = checkout.read_result("leaves/summary.csv")
    assert summary["loss"][0] == pytest.approx(
        100 + 100**2 / 12, rel=0.2
    )  # the risk of the best linear model
    assert 80 < summary["loss"][1] < summary["loss"][0] / 3
    assert summary["p_value"][1] < 0.01


def test_an_edit_refits_only_the_method_that_it_can_change(checkout):
    with checkout.edit_temporarily("src/subsemble/learners/base.py"):
        output = checkout.run_snakemake("--dry-run", "leaves")
    assert re.findall(r"output: .*/fits/(\w+)\.", output) == ["small_srt"]


def test_killed_run_resumes_with_identical_results_on_two_cores(checkout, first_run):
    fits = checkout.directory / "results/leaves/fits"
    shutil.rmtree(fits)
    with checkout.start_snakemake("--cores", "1", TRIALS, "--force") as process:
        next(line for line in process.stdout if "(Rule: fit)" in line)
        next(line for line in process.stdout if "rule fit:" in line)
        os.killpg(process.pid, signal.SIGKILL)
    finished = min(fits.glob("*/*.json"), key=os.path.getmtime)
    written = finished.stat().st_mtime_ns

    checkout.run_snakemake("--unlock")
    checkout.run_snakemake("--cores", "2", TRIALS)
    assert finished.stat().st_mtime_ns == written
    pd.testing.assert_frame_equal(read_untimed_trials(checkout), first_run, check_exact=True)


def test_ctrl_c_stops_a_fit_and_leaves_no_lock(checkout):
    endless = "trials: 100000\n    trials_per_job: 100000"
    with checkout.edit_temporarily(EXAMPLE, "trials: 5", endless):
        with checkout.start_snakemake("--cores", "1", "leaves") as process:
            next(line for line in process.stdout if "rule fit:" in line)
            time.sleep(1)
            os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[0]
        assert not list(checkout.directory.glob("results/leaves/fits/*/*1-100000*"))
        assert not list(checkout.directory.glob(".snakemake/locks/*"))


def test_cluster_run_requests_resources_and_gives_identical_results(checkout, first_run):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    for path in (checkout.directory / "results/leaves/fits").glob("*small_srt*"):
        shutil.rmtree(path)
    submit = "echo {rule} {threads} {resources.mem_mb} {resources.runtime} >> queue; bash"
    with checkout.edit_temporarily(EXAMPLE, "trials: 5", "trials: 5\n    mem_mb: 1234"):
        checkout.run_snakemake(
            *(TRIALS, "--force", "--profile", "workflow/profiles/slurm"),
            *("--executor", "cluster-generic", "--cluster-generic-submit-cmd", submit),
            *("--seconds-between-status-checks", "1"),
        )
    assert (checkout.directory / "queue").read_text() == "fit 1 1234 60\n"
    pd.testing.assert_frame_equal(read_untimed_trials(checkout), first_run, check_exact=True)


def test_failed_trial_is_counted_and_its_method_stays(checkout):
    failing = "        assert self.random_state != %d, 'injected failure'\n        return"
    with checkout.edit_temporarily(
        "my_models.py", "        return", failing % derive_seed(2014, 3)
    ):
        output = checkout.run_snakemake("--cores", "1", "leaves", succeeds=False)
    assert re.findall(r"^    output: .*/fits/(\w+)\.", output, re.MULTILINE) == ["ridge"]
    assert "ridge on houses, trial 3: AssertionError: injected failure" in output[-1000:]
    assert checkout.read_result("leaves/trials.csv")["loss"].count() == 9
    assert checkout.read_result("leaves/summary.csv")["trials"].tolist() == [4, 5]
    assert (
        "ridge on houses (1 of 5)" in (checkout.directory / "results/leaves/summary.md").read_text()
    )


def test_dataset_error_is_repeated_at_the_end(checkout):
    with checkout.edit_temporarily(EXAMPLE, "target: price", "target: prize"):
        output = checkout.run_snakemake("--cores", "1", "leaves", succeeds=False)
    assert "Error in houses: no column is called 'prize'. Nearest: 'price'" in output[-500:]
