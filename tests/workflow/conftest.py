import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]

# Most of a short run is imports. So a run forks from a server that has imported the dependencies,
# and each of its jobs forks from the run.
FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(
    ["snakemake.cli", "matplotlib.figure", "numba", "numexpr", "pandas", "sklearn.ensemble"]
)
RUN_SNAKEMAKE = """
import multiprocessing, os, runpy, subprocess, sys, snakemake.cli, snakemake.script

def execute_script(self, fname, edit=False):
    context = multiprocessing.get_context("fork")
    job = context.Process(target=runpy.run_path, args=(fname, None, "__main__"))
    job.start()
    job.join()
    if job.exitcode:
        raise subprocess.CalledProcessError(job.exitcode, fname)

snakemake.script.PythonScript.execute_script = execute_script
os.chdir(checkout["directory"])
os.environ["PYTHONPATH"] = str(checkout["root"] / "src")
sys.path[:0] = os.getcwd(), os.environ["PYTHONPATH"]
sys.argv = ["snakemake", *map(str, arguments)]
with log.open("w") as file:
    os.dup2(file.fileno(), 1)
    os.dup2(file.fileno(), 2)
snakemake.cli.main()
"""


class Checkout:
    """A copy of the project, in which a test may edit any file and run Snakemake."""

    def __init__(self, directory):
        self.root = self.directory = directory  # A test may change the working directory.
        for name in ("workflow", "profiles", "config", "src", "examples"):
            ignore = shutil.ignore_patterns("results", ".snakemake")
            shutil.copytree(ROOT / name, directory / name, ignore=ignore)  # with compiled kernels
        shutil.copy(ROOT / "Snakefile", directory)

    def start_snakemake(self, *arguments):
        """Start the real command, whose jobs are new interpreters."""
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", *arguments],
            cwd=self.directory,
            env=os.environ | {"PYTHONPATH": str(self.root / "src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A suite that runs in the background ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def run_snakemake(self, *arguments, succeeds=True):
        log = self.root.with_suffix(".log")
        variables = {"checkout": vars(self), "arguments": arguments, "log": log}
        process = FORK_SERVER.Process(target=exec, args=(RUN_SNAKEMAKE, variables))
        process.start()
        process.join(600)
        process.kill()
        output = log.read_text()
        assert (process.exitcode == 0) == succeeds, output
        return output

    def count_pending_jobs(self, *arguments):
        """Count the jobs of each rule that a run would start, other than its target."""
        output = self.run_snakemake("--dry-run", *arguments)
        rules = r"^(?:local)?rule _?(dataset|fit|trials|tables|figures)(?:_of_\w+)?:"
        return dict(Counter(re.findall(rules, output, re.MULTILINE)))

    def read_result(self, path):
        return pd.read_csv(self.directory / "results" / path)

    @contextmanager
    def edit_temporarily(self, name, old="", new="# An edit\n"):
        path = self.directory / name
        text, times = path.read_text(), path.stat()
        assert old in text
        path.write_text(text.replace(old, new, 1))
        try:
            yield
        finally:
            path.write_text(text)
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    from subsemble.learners.warm_up import compile_kernels

    compile_kernels()
    return Checkout(tmp_path_factory.mktemp("checkout"))
