import json
import pickle
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from subsemble import (
    SRTClassifier,
    SRTRegressor,
    SubsembleRegressor,
    SuperLearnerRegressor,
    load,
    save,
)
from subsemble.learners import BUILT_IN
from subsemble.report import ModelFileError
from subsemble.saving.archive import FORMAT

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "größe"])
y = np.abs(X["a"]) + rng.normal(0, 0.1, len(X))


class Median(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.median_ = np.median(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.median_)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.model"


def fit_and_save(path, learners=("linear",), **parameters):
    model = SuperLearnerRegressor(learners, metalearner="average", **parameters).fit(X, y)
    save(model, path)
    return model


def edit_member(path, member, change):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member].decode())
    with ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_every_learner_round_trips_through_save_and_pickle(path):
    model = fit_and_save(path, list(BUILT_IN), cv=2)
    expected = model.predict(X)
    save(model, path)  # again, now that predict has filled its caches
    for restored in (load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(restored.predict(X), expected)
        pd.testing.assert_frame_equal(restored.summary(), model.summary())


def test_parameters_classes_and_rules_round_trip(path):
    model = SRTClassifier(["linear"], cv=np.int64(3)).fit(X, np.where(y > 0.7, "far", "near"))
    save(model, path)
    assert repr(load(path)) == repr(model)
    assert load(path).predict(X).tolist() == model.predict(X).tolist()
    assert load(path).rules().equals(model.rules())


def test_level_one_data_round_trip(path):
    model = SRTRegressor(["linear", "tree"], keep_level_one=True).fit(X, y)
    save(model, path)
    actual, expected = (fitted.with_metalearner("ols").predict(X) for fitted in (load(path), model))
    np.testing.assert_array_equal(actual, expected)


def test_the_file_does_not_grow_with_the_rows(path):
    sizes = []
    for n in (1_000, 100_000):
        values = np.random.default_rng(0).normal(size=(n, 4))
        model = SubsembleRegressor(["linear", "ridge"], n_subsets=4, metalearner="average")
        save(model.fit(values[:, 1:], values.sum(axis=1)), path)
        sizes.append(path.stat().st_size)
    assert sizes[1] < 1.3 * sizes[0]


def test_truncated_corrupt_or_foreign_file_is_rejected(path):
    fit_and_save(path)
    content = path.read_bytes()
    flipped = content[:45] + bytes([content[45] ^ 255]) + content[46:]
    for data in [*(content[:n] for n in range(0, len(content), 97)), flipped, pickle.dumps([1])]:
        path.write_bytes(data)
        with pytest.raises(ModelFileError, match="truncated, corrupt, or not a subsemble model"):
            load(path)


def test_file_from_a_newer_release_is_rejected(path):
    fit_and_save(path)
    edit_member(path, "state.json", lambda _: "in a form not yet invented")
    edit_member(
        path, "subsemble.json", lambda _: json.dumps({"format": FORMAT + 1, "release": "9.0"})
    )
    with pytest.raises(ModelFileError, match=r"newer release, 9\.0"):
        load(path)


@pytest.mark.parametrize("name", ["fractions.Fraction", "subsemble.saving.archive.ZipFile"])
def test_only_tagged_classes_are_built(path, name):
    fit_and_save(path)
    edit_member(path, "state.json", lambda text: text.replace("Encoder", name))
    with pytest.raises(ModelFileError, match=f"no class of this release .*{name[-7:]}"):
        load(path)


def test_scikit_learn_objects_are_trusted_by_default(path):
    model = fit_and_save(path, [("ridge", make_pipeline(StandardScaler(), Ridge()))], cv=KFold(3))
    np.testing.assert_array_equal(load(path).predict(X), model.predict(X))


def test_custom_class_must_be_trusted(path):
    fit_and_save(path, [("median", Median())])
    with pytest.raises(ModelFileError, match=r"Median.*trusted"):
        load(path)
    np.testing.assert_allclose(load(path, trusted=[Median]).predict(X), np.median(y))


def test_failed_save_keeps_the_old_file(path):
    path.write_text("old")
    with pytest.raises(ModelFileError, match="can only be pickled"):
        fit_and_save(path, [("odd", make_pipeline(FunctionTransformer(lambda X: X), Ridge()))])
    with pytest.raises(NotFittedError):
        save(SRTRegressor(), path)
    assert path.read_text() == "old"
