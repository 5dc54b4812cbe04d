"""Studies in a directory of their own, which include the workflow as a module."""

import json
import subprocess
from copy import copy

import pytest
from click.testing import CliRunner
from git import Git

from subsemble.cli import main

SMALL = "--config", "experiments={effects: {trials: 20}}"
RESULTS = {"tables": 1, "figures": 1}


def commit_all(directory):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "A"], ["tag", "v1"]):
        subprocess.run(["git", *arguments], cwd=directory, check=True, capture_output=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=directory, text=True).strip()


def change_directory(checkout, directory):
    other = copy(checkout)
    other.directory = directory
    return other


@pytest.fixture(scope="module")
def our_commit(checkout):
    (checkout.root / ".gitignore").write_text("__pycache__\nexamples\n")
    return commit_all(checkout.root)


@pytest.fixture(scope="module")
def example(checkout):
    example = change_directory(checkout, checkout.root / "examples/confounding")
    example.run_snakemake("--cores", "1", "--report", "report.html", "--report-after-run", *SMALL)
    return example


def test_the_example_builds_its_tables_figures_and_report(example):
    table = example.read_result("effects/performance.csv").set_index("data.n_train").loc[300]
    bias = table.set_index(["data.confounding", "method"])["bias"]
    # Under confounding 2, the groups' mean severities differ by 1.21, by numerical integration.
    assert bias[2, "crude"] == pytest.approx(0.5 * 1.21, abs=0.08)
    assert bias[2, "adjusted"] == pytest.approx(0, abs=0.1)
    assert example.read_result("effects/weights.csv")["Maximum"].gt(2).all()
    figures = {path.stem for path in example.directory.glob("results/effects/figures/*.pdf")}
    expected = "nested_loop_bias heat_map_coverage zip empirical_se_by_n_train errors"
    assert figures == set(expected.split())
    assert "Three estimators of a treatment" in (example.directory / "report.html").read_text()


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (["study/figures.py"], {"figures": 1}),
        (["study/tables.py"], {"tables": 1}),
        (["config/config.yaml", "[0, 0.5, 2]", "[0, 2]"], RESULTS),
    ],
    ids=["figure", "table", "fewer values"],
)
def test_an_edit_reruns_exactly_what_depends_on_it(example, edit, expected):
    with example.edit_temporarily(*edit):
        assert example.count_pending_jobs(*SMALL) == expected


@pytest.mark.parametrize("source", ["installed", "tag"])
def test_a_new_study_runs_alone_and_records_both_commits(checkout, our_commit, tmp_path, source):
    assert CliRunner().invoke(main, ["init", str(tmp_path)]).exit_code == 0
    assert "exists, so nothing" in CliRunner().invoke(main, ["init", str(tmp_path)]).output
    if source == "tag":
        if Git().version_info < (2, 52):
            pytest.skip("Snakemake reads a tag through GitPython, which needs Git 2.52")
        call = f'  gitfile("{checkout.root}", path="workflow/Snakefile", tag="v1")'
        snakefile = tmp_path / "Snakefile"
        snakefile.write_text(snakefile.read_text().replace("  SNAKEFILE", call))
    their_commit, study = commit_all(tmp_path), change_directory(checkout, tmp_path)
    output = study.run_snakemake("--cores", "1", "--config", "experiments={study: {figures: []}}")
    assert "Monte Carlo standard errors" in output
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["study"]
    errors = study.read_result("study/performance.csv")["empirical_se"]
    assert errors.tolist() == pytest.approx([0.2 * 2**0.5, 0.2] * 2, rel=0.12)
    [record, *_] = json.loads((tmp_path / "results/study/provenance.json").read_text())
    assert (record["commit"], record["study_commit"]) == (our_commit, their_commit)


def test_a_clone_runs_in_another_directory(checkout, tmp_path):
    pending = checkout.count_pending_jobs("--directory", tmp_path, "quick")
    assert pending == {"dataset": 1, "fit": 2} | RESULTS
