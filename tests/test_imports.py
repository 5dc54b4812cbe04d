"""The library loads none of its extras. `lint-imports` checks the layers."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path


def test_importing_and_fitting_load_no_extras():
    script = """import sys, subsemble
assert not {"sklearn", "numba", "pandas"} & set(sys.modules)
X = [[i] for i in range(20)]
for name in subsemble.__all__:
    if name.endswith(("Regressor", "Classifier")):
        getattr(subsemble, name)(["linear", "tree"]).fit(X, [0, 1] * 10).predict(X)
subsemble.SuperLearnerRegressor(cv=2).fit(X, range(20)).predict(X)
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "subsemble" in loaded
    assert not {"snakemake", "dask", "distributed", "matplotlib"} & set(loaded)


def test_the_modules_that_a_peer_imports_support_an_older_python():
    """Ruff checks their syntax and annotations, so each must be in its list for Python 3.11."""
    script = """import sys
from subsemble.experiments.run import estimates, fits, mixtures, peers, trials
for name, module in sys.modules.items():
    if name.startswith("subsemble"):
        print(module.__file__)"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    root = Path(__file__).parents[1]
    patterns = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["ruff"]
    for path in map(Path, imported):
        statements = ast.parse(path.read_text(), feature_version=(3, 11)).body
        is_listed = any(path.match(pattern) for pattern in patterns["per-file-target-version"])
        assert is_listed or len(statements) == 1, f"{path} is not in per-file-target-version"


def test_the_command_line_and_the_pipeline_use_only_the_public_api():
    root = Path(__file__).parents[1]
    patterns = "src/subsemble/cli/*.py", "src/subsemble/experiments/**/*.py", "workflow/[rs]*/*.*"
    paths = [path for pattern in patterns for path in root.glob(pattern)]
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    imported = set(re.findall(r"(?:from|import) subsemble\.(\w+)", source))
    public = (
        "causal evaluation files inspection learners losses plots report runtime saving survival"
    )
    assert "evaluation" in imported
    assert imported <= {"cli", "experiments", *public.split()}
    assert not re.findall(r"\.(?:ensemble_|encoder_|_training_state)\b", source)
