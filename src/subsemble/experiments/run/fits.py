"""Run a block of trials, and record them with their settings and provenance."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from subsemble.experiments import PACKAGE
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.run.provenance import get_commits, get_loaded_versions


def make_record(spec: Spec, table: str | None) -> Spec:
    """`table` is the path of the prepared table, or None for a simulation."""
    python = spec["method"].get("python")
    record = _run_in_subprocess(python, spec, table) if python else _run_in_process(spec, table)
    record["versions"]["subsemble"] = version("subsemble")
    return spec | get_commits() | record


def _run_in_process(spec: Spec, table: str | None) -> Spec:
    return {"rows": run_block(spec, table), "versions": get_loaded_versions()}


def run_block(spec: Spec, table: str | None) -> list[Spec]:
    """The imports are late, because a study of an estimand may not need scikit-learn."""
    if "function" in spec["method"]:
        from subsemble.experiments.run.estimates import run_estimation_trials

        return run_estimation_trials(spec)
    from subsemble.experiments.run.trials import run_trials

    return run_trials(spec, table)


def _run_in_subprocess(python: str, spec: Spec, table: str | None) -> Spec:
    """Run this module in another environment, for a peer whose requirements conflict with ours."""
    with TemporaryDirectory() as directory:
        # The symlink exposes this package without the rest of its site-packages.
        Path(directory, "subsemble").symlink_to(PACKAGE)
        job_path = Path(directory, "job.json")
        job_path.write_text(json.dumps([spec, table]))
        environment = os.environ | {"PYTHONPATH": directory}
        subprocess.run([python, "-m", __name__, job_path], env=environment, check=True)
        return json.loads(job_path.read_text())


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(json.dumps(_run_in_process(*json.loads(path.read_text()))))
