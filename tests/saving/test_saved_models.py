"""Files of every released format must load, and give unchanged predictions."""

import json
from dataclasses import fields, is_dataclass
from io import StringIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone

import subsemble
from subsemble.cli import main
from subsemble.files import read_table
from subsemble.learners import BUILT_IN
from subsemble.runtime.tags import CLASS_OF
from subsemble.saving.archive import FORMAT

TEST_DIRECTORY = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(TEST_DIRECTORY.glob("format_?/*.model")), ids=lambda p: p.stem
)
def test_predictions_are_unchanged(path):
    expected = json.loads(path.with_name("predictions.json").read_text())[path.stem]
    result = CliRunner().invoke(main, ["predict", str(path), str(path.with_name("table.csv"))])
    assert result.exit_code == 0, result.output
    actual = pd.read_csv(StringIO(result.stdout))[: len(expected)]
    actual = actual.filter(like="probability_") if np.ndim(expected) == 2 else actual["prediction"]
    # `mlp` computes in single precision. So does `gp`, whose sums then depend on the processor.
    has_gp = "gp" in set(subsemble.load(path).summary()["learner"])
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=5e-4 if has_gp else 1e-6)
    assert CliRunner().invoke(main, ["show", str(path)]).exit_code == 0


@pytest.mark.parametrize("path", sorted(TEST_DIRECTORY.glob("format_?/other/survival.model")))
def test_survival_and_text_predictions_are_unchanged(path):
    expected = json.loads(path.with_name("expected.json").read_text())
    actual = subsemble.load(path).predict_survival(pd.DataFrame(expected["table"]), [1, 2])
    np.testing.assert_allclose(actual, expected["survival"], atol=1e-4)
    with ZipFile(path) as archive:
        assert "foreign.skops" not in archive.namelist()


LARGE_CATEGORY_MODELS = set(TEST_DIRECTORY.glob("format_1_more/large_category*.model"))
OTHER_FORMAT_1_MODELS = set(TEST_DIRECTORY.glob("format_1_more/*.model")) - LARGE_CATEGORY_MODELS


@pytest.mark.parametrize("path", sorted(LARGE_CATEGORY_MODELS), ids=lambda p: p.stem)
def test_format_1_high_cardinality_predictions_are_unchanged(path, tmp_path):
    expected = json.loads(path.with_name("large_category.json").read_text())
    subsemble.save(subsemble.load(path), tmp_path / "again.model")
    for model in map(subsemble.load, (path, tmp_path / "again.model")):
        actual = getattr(model, "predict_proba", model.predict)(pd.DataFrame(expected["table"]))
        np.testing.assert_allclose(actual, expected[path.stem], atol=1e-6)


@pytest.mark.filterwarnings("ignore::subsemble.report.VersionWarning")
@pytest.mark.parametrize("path", sorted(OTHER_FORMAT_1_MODELS), ids=lambda p: p.stem)
def test_format_1_models_load_completely_and_can_be_saved_again(path, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    subsemble.save(subsemble.load(path), tmp_path / "again.model")
    for model in map(subsemble.load, (path, tmp_path / "again.model")):
        X = read_table(TEST_DIRECTORY / "format_1/table.csv")[model.feature_names_in_][:12]
        actual = {"predictions": getattr(model, "predict_proba", model.predict)(X)}
        if "weights" in expected:
            actual["weights"] = model.summary()["weight"].fillna(-1)
        if "level_one" in expected:
            other = model.with_metalearner("nonnegative")
            actual["level_one"] = model.level_one()[:12].fillna(-1)
            actual["nonnegative"] = getattr(other, "predict_proba", other.predict)(X)
        if path.stem == "kept_srt":  # A new metalearner shrinks toward its parent by today's rule.
            np.testing.assert_allclose(actual.pop("nonnegative"), expected["nonnegative"], atol=0.3)
        for name, values in actual.items():
            np.testing.assert_allclose(values, expected[name], rtol=1e-5, atol=1e-6, err_msg=name)
        assert repr(clone(model)) == repr(model)


def test_current_fixtures_cover_all_estimators_and_learners_without_skops():
    paths = list(TEST_DIRECTORY.glob(f"format_{FORMAT}/*.model"))
    models = [subsemble.load(path) for path in paths]
    estimators = {name for name in subsemble.__all__ if name.endswith(("Regressor", "Classifier"))}
    assert {type(model).__name__ for model in models} == estimators
    assert {name for model in models for name in model.fitted_learners()[0]} >= set(BUILT_IN)
    for path in paths:
        with ZipFile(path) as archive:
            assert "foreign.skops" not in archive.namelist(), path.name


def test_the_stored_fields_are_those_of_the_current_format():
    """A change to them needs an upgrade in `saving/upgrades.py`."""
    schema = json.loads((TEST_DIRECTORY / f"format_{FORMAT}/schema.json").read_text())
    assert {tag: [field.name for field in fields(CLASS_OF[tag])] for tag in schema} == schema


def test_a_fitted_ensemble_is_immutable():
    visited = set()

    def visit(value):
        if is_dataclass(value):
            assert value.__dataclass_params__.frozen, type(value)
            visited.add(type(value))
            value = [getattr(value, field.name) for field in fields(value)]
        if isinstance(value, dict | list | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                visit(item)

    for path in TEST_DIRECTORY.glob(f"format_{FORMAT}/*.model"):
        model = subsemble.load(path)
        visit([model.encoder_, model.ensemble_])
    assert len(visited) > 30
