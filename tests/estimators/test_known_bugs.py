"""Regression tests for bugs that were reported in other stacking libraries."""

import os
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from subsemble import SuperLearnerRegressor, evaluate
from subsemble.report import LearnerFailedWarning
from subsemble.training.metalearners import METALEARNERS

pytestmark = pytest.mark.filterwarnings("error")
GENERAL_METALEARNERS = [name for name in METALEARNERS if name not in ("auc", "log_odds")]


def to_frame(X):
    return pd.DataFrame(X, columns=list("abc"))


class Stub(BaseEstimator):
    """Predicts 0.5, as a number or as two probabilities."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), 0.5)

    def predict_proba(self, X):
        return np.column_stack([1 - self.predict(X), self.predict(X)])


def test_nnls_never_gives_all_zero_weights(kind, rng):
    X, noise = rng.normal(size=(40, 2)), rng.normal(size=40)
    y = kind.target(noise - noise.mean())
    model = kind(["mean"], metalearner="nnls").fit(X, y)
    assert model.summary()["weight"].sum() == pytest.approx(len(model.fitted_learners()))
    assert abs(kind.predict(model, X).mean() - y.mean()) < 0.5 * y.std()


def test_columns_match_by_name(kind):
    X, y = kind.data()
    X = to_frame(X)
    model = kind(["tree", kind.pick(LinearRegression(), LogisticRegression())]).fit(X, y)
    assert_array_equal(kind.predict(model, X[["c", "a", "b"]]), kind.predict(model, X))
    assert_array_equal(kind.predict(model, X.assign(extra="x")), kind.predict(model, X))
    with pytest.raises(ValueError, match="'b'"):
        model.predict(X[["a", "c"]])


def test_an_unseen_category_counts_as_missing_and_changes_no_other_row(kind):
    X, y = kind.data()
    X = to_frame(X).assign(a=["once", *np.where(X[1:, 0] > 0, "up", "down")])
    model = kind(["ridge", "tree", "knn"]).fit(X, y)
    new, missing = X.copy(), X.copy()
    new.loc[5, "a"], missing.loc[5, "a"] = "never seen", None
    predictions = kind.predict(model, new)
    assert np.isfinite(predictions).all()
    assert_array_equal(predictions, kind.predict(model, missing))
    assert_allclose(np.delete(predictions, 5), np.delete(kind.predict(model, X), 5))


def test_rows_of_weight_zero_have_no_effect(kind, rng):
    X, y = kind.data()
    weight = rng.uniform(0.5, 2, 200) * (np.arange(200) % 4 > 0)
    corrupted = np.where(weight > 0, y, kind.pick(y + 1e6, 1 - y))
    model = kind().fit(X, corrupted, sample_weight=weight)
    without = kind().fit(X[weight > 0], y[weight > 0], sample_weight=weight[weight > 0])
    pd.testing.assert_frame_equal(model.summary(), without.summary())
    assert_array_equal(kind.predict(model, X), kind.predict(without, X))


def test_a_learner_without_sample_weight_support_is_named(kind, rng):
    X, y = kind.data()
    near = make_pipeline(StandardScaler(), kind.pick(KNeighborsRegressor, KNeighborsClassifier)())
    with pytest.raises(ValueError, match=r"'near'.*sample_weight"):
        kind(["linear", ("near", near)]).fit(X, y, sample_weight=rng.uniform(1, 2, 200))


@pytest.mark.parametrize("learner", ["tree", "forest", "boosting"])
def test_a_step_far_from_the_origin_is_found(kind, rng, learner):
    x = rng.uniform(0, 100, (200, 1))
    y, new = (x[:, 0] > 50).astype(int), np.array([[10.0], [42.0], [58.0], [90.0]])
    params = {} if learner == "tree" else {f"{learner}__n_estimators": 30}
    far, near = (
        kind.predict(kind([learner], cv=3, **params).fit(x + offset, y), new + offset)
        for offset in (1.7e9, -50)
    )
    assert_allclose(far, near, atol=1e-6)
    assert_array_equal(far.round(), [0, 0, 1, 1])


def test_the_outer_risk_on_noise_is_no_better_than_the_means(kind, rng):
    X, y = rng.normal(size=(300, 5)), kind.target(rng.normal(size=300))
    risks = evaluate(kind(["mean", "tree", "knn"]), X, y, cv=3, random_state=0)
    baseline = kind.pick(y.var(), np.log(2))
    assert (risks["risk"] > 0.98 * baseline).all()


@pytest.mark.parametrize("metalearner", GENERAL_METALEARNERS)
def test_identical_learners_get_valid_repeatable_weights(kind, rng, metalearner):
    X = rng.normal(size=(400, 2))
    y = kind.target(1 + X @ [2, -1])
    learners = [kind.pick("linear", "tree")] * 2
    first, second = (
        kind.in_subsets(10, learners, metalearner=metalearner, bound_predictions=False).fit(X, y)
        for _ in "12"
    )
    weights = first.summary()["weight"]
    assert_array_equal(weights, second.summary()["weight"])
    assert np.isfinite(weights).all()
    assert metalearner == "ols" or (weights >= 0).all()
    if not kind.has_classes:
        assert weights.sum() == pytest.approx(len(first.fitted_learners()))
        assert_allclose(first.predict(X), y, atol=1e-8)


class Faulty(Stub):
    """Column 0 of X numbers the rows, so that it can tell which fold it is fitted on."""

    def __init__(self, fault):
        self.fault = fault

    def fit(self, X, y):
        n_folds = len(np.unique(X[:, 0] % 4))
        if self.fault == "one fold" and (X[:, 0] % 4 != 2).all():
            raise RuntimeError("simulated failure")
        if self.fault == "last fit" and n_folds == 4:
            raise RuntimeError("simulated failure")
        self.is_nan_ = self.fault == "nan" or (self.fault == "last nan" and n_folds == 4)
        return self

    def predict(self, X):
        return np.full(len(X), np.nan if self.is_nan_ else 0.5)


def make_numbered_data(kind):
    """Rows with their number in column 0, and folds by that number."""
    X, y = kind.data()
    rows = np.arange(len(y))
    folds = [(rows[rows % 4 != v], rows[rows % 4 == v]) for v in range(4)]
    return np.column_stack([rows, X]), y, folds


@pytest.mark.parametrize("fault", ["one fold", "last fit", "nan", "last nan"])
def test_a_failing_learner_is_skipped_with_one_warning(kind, fault):
    X, y, folds = make_numbered_data(kind)
    with pytest.warns(
        LearnerFailedWarning, match="'odd'.*subset.*(simulated failure|NaN)"
    ) as caught:
        model = kind([("odd", Faulty(fault)), "linear"], cv=folds).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    without = kind(["linear"], cv=folds).fit(X, y)
    assert_allclose(kind.predict(model, X), kind.predict(without, X))


def test_it_is_an_error_if_all_learners_fail(kind):
    X, y, folds = make_numbered_data(kind)
    with pytest.raises(ValueError, match=r"Every learner failed.*odd.*simulated failure"):
        kind([("odd", Faulty("last fit"))], cv=folds).fit(X, y)


@pytest.mark.parametrize("metalearner", [*GENERAL_METALEARNERS, LogisticRegression()], ids=str)
def test_a_rare_class_and_a_pure_subset(classifier, rng, metalearner):
    y = np.repeat(["pear", "apple", "fig"], [100, 3, 97])
    X = rng.normal(size=(200, 2)) + 10 * (y == "pear")[:, None]
    learners = ["ridge", "tree", LogisticRegression()]
    model = classifier(learners, metalearner=metalearner).fit(X, y)
    probabilities = model.predict_proba(X)
    assert model.classes_.tolist() == ["apple", "fig", "pear"]
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() > 0
    assert log_loss(y, probabilities) < 0.15
    assert_array_equal(model.predict(X)[y != "apple"], y[y != "apple"])


@pytest.mark.parametrize("pattern", ["scattered", "one side", "only at predict"])
def test_missing_values_in_x(kind, rng, pattern):
    X, y = kind.data(400)
    incomplete = X.copy()
    incomplete[X[:, 0] > 0 if pattern == "one side" else rng.random(400) < 0.2, 2] = np.nan
    model = kind(["linear", "tree", "knn"]).fit(
        X if pattern == "only at predict" else incomplete, y
    )
    assert model.score(incomplete, y) > 0.7
    # A prediction does not depend on the other rows of its batch.
    row = np.flatnonzero(np.isnan(incomplete[:, 2]))[0]
    assert_allclose(kind.predict(model, incomplete[[row]]), kind.predict(model, incomplete)[row])


def test_a_missing_target_is_rejected(kind):
    X, y = kind.data()
    with pytest.raises(ValueError, match=r"y contains NaN.*position 7"):
        kind().fit(X, np.where(np.arange(200) == 7, np.nan, y))


@pytest.mark.parametrize("columns", [[0, 1, 2], [0], [1], [2]])
def test_small_subsets_with_constant_and_rare_columns(kind, rng, columns):
    X = np.column_stack([rng.normal(size=60), np.full(60, 0.1), np.arange(60) < 2])
    y = kind.target(X[:, 0] + rng.normal(0, 0.1, 60))
    model = kind.in_subsets(6, ["linear", "ridge", "tree", "knn"], cv=3).fit(X[:, columns], y)
    predictions = kind.predict(model, X[:, columns])
    assert np.abs(predictions - y.mean()).max() < np.ptp(y)
    assert 0 not in columns or model.score(X[:, columns], y) > 0.8


def test_too_many_folds_or_subsets_are_rejected_with_the_row_count(kind):
    X, y = kind.data(60)
    with pytest.raises(ValueError, match=r"cv=61.*60"):
        kind(cv=61).fit(X, y)
    if "Subsemble" in kind.family:
        with pytest.raises(ValueError, match=r"n_subsets=70.*60"):
            kind(n_subsets=70).fit(X, y)


def test_the_index_is_ignored_and_the_frame_reaches_the_users_learner(kind, rng):
    X, y = kind.data()
    X = to_frame(X).astype({"b": "float32"}).assign(c=pd.Categorical(X[:, 2] > 0))
    seen = []

    def select_columns(table):
        seen.append(table.dtypes.to_dict())
        return ["a", "b"]

    last = kind.pick(LinearRegression(), LogisticRegression())
    learners = [make_pipeline(make_column_transformer(("passthrough", select_columns)), last)]
    fresh = kind(learners).fit(X, y)
    index = rng.integers(50, size=200)
    shuffled = kind(learners).fit(X.set_axis(index), pd.Series(y, index[::-1]))
    assert_array_equal(kind.predict(shuffled, X.set_axis(index)), kind.predict(fresh, X))
    assert seen == [X.dtypes.to_dict()] * max(len(seen), 1)


def test_renaming_columns_and_categories_changes_nothing(kind):
    X, y = kind.data()
    plain = to_frame(X).assign(a=np.digitize(X[:, 0], [-0.5, 0, 0.5]))
    plain["a"] = plain["a"].map(dict(enumerate("pqrs")))
    odd = plain.set_axis(["fold", "subset", "größe (m²)"], axis=1)
    odd["fold"] = odd["fold"].map({"p": 'z, "z"', "q": "it's", "r": "nan", "s": ""})
    first, second = (
        kind.predict(kind(["linear", "tree", "boosting"], cv=2).fit(each, y), each)
        for each in (plain, odd)
    )
    assert_array_equal(first, second)


def test_groups_prevent_a_leak_to_the_nearest_neighbour(kind, rng):
    ids = np.repeat(np.arange(60), 5)
    X, y = rng.normal(size=(60, 8))[ids] + rng.normal(0, 1e-3, (300, 8)), (ids < 12).astype(int)
    params = {"max_depth": 0} if kind.family == "SRT" else {}
    model = kind(["knn"], knn__n_neighbors=1, **params)
    score = kind.pick("risk", "brier")
    assert model.fit(X, y).summary()[score].mean() < 0.15
    assert model.fit(X, y, groups=ids).summary()[score].mean() > 0.2  # chance is 0.32


def test_grouped_folds_are_disjoint_and_stratified(kind, rng):
    ids = rng.permutation(np.repeat(np.arange(60), 5))
    X, y = np.column_stack([ids, rng.normal(size=(60, 2))[ids]]), (ids % 5 == 0).astype(int)
    pairs = []

    class Spy(Stub):
        def fit(self, X, y):
            self.seen_ = set(X[:, 0])
            return self

        def predict(self, X):
            pairs.append((self.seen_, set(X[:, 0])))
            return super().predict(X)

    kind.in_subsets(1 if kind.family == "Subsemble" else 3, [Spy()], cv=4).fit(X, y, groups=ids)
    held_out = [predicted for seen, predicted in pairs if not predicted <= seen]
    assert len(held_out) >= 4
    assert all(predicted <= seen or not predicted & seen for seen, predicted in pairs)
    if kind.has_classes and kind.family != "SupervisedSubsemble":
        assert [sum(i % 5 == 0 for i in predicted) for predicted in held_out[:4]] == [3] * 4


def test_with_time_ordered_folds_the_metalearner_sees_only_held_out_rows(kind):
    X, y = kind.data(300)
    model = kind(cv=TimeSeriesSplit(4), keep_level_one=True).fit(X, y)
    unscored = model.level_one().isna().all(axis=1)
    assert_array_equal(unscored, np.arange(300) < 60)

    seen = []

    class Spy(Stub):
        def fit(self, X, y):
            seen.append(y)
            return self

    params = {"max_depth": 0} if kind.family == "SRT" else {}
    kind.in_subsets(1, cv=TimeSeriesSplit(4), metalearner=Spy(), **params).fit(X, y)
    assert_array_equal(np.concatenate(seen), y[60:])


def make_unseeded_case(kind):
    forest = kind.pick(ExtraTreesRegressor, ExtraTreesClassifier)(2, max_depth=4)
    model = kind([make_pipeline(StandardScaler(), forest), "forest"], forest__n_estimators=20, cv=2)
    return model, *kind.data(100)


def test_one_seed_gives_one_result_on_any_number_of_threads(kind):
    model, X, y = make_unseeded_case(kind)
    one, two, reseeded = (
        kind.predict(model.set_params(n_jobs=n_jobs, random_state=seed).fit(X, y), X)
        for n_jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    assert_array_equal(one, two)
    assert not np.allclose(one, reseeded)


def test_one_seed_gives_one_result_in_another_process(every_kind):
    cases = [make_unseeded_case(kind) for kind in every_kind]
    script = """import pickle, sys
cases = pickle.load(sys.stdin.buffer)
pickle.dump([model.fit(X, y) for model, X, y in cases], sys.stdout.buffer)"""
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    command, payload = [sys.executable, "-c", script], pickle.dumps(cases)
    output = subprocess.check_output(command, input=payload, env=environment)
    for kind, (model, X, y), other in zip(every_kind, cases, pickle.loads(output), strict=True):
        assert_array_equal(kind.predict(other, X), kind.predict(model.fit(X, y), X))


@pytest.fixture
def two_native_threads(monkeypatch):
    """Otherwise a limit in the environment would hide a missing one in the library."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with threadpool_limits(2):
        yield


def test_n_jobs_bounds_all_threads(kind, two_native_threads):
    busy, counts, lock = set(), [], threading.Lock()

    class ThreadCounter(Stub):
        def __init__(self, n_jobs=8):
            self.n_jobs = n_jobs

        def fit(self, X, y):
            with lock:
                busy.add(threading.get_ident())
                native = max(pool["num_threads"] for pool in threadpool_info())
                counts.append(len(busy) * native * self.n_jobs)
            time.sleep(0.002)
            busy.remove(threading.get_ident())
            return self

    before = threadpool_info()
    with parallel_config(backend="threading"):
        kind([ThreadCounter()], n_jobs=2, cv=2).fit(*kind.data(100))
    assert max(counts) <= 2
    assert threadpool_info() == before


def test_external_estimators_run_in_single_threaded_processes(rng, two_native_threads):
    class ProcessRecorder(LinearRegression):
        def fit(self, X, y):
            self.process_ = os.getpid()
            self.threads_ = max(pool["num_threads"] for pool in threadpool_info())
            return super().fit(X, y)

    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    model = SuperLearnerRegressor(
        [ProcessRecorder(), "tree"], metalearner="average", random_state=0
    )
    expected = model.fit(X, y).predict(X)
    assert_array_equal(model.set_params(n_jobs=2).fit(X, y).predict(X), expected)
    recorder = model.fitted_learners()[0]["processrecorder"]
    assert recorder.process_ != os.getpid() and recorder.threads_ == 1


def test_an_unpicklable_error_is_reported_from_another_process(rng):
    class UnpicklableError(Exception):
        def __init__(self, source, reason):
            super().__init__(f"{source}: {reason}")

    class Failing(LinearRegression):
        def fit(self, X, y):
            raise UnpicklableError("the solver", "no licence")

    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    with pytest.warns(LearnerFailedWarning, match="'failing'.*no licence"):
        SuperLearnerRegressor(["mean", Failing()], n_jobs=2).fit(X, y)


def test_the_scikit_learn_config_reaches_the_workers(rng):
    X = to_frame(rng.normal(size=(30, 3)))
    by_name = make_column_transformer(("passthrough", ["a"]))
    learner = make_pipeline(StandardScaler(), by_name, LinearRegression())
    with config_context(transform_output="pandas"):
        assert_allclose(
            SuperLearnerRegressor([learner], n_jobs=2).fit(X, X["a"]).predict(X), X["a"]
        )


def test_the_model_does_not_grow_with_the_rows(kind):
    params = {"max_depth": 2, "start_size": 10**6, "inherit": False}
    params = params if kind.family == "SRT" else {}
    small, large = (
        len(pickle.dumps(kind.in_subsets(4, ["linear"], cv=2, **params).fit(*kind.data(n_rows))))
        for n_rows in (1000, 100_000)
    )
    assert large < 1.3 * small
    assert large < (10_000 if kind.has_classes else 80_000)  # with the intervals' small trees


def test_unused_fits_are_not_kept(kind):
    X, y = kind.data()
    model = kind(["linear", "mean", "knn"], metalearner="best").fit(X, y)
    table = model.summary()
    assert sum(map(len, model.fitted_learners())) == (table["weight"] > 0).sum() < len(table)


def test_weights_of_many_magnitudes_leave_a_trees_leaves_within_the_targets(rng):
    model = SuperLearnerRegressor(["tree"], cv=2, keep_level_one=True, random_state=0)
    model.set_params(tree__cp=0.0, tree__min_split_size=2, tree__min_leaf_size=1)
    for _ in range(20):
        X, y, weight = rng.normal(size=(100, 2)), rng.random(100), 10 ** -rng.uniform(0, 30, 100)
        assert np.abs(model.fit(X, y, weight).predict(X) - 0.5).max() < 0.501
