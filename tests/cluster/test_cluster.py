"""Fits on real worker processes must equal the same fits in memory."""

import os
import pickle
import signal
import time

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import subsemble as ss
from subsemble.report import LearnerFailedWarning, UnusualInputWarning

LEARNERS = ["linear", "tree"]


def make_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(n_rows, 3)), columns=["a", "b", "c"])
    table["site"] = rng.choice(["north", "south", "west"], n_rows)
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n_rows), "D")
    signal = np.sin(6 * table["a"]) + table["b"] * (table["site"] == "west")
    table["y"] = signal + rng.normal(0, 0.2, n_rows)
    table["label"] = np.where(table["y"] > 0.5, "high", np.where(table["y"] < -0.5, "low", "mid"))
    table["weight"] = rng.integers(0, 3, n_rows)
    table["id"] = np.arange(n_rows) // 4
    table.loc[rng.random(n_rows) < 0.05, "c"] = np.nan
    return table


INPUTS = ["a", "b", "c", "site", "day"]
NEW = make_table(300, seed=1)[INPUTS]


def fit(estimator, table, **columns):
    target = table["label" if is_classifier(estimator) else "y"]
    extra = {name: table[column] for name, column in columns.items()}
    return clone(estimator).set_params(random_state=0).fit(table[INPUTS], target, **extra)


def predict_outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def assert_same_fit(estimator, table, frame, **columns):
    local, remote = fit(estimator, table, **columns), fit(estimator, frame, **columns)
    assert remote.n_subsets_ == local.n_subsets_
    assert_allclose(predict_outputs(remote, NEW), predict_outputs(local, NEW), atol=1e-6)
    assert_allclose(remote.summary()["risk"], local.summary()["risk"], rtol=1e-6)
    return remote


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (ss.SRTRegressor(start_size=600, max_depth=1).set_params(boosting__n_estimators=50), {}),
        (ss.SRTRegressor(LEARNERS, start_size=300, search="greedy"), {"sample_weight": "weight"}),
        (ss.SRTRegressor.paper(learners=LEARNERS, start_size=400), {}),
        (ss.SRTClassifier(LEARNERS, start_size=400), {}),
        (ss.SupervisedSubsembleRegressor(LEARNERS, partitioner="site"), {}),
        (ss.SupervisedSubsembleClassifier(LEARNERS), {"sample_weight": "weight"}),
        (ss.SuperLearnerRegressor(LEARNERS), {}),
        (ss.SuperLearnerRegressor(LEARNERS), {"time": "id"}),
        (ss.SubsembleRegressor(LEARNERS), {"subsets": "site", "time": "day"}),
        (
            ss.SubsembleRegressor([*LEARNERS, "forest"]),
            {"subsets": "site", "sample_weight": "weight"},
        ),
        (ss.SubsembleRegressor(LEARNERS, metalearner="ols"), {"subsets": "site"}),
        (ss.SubsembleRegressor(LEARNERS, metalearner=Ridge()), {"subsets": "site"}),
        (ss.SubsembleClassifier(LEARNERS), {"subsets": "site"}),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "-".join(value),
)
def test_cluster_fit_equals_local_fit(client, estimator, columns):
    table = make_table(1000)
    assert_same_fit(estimator, table, dd.from_pandas(table, 5), **columns)


def test_tree_grown_from_a_sample_equals_local_one(client, monkeypatch):
    monkeypatch.setattr("subsemble.training.data.MAX_SUBSAMPLE_ROWS", 12_000)
    table = make_table(14_000)
    model = assert_same_fit(
        ss.SRTRegressor(LEARNERS, start_size=2000, inherit=False, max_depth=0),
        table,
        dd.from_pandas(table, 7),
    )
    assert np.bincount(model.apply(table[INPUTS])).max() <= 2000


def test_columns_of_parquet_files_stay_aligned(client, tmp_path):
    table = make_table(1000)
    dd.from_pandas(table, 8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    model = assert_same_fit(ss.SRTRegressor(LEARNERS, start_size=400), table, frame)
    scored = frame.assign(prediction=model.predict(frame)).compute()
    assert_allclose(scored["prediction"], model.predict(scored))


def test_random_subsets_are_the_partitions_by_default(client):
    table = make_table(1000).assign(block=np.arange(1000) // 250)
    frame, estimator = dd.from_pandas(table, 4), ss.SubsembleRegressor(LEARNERS)
    expected = fit(estimator, table, subsets="block").predict(NEW)
    assert_allclose(fit(estimator, frame).predict(NEW), expected, atol=1e-6)
    sizes = fit(ss.SubsembleRegressor(["linear"], n_subsets=2), frame).summary()["rows"]
    assert sizes.sum() == 1000 and sizes.between(450, 550).all()


def test_skewed_data(client):
    table = make_table(2000).sort_values("y", ignore_index=True)
    table.loc[table.index % 10 > 0, "b"] = 0.5
    table.loc[1990:, "site"] = "island"
    frame = dd.from_pandas(table, 8)
    kept = ~table.index.isin(range(250, 750))  # empties two partitions
    frame = frame.map_partitions(lambda block: block[kept[block.index]])
    model = assert_same_fit(ss.SRTRegressor(LEARNERS, start_size=300), table[kept], frame)
    assert "island" in model.encoder_.columns[3].categories
    assert_allclose(model.predict(frame).compute(), model.predict(table[kept]))


def test_a_group_stays_in_one_fold(client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["x", "y"]).assign(id=range(300))
    frame = dd.from_pandas(pd.concat([table] * 3, ignore_index=True), 4)
    model = ss.SubsembleRegressor(["knn"]).set_params(knn__n_neighbors=1)
    model.fit(frame[["x"]], frame["y"], groups=frame["id"])
    assert model.summary()["risk"].min() > 1.5  # chance is 2; a leak gives far less


@pytest.mark.parametrize("estimator", [ss.SRTRegressor, ss.SRTClassifier])
def test_lazy_predictions_keep_order_and_index(client, monkeypatch, estimator):
    model = fit(estimator(LEARNERS, start_size=60), make_table(1500))
    monkeypatch.setattr("subsemble.cluster.prediction.TASK_BYTES", len(pickle.dumps(model)) / 3)
    new = NEW.set_axis(np.arange(300)[::-1] * 2)
    frame = dd.from_pandas(new, 4, sort=False)
    result = predict_outputs(model, frame).compute()
    assert_array_equal(result.index, new.index)
    assert_allclose(result, predict_outputs(model, new))
    if is_classifier(model):
        assert_array_equal(model.predict(frame).compute(), model.predict(new))
    with pytest.raises(ValueError, match="site"):
        model.predict(frame.drop(columns="site"))


def test_lazy_intervals_with_predictions_equal_local_ones(client):
    model = fit(ss.SRTRegressor(LEARNERS), make_table(300))
    result = model.predict_interval(dd.from_pandas(NEW, 3), 0.8, with_prediction=True)
    assert list(result.columns) == ["prediction", "lower", "upper"]
    assert_allclose(result.compute(), np.c_[model.predict(NEW), model.predict_interval(NEW, 0.8)])


def test_prediction_intervals_false_gives_no_lazy_intervals(client):
    table = make_table(300)
    frame = dd.from_pandas(table, 3)
    model = assert_same_fit(ss.SRTRegressor(LEARNERS, prediction_intervals=False), table, frame)
    assert_allclose(model.predict(frame).compute(), model.predict(table))
    with pytest.raises(ValueError, match="prediction_intervals=True"):
        model.predict_interval(frame)


def test_data_in_memory_can_use_the_cluster(client):
    table, estimator = make_table(500), ss.SubsembleRegressor(LEARNERS)

    def count_tasks(dask_scheduler):
        return dask_scheduler.n_tasks  # cumulative

    earlier_count = client.run_on_scheduler(count_tasks)
    with joblib.parallel_config(backend="dask"):
        remote = fit(estimator.set_params(n_jobs=-1), table)
    assert client.run_on_scheduler(count_tasks) > earlier_count
    assert_allclose(remote.predict(NEW), fit(estimator, table).predict(NEW))


def test_a_killed_worker_changes_nothing(client, tmp_path):
    marker, own_process = tmp_path / "killed", os.getpid()

    def kill_worker_once(X):
        if os.getpid() != own_process and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return X[["a", "b"]]

    learner = make_pipeline(FunctionTransformer(kill_worker_once), Ridge())
    estimator = ss.SRTRegressor([learner, "tree"], start_size=300, inherit=False)
    table = make_table(1000)
    model = assert_same_fit(estimator, table, dd.from_pandas(table, 5))
    assert marker.exists()
    assert_allclose(model.predict(dd.from_pandas(NEW, 2)).compute(), model.predict(NEW))


def test_a_learners_error_reaches_the_user(client):
    class Broken(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            raise ArithmeticError("the sums went wrong")

        def predict(self, X):
            raise NotImplementedError

    frame = dd.from_pandas(make_table(300), 3)
    with pytest.warns(LearnerFailedWarning, match="'broken'.*the sums went wrong"):
        fit(ss.SupervisedSubsembleRegressor(["linear", Broken()]), frame)
    with pytest.raises(ValueError, match=r"Every learner failed.*the sums went wrong"):
        fit(ss.SupervisedSubsembleRegressor([Broken()]), frame)


def test_invalid_input_is_rejected(client):
    table = make_table(100)
    frame = dd.from_pandas(table, 2)
    with pytest.raises(ValueError, match="y must be a Dask Series"):
        ss.SRTRegressor().fit(frame[INPUTS], table["y"])
    with pytest.raises(ValueError, match="y contains NaN"):
        ss.SRTRegressor().fit(frame[["a"]], frame["c"])
    with pytest.raises(ValueError, match="keep_level_one"):
        fit(ss.SRTRegressor(keep_level_one=True), frame)


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (ss.SRTRegressor(LEARNERS, start_size=300, loss="quantile", quantile=0.8), {}),
        (ss.SuperLearnerRegressor(LEARNERS, loss="absolute_error"), {"sample_weight": "weight"}),
        (ss.SupervisedSubsembleRegressor(LEARNERS, partitioner="site", loss="log_loss"), {}),
        (ss.SubsembleRegressor(LEARNERS, loss="poisson", metalearner="ols"), {"subsets": "site"}),
    ],
    ids=lambda value: getattr(value, "loss", ""),
)
def test_other_losses_and_their_intervals_equal_local_ones(client, estimator, columns):
    table = make_table(600).eval("y = 1 / (1 + exp(-y))")
    frame = dd.from_pandas(table, npartitions=3)
    remote, local = (
        assert_same_fit(estimator, table, frame, **columns),
        fit(estimator, table, **columns),
    )
    assert_allclose(remote.predict_interval(NEW), local.predict_interval(NEW), atol=1e-6)


def test_duplicates_in_other_partitions_are_held_out_together(client, regressor):
    table = make_table(300).assign(y=np.random.default_rng(1).normal(size=300))
    frame = dd.from_pandas(pd.concat([table, table[:200]], ignore_index=True), npartitions=4)
    estimator = regressor([ss.learners.Forest(n_estimators=10, min_split_size=2)])
    if regressor.family == "SRT":
        estimator.set_params(start_size=200)
    assert fit(estimator, frame).risk_ > 0.95 * table["y"].var()


def test_workers_resume_from_the_cache(client, tmp_path):
    frame = dd.from_pandas(make_table(600), npartitions=3)
    estimator = ss.SRTRegressor(LEARNERS, start_size=350, cv=2, memory=tmp_path)
    runs = []
    for _ in range(2):
        predictions = fit(estimator, frame).predict(NEW)
        written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("output.pkl")}
        runs.append((predictions.tolist(), written))
    assert written
    assert runs[0] == runs[1]


def test_another_unit_gets_one_warning_on_the_client(client):
    model = fit(ss.SuperLearnerRegressor(LEARNERS), make_table(300))
    with pytest.warns(UnusualInputWarning, match="'a' holds values") as caught:
        model.predict(dd.from_pandas(NEW.assign(a=100 * NEW["a"]), npartitions=3)).compute()
        deadline = time.monotonic() + 20
        while not caught.list and time.monotonic() < deadline:  # Warnings arrive asynchronously.
            time.sleep(0.05)
    assert [each.category for each in caught].count(UnusualInputWarning) == 1


def test_free_text_is_fitted_as_in_memory(client, rng):
    moods = rng.choice(["good", "poor"], 400)
    table = pd.DataFrame({"note": [f"The visit {i} was {m}, overall" for i, m in enumerate(moods)]})
    table["y"] = (moods == "good") + rng.normal(0, 0.1, 400)
    model = ss.SRTRegressor(["ridge"], start_size=250, random_state=0)
    frame = dd.from_pandas(table, 4)
    local, remote = (clone(model).fit(X[["note"]], X["y"]).predict(table) for X in (table, frame))
    assert_allclose(remote, local, atol=1e-6)
    assert_array_equal(remote > 0.5, moods == "good")
