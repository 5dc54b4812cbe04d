"""`memory=` caches finished fits by a hash of their content."""

import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from joblib import Memory
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from subsemble import SRTRegressor, SuperLearnerRegressor
from subsemble.learners import Learner
from subsemble.training import cache


@pytest.fixture
def fitted_names(monkeypatch):
    """The names of the learners that ran a step."""
    names, step = set(), Learner._run_step

    def record_step(learner, job, fold):
        names.add(job.name)
        return step(learner, job, fold)

    monkeypatch.setattr(Learner, "_run_step", record_step)
    return names


def test_a_second_fit_runs_only_the_new_learner(kind, fitted_names, tmp_path):
    X, y = kind.data(100)
    uncached = kind.predict(kind(["ridge"], cv=2).fit(X, y), X)
    for expected in ({"ridge"}, set()):
        fitted_names.clear()
        model = kind(["ridge"], cv=2, memory=tmp_path).fit(X, y)
        assert fitted_names == expected
        assert_array_equal(kind.predict(model, X), uncached)
    kind(["ridge", "mean"], cv=2, memory=tmp_path).fit(X, y)
    assert fitted_names == {"mean"}


def test_adding_an_external_estimator_refits_no_other_learner(rng, fitted_names, tmp_path):
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    model = SuperLearnerRegressor(["linear"], memory=tmp_path, random_state=0).fit(X, y)
    fitted_names.clear()
    model.set_params(learners=["linear", ("own", Ridge())]).fit(X, y)
    assert fitted_names == {"own"}


def test_the_default_resumes_above_its_start_size(rng, fitted_names, tmp_path):
    X = rng.normal(size=(200, 2))
    model = SRTRegressor(start_size=120, max_depth=0, cv=2, memory=tmp_path, random_state=0)
    first = model.fit(X, abs(X[:, 0])).predict(X)
    fitted_names.clear()
    assert_array_equal(model.fit(X, abs(X[:, 0])).predict(X), first)
    assert not fitted_names


@pytest.mark.parametrize(
    "edit",
    ["X", "y", "sample_weight", "groups", "cv", "loss", "random_state", "own__alpha"],
)
def test_a_changed_input_invalidates_the_cache(rng, tmp_path, edit):
    X = rng.normal(size=(60, 2))
    data = {"X": X, "y": np.exp(X[:, 0] + X[:, 1] / 2)}
    model = SuperLearnerRegressor(["ridge", ("own", Ridge())], cv=2, random_state=0)
    before = model.set_params(memory=tmp_path).fit(**data).summary()
    params = {"cv": 3, "loss": "poisson", "random_state": 1, "own__alpha": 50.0}
    if edit in params:
        model.set_params(**{edit: params[edit]})
    elif edit in data:
        data[edit][7] += 1
    else:
        data[edit] = 1 + np.arange(60) // 6
    after = model.fit(**data).summary()
    assert not after.equals(before)
    assert after.equals(model.set_params(memory=None).fit(**data).summary())


def test_an_unpicklable_estimator_is_not_cached(rng, fitted_names, tmp_path):
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    own = make_pipeline(FunctionTransformer(lambda table: table**2), Ridge())
    model = SuperLearnerRegressor(["linear", ("own", own)], memory=tmp_path, random_state=0)
    model.fit(X, y)
    fitted_names.clear()
    model.fit(X, y)
    assert fitted_names == {"own"}


@pytest.mark.parametrize(
    "source",
    [
        "def transform(X): return X ** {}",
        "POWER = {}\ndef transform(X): return X ** POWER",
        "def helper(X): return X ** {}\ndef transform(X): return np.c_[[helper(x) for x in X]]",
        "class Power:\n def __call__(self, X): return X ** {}\ntransform = Power()",
    ],
    ids=["function", "global", "helper", "class"],
)
def test_changed_code_invalidates_the_cache(rng, tmp_path, monkeypatch, fitted_names, source):
    X = rng.uniform(1, 3, (60, 1))
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    notebook.np = np
    for power, is_refitted in [(1, True), (3, True), (3, False)]:
        fitted_names.clear()
        exec(source.format(power), vars(notebook))
        learner = make_pipeline(FunctionTransformer(notebook.transform), Ridge(1e-9))
        model = SuperLearnerRegressor([learner], memory=tmp_path, random_state=0).fit(
            X, X[:, 0] ** 3
        )
        assert bool(fitted_names) == is_refitted
    assert model.predict([[2.0]])[0] == pytest.approx(8)


def test_a_changed_package_version_invalidates_the_cache(rng, tmp_path, monkeypatch, fitted_names):
    model = SuperLearnerRegressor(["ridge"], memory=tmp_path, random_state=0)
    model.fit(X := rng.normal(size=(60, 2)), X[:, 0])
    fitted_names.clear()
    monkeypatch.setattr(cache, "_hash_environment", cache._hash_environment.__wrapped__)
    monkeypatch.setattr(
        cache, "distributions", lambda: [SimpleNamespace(name="numpy", version="9")]
    )
    model.fit(X, X[:, 0])
    assert fitted_names == {"ridge"}


@pytest.mark.filterwarnings("ignore:Unable to cache")
@pytest.mark.parametrize("size_limit", [0, 2000])
def test_a_full_disk_gives_the_model_without_a_cache(rng, tmp_path, size_limit):
    resource = pytest.importorskip("resource")
    X = rng.normal(size=(100, 2))
    model = SuperLearnerRegressor(["ridge", "knn"], metalearner="average", random_state=0)
    expected, limits = model.fit(X, X[:, 0]).predict(X), resource.getrlimit(resource.RLIMIT_FSIZE)
    model.set_params(memory=Memory(tmp_path, verbose=0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, limits[1]))
    try:
        model.fit(X, X[:, 0])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.fit(X, X[:, 0]).predict(X), expected)


def test_only_the_owner_can_read_the_cache(rng, tmp_path):
    (tmp_path / "existing").mkdir(0o755)
    for name in ("new", "existing"):
        SuperLearnerRegressor(["mean"], memory=tmp_path / name).fit(rng.random((9, 1)), range(9))
    for name in ("new", "existing/joblib"):
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o700
