"""A model that holds other packages' estimators is verified when their versions change."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor, load, save
from subsemble.report import ModelFileError, VersionWarning

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "x": rng.normal(size=120),
        "grade": rng.integers(1, 4, 120),
        "town": rng.choice(["Ayr", "Bath"], 120),
        "garden": rng.random(120) < 0.5,
        "sold": pd.date_range("2024", periods=120, tz="Europe/Paris"),
        "delay": pd.to_timedelta(rng.integers(1000, size=120), "s"),
    }
)
y = X["x"] + X["grade"] + rng.normal(size=120)
NUMERIC = X[["x", "grade"]]
BOTH_VERSIONS = rf"sklearn {sklearn.__version__} \(installed: 7\.0\.0\)"


def make_learner(estimator):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["grade", "town", "garden"]), (StandardScaler(), ["x"])
    )
    return [("encoded", make_pipeline(encoder, estimator))]


MODELS = {
    "table": (SuperLearnerRegressor(make_learner(Ridge())), X, y),
    "classes": (SuperLearnerClassifier(make_learner(LogisticRegression())), X, y > 2),
    "array": (SuperLearnerRegressor([Ridge()]), NUMERIC.to_numpy(), y),
    "metalearner": (SuperLearnerRegressor(["linear"], metalearner=Ridge()), X, y),
    "pipeline": (make_pipeline(StandardScaler(), SuperLearnerRegressor([Ridge()])), NUMERIC, y),
}


@pytest.fixture(params=MODELS)
def saved_model(request, tmp_path, monkeypatch):
    """The path of a model that an older scikit-learn saved, its inputs and its predictions."""
    model, inputs, target = MODELS[request.param]
    save(model.fit(inputs, target), path := tmp_path / "model")
    monkeypatch.setattr("sklearn.__version__", "7.0.0")
    monkeypatch.setattr("sklearn.base.__version__", "7.0.0")
    return path, inputs, model.predict(inputs)


def test_unchanged_predictions_load_silently(saved_model):
    path, inputs, expected = saved_model
    assert_array_equal(load(path).predict(inputs), expected)


def test_changed_predictions_raise_an_error_with_both_versions(saved_model, monkeypatch):
    monkeypatch.setattr(Ridge, "predict", lambda self, X: np.full(X.shape[0], 2.0))
    monkeypatch.setattr(
        LogisticRegression, "predict_proba", lambda self, X: np.full((X.shape[0], 2), 0.5)
    )
    with pytest.raises(ModelFileError, match=f"{BOTH_VERSIONS}, and its predictions now differ"):
        load(saved_model[0])
    assert hasattr(load(saved_model[0], check_versions=False), "predict")


@pytest.mark.parametrize("method", ["predict", "__setstate__"])
@pytest.mark.parametrize("saved_model", ["table"], indirect=True)
def test_an_estimator_that_now_fails_raises_an_error_with_both_versions(
    saved_model, method, monkeypatch
):
    monkeypatch.setattr(Ridge, method, lambda self, argument: self.renamed_)
    with pytest.raises(ModelFileError, match=f"{BOTH_VERSIONS}.*renamed_"):
        load(saved_model[0])


@pytest.mark.parametrize("saved_model", ["array"], indirect=True)
def test_probe_rows_are_not_training_rows(saved_model):
    with ZipFile(saved_model[0]) as archive:
        probe = json.loads(archive.read("subsemble.json"))["probe"]
    values = probe["columns"][0][2]
    assert len(values) == 16 and not np.isin(values, X["x"]).any()


def test_a_format_without_a_probe_loads_with_a_warning():
    path = Path(__file__).parent / "format_1_more/users_estimators.model"
    expected = rf"sklearn 1\.9\.\d \(installed: {sklearn.__version__}\)"
    with pytest.warns(VersionWarning, match=expected) as caught:
        load(path)
    assert [warning.filename for warning in caught] == [__file__]
