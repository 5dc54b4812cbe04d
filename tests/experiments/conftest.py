import threading
from contextlib import ExitStack
from http.server import HTTPServer
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from subsemble.experiments.analysis.records import read_trials, write_json
from subsemble.experiments.checks.experiment import check_experiment
from subsemble.experiments.config.layers import ConfigLayers
from subsemble.experiments.config.metrics import STANDARD_METRICS
from subsemble.experiments.config.plan import Experiment
from subsemble.experiments.config.schema import Schema
from subsemble.experiments.config.styles import STYLES
from subsemble.experiments.config.view import View
from subsemble.experiments.data.sources import prepare_table
from subsemble.experiments.run.fits import run_block

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def bundled_config():
    return ConfigLayers.read(ROOT / "config", [], {}).merge()


@pytest.fixture(scope="session")
def plan_experiment(bundled_config):
    """Plan an experiment from the bundled config, overridden by a YAML string."""
    schema = Schema(ROOT / "workflow/schemas/config.schema.yaml")

    def plan_experiment(name, text="{}"):
        config = ConfigLayers({"bundled": bundled_config, "text": yaml.safe_load(text)}).merge()
        schema.validate(config)
        return Experiment(name, config, schema)

    return plan_experiment


@pytest.fixture
def run_experiment(plan_experiment, tmp_path):
    """Run the experiment `e` of a YAML string in this process, and return its trials and view."""

    def run_experiment(text):
        experiment = plan_experiment("e", text)
        check_experiment(experiment)
        for name, source in experiment.sources.items():
            prepare_table(source, source.get("file"), tmp_path / name)
        for block in experiment.blocks.values():
            rows = run_block(block.spec, block.table and tmp_path / block.table)
            write_json(block.spec | {"rows": rows}, tmp_path / block.name)
        records = experiment.list_records(tmp_path.joinpath)
        return read_trials(records, experiment.view), experiment.view

    return run_experiment


@pytest.fixture
def make_trials():
    """Trials of the methods a and b, on a simulation and on a table."""

    def make_trials(datasets=("synth1", "yacht"), methods="ab", **sweep):
        columns = {"dataset": datasets, "method": list(methods), **sweep, "trial": range(1, 9)}
        trials = pd.DataFrame(product(*columns.values()), columns=list(columns))
        noise = np.random.default_rng(0).uniform(1, 2, len(trials))
        trials["loss"] = trials["mspe"] = noise + np.where(trials["method"] == "b", 1, 0)
        return trials.assign(
            **dict.fromkeys(["auc", "signal_mse", "failure"], np.nan),
            n_subsets=trials["trial"] % 2 + 2.0,
            max_subsets=4.0,
            **dict.fromkeys(["fit_seconds", "predict_seconds", "cpu_seconds"], 2.0),
            task="regression",
            train_rows=70,
            test_rows=10,
            table_rows=trials["dataset"].map({"yacht": 80}),
            has_duplicates=False,
        )

    return make_trials


@pytest.fixture
def view():
    """The label of method a is invalid as Matplotlib math text."""
    return View(
        dataset_labels={"yacht": "Yacht"},
        method_labels={"a": r"$\A", "b": "B"},
        baseline="a",
        peers={"b": "B"},
        all_pairs=[{"ols": ["a", "b"]}],
        styles={"a": STYLES[0], "b": STYLES[1]},
        datasets=[],
        metrics=STANDARD_METRICS,
    )


@pytest.fixture(scope="session")
def start_server():
    """Start a server on the loopback address with a request handler, and return its URL."""
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("no_proxy", "127.0.0.1")

        def start_server(handler):
            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start_server
