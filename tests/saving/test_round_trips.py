"""Any fitted model can be saved, and a default one holds no training row."""

import pickle
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import subsemble
from subsemble.learners import BUILT_IN
from subsemble.losses import LOSSES

SMALL_PARAMETERS = {
    "forest": {"n_estimators": 3},
    "boosting": {"n_estimators": 5},
    "mlp": {"width": 4},
}


def make_table(rng, n_rows=240):
    columns = {
        "x": rng.normal(size=n_rows),
        "incomplete": np.where(rng.random(n_rows) < 0.2, np.nan, rng.random(n_rows)),
        "shop": pd.Categorical(rng.integers(90, size=n_rows)),
        "at": pd.Timestamp("2022") + pd.to_timedelta(rng.integers(20_000, size=n_rows), "h"),
        "total": rng.dirichlet([1, 1, 1], n_rows).sum(axis=1),
    }
    return pd.DataFrame(columns)


def save_and_load(model, directory, trusted=()):
    subsemble.save(model, directory / "model")
    return subsemble.load(directory / "model", trusted=trusted)


@pytest.mark.parametrize("seed", range(24))
def test_random_parameters_round_trip(every_kind, seed, tmp_path):
    rng, kind = np.random.default_rng(seed), every_kind[seed % 8]
    names = rng.choice(sorted(BUILT_IN), 2, replace=False).tolist()
    metalearner = str(rng.choice(["auto", "ols", "best", kind.pick("nonnegative", "auc")]))
    model = kind([BUILT_IN[name](**SMALL_PARAMETERS.get(name, {})) for name in names], cv=2)
    model.set_params(metalearner=metalearner, keep_level_one=seed >= 8)
    if not kind.has_classes:
        model.set_params(loss=str(rng.choice(list(LOSSES))))
    if kind.family == "SRT":
        model.set_params(start_size=130, max_depth=1, inherit=seed < 16)
    X, new = make_table(rng), make_table(rng, 40)
    y = kind.target(np.abs(np.tanh(X["x"].to_numpy() + rng.normal(0, 0.2, len(X)))))
    loaded = save_and_load(model.fit(X, y, sample_weight=rng.integers(9, size=len(X))), tmp_path)

    assert repr(loaded) == repr(model)
    assert loaded.summary().equals(model.summary())
    assert_array_equal(kind.predict(loaded, new), kind.predict(model, new))
    if not kind.has_classes:
        assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    if model.keep_level_one:
        assert loaded.level_one().equals(model.level_one())
        assert loaded.folds().equals(model.folds())
        others = (fitted.with_metalearner("average") for fitted in (loaded, model))
        assert_array_equal(*(kind.predict(other, new) for other in others))


def test_a_model_inside_a_pipeline_inside_a_grid_search(rng, tmp_path):
    X = rng.normal(size=(80, 2))
    pipeline = make_pipeline(StandardScaler(), subsemble.SRTRegressor(["ridge", "tree"]))
    search = GridSearchCV(pipeline, {"srtregressor__max_depth": [0, 1]}, cv=2).fit(X, X[:, 0] ** 2)
    for model, trusted in [(search, [type(search.scorer_)]), (search.best_estimator_, [])]:
        assert_array_equal(save_and_load(model, tmp_path, trusted).predict(X), model.predict(X))


def count_rows_in_file(model, X, path):
    """Count the training rows in any one stored array, up to increasing column transforms."""
    subsemble.save(model, path)
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [np.load(BytesIO(archive.read(name))) for name in names]

    def rank_rows(table):
        return set(map(tuple, table[:, : X.shape[1]].argsort(axis=0).argsort(axis=0)))

    tables = [array for array in arrays if array.ndim == 2 and len(array) == len(X)]
    return max((len(rank_rows(table) & rank_rows(X)) for table in tables), default=0)


def test_only_the_exact_process_holds_training_rows(rng, tmp_path):
    X = rng.normal(size=(150, 5))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + rng.normal(0, 0.05, 150)
    model = subsemble.SRTRegressor(cv=2, random_state=0).fit(X, y)
    assert "gp" in model.fitted_learners()[0]
    assert count_rows_in_file(model, X, tmp_path / "model") == 0
    pickled = pickle.dumps(model)
    assert not any(row.tobytes() in pickled for row in X)
    assert model.learners_keeping_rows() == []

    model.set_params(gp__exact=True, max_depth=0).fit(X, y)
    assert count_rows_in_file(model, X, tmp_path / "model") > 140
    assert model.learners_keeping_rows() == ["gp"]


def read_members(model, path):
    subsemble.save(model, path)
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(("answer_count", "question_count"), [(2, 20), (2, 40), (4, 10)])
def test_rounding_the_stored_points_recovers_few_rows(rng, answer_count, question_count):
    X = rng.integers(answer_count, size=(300, question_count))
    y = X.sum(axis=1) + X[:, 0] * X[:, 1] + rng.normal(size=300)
    model = subsemble.SuperLearnerRegressor(["gp"], cv=2, random_state=0).fit(X, y)
    process = model.fitted_learners()[0]["gp"]
    grid = np.repeat(np.arange(answer_count)[:, None], question_count, axis=1)
    scaled_answers = process.scaler.transform(model._encode_features(grid))[:, :question_count]
    rounded = np.abs(process.points[:, None, :question_count] - scaled_answers).argmin(axis=1)
    assert len(set(map(tuple, rounded)) & set(map(tuple, X))) <= 15


@pytest.mark.parametrize("repeat_count", [1, 4])
def test_no_name_is_stored_even_if_its_row_is_duplicated(rng, tmp_path, repeat_count):
    people = np.r_[:100, :20]
    X = pd.DataFrame({"name": [f"Person-{i}" for i in people], "age": rng.normal(40, 9, 120)})
    X["team"], rows = rng.choice(["Sales", "Legal"], 120), np.tile(np.arange(120), repeat_count)
    model = subsemble.SuperLearnerRegressor(["ridge"]).fit(X.iloc[rows], rng.normal(size=120)[rows])
    content = b"".join(read_members(model, tmp_path / "model").values())
    assert b"Sales" in content and b"Person-" not in content
