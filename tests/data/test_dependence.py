"""Dependent rows share a fold. Rows that new data will repeat too stay independent."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor, evaluate
from subsemble.data.dependence import Dependence

N = 200
TABLES = {
    "measurements": lambda rng: rng.normal(size=(N, 4)),
    "integers": lambda rng: rng.integers([18, 1000, 0], [90, 9000, 2], (N, 3)),
    "answers": lambda rng: rng.integers(5, size=(N, 12)),
    "booleans": lambda rng: rng.random((N, 60)) < 0.3,
    "panel": lambda rng: np.column_stack(np.divmod(np.arange(N), 50)),
}
REPEATS = {
    "twice": lambda rng: np.tile(np.arange(N), 2),
    "some": lambda rng: np.r_[:N, : N // 4],
    "eight times": lambda rng: np.tile(np.arange(N), 8),
    "one-to-many join": lambda rng: np.repeat(np.arange(N), rng.integers(1, 14, N)),
}


def detect_groups(X, y, categories=()):
    """Each row's group, numbered in order of appearance, or None."""
    X, y = X.astype(float), y.astype(float)
    dependence = Dependence.detect(X, y, np.isin(np.arange(X.shape[1]), categories))
    return dependence and pd.factorize(dependence.compute_keys(X, y, np.arange(len(y))))[0]


@pytest.mark.parametrize("has_row_number", [False, True])
@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize(
    ("table", "repeats"),
    # A full grid that repeats often, and always with one target, is a replicated design.
    [(t, r) for t in TABLES for r in REPEATS if t != "panel" or r in ("twice", "some")],
)
def test_duplicates_are_detected(rng, table, repeats, has_classes, has_row_number):
    X, rows = TABLES[table](rng).astype(float), REPEATS[repeats](rng)
    y = rng.normal(size=N)
    if has_classes and (table, repeats) != ("panel", "some"):  # where ties may be random
        y = np.sign(y)
    X = np.c_[X[rows], rng.permutation(len(rows))] if has_row_number else X[rows]
    assert_array_equal(detect_groups(X, y[rows]), rows)


@pytest.mark.parametrize("n_rows", [800, 6000])
@pytest.mark.parametrize("coding", ["codes", "doses", "one-hot"])
@pytest.mark.parametrize("target", ["lookup table", "rule", "noisy rule", "counts"])
def test_many_rows_in_few_cells_are_not_duplicates(rng, n_rows, coding, target):
    X = rng.integers(7, size=(n_rows, 3))
    effects = rng.normal(size=(7, 7, 7))[tuple(X.T)]
    y = {
        "lookup table": effects,
        "rule": effects > 0,
        "noisy rule": effects > rng.normal(size=n_rows),
        "counts": rng.poisson(np.exp(effects)),
    }[target]
    X = {"codes": X, "doses": X / 4, "one-hot": np.eye(7)[X].reshape(n_rows, -1)}[coding]
    assert detect_groups(X, y) is None


def test_a_replicated_design_has_no_duplicates_unless_the_table_is_repeated(rng):
    X = np.repeat(np.indices((3, 3, 3)).reshape(3, -1).T / 2, 10, axis=0)
    assert detect_groups(X, X @ [1, 3, 9]) is None
    y = rng.normal(size=len(X))
    assert_array_equal(detect_groups(np.tile(X, (2, 1)), np.tile(y, 2)), np.tile(np.arange(270), 2))


@pytest.mark.parametrize("argument", [None, "sample_weight", "groups"])
def test_a_duplicated_table_gives_the_same_fit(kind, rng, argument):
    X, y = kind.data(N)
    extra = {"sample_weight": rng.uniform(1, 3, N), "groups": np.arange(N) // 4}
    predictions = []
    for rows in (np.arange(N), np.tile(np.arange(N), 2)):
        arguments = {argument: extra[argument][rows]} if argument else {}
        predictions.append(kind.predict(kind().fit(X[rows], y[rows], **arguments), X))
    assert_allclose(*predictions, atol=1e-6)


def test_a_duplicate_has_the_fold_of_its_original(kind, rng):
    X, y = kind.data(N)
    rows = np.r_[:N, :70]
    model = kind(keep_level_one=True).fit(X[rows], y[rows], sample_weight=rng.uniform(1, 2, 270))
    folds = model.folds().to_numpy()
    assert_array_equal(folds[N:], folds[:70])


def test_duplicates_make_no_default_learner_overconfident(rng):
    X, y = rng.normal(size=(150, 4)), rng.random(150) < 0.5
    rows = rng.integers(150, size=500)
    model = SuperLearnerClassifier(random_state=0).fit(X[rows], y[rows])
    assert model.summary()["risk"].min() > 0.9 * np.log(2)
    assert model.predict_proba(rng.normal(size=(500, 4)))[:, 1].std() < 0.15


@pytest.mark.parametrize("repeats", REPEATS)
def test_evaluate_holds_out_all_duplicates_of_a_row(rng, repeats):
    X, y, rows = TABLES["integers"](rng), rng.normal(size=N), REPEATS[repeats](rng)
    model = SuperLearnerRegressor([KNeighborsRegressor(1)], cv=2)
    risks = evaluate(model, X[rows], y[rows], cv=3, random_state=0)["risk"]
    assert risks.min() > 1.4 * y.var()  # One neighbour doubles the variance of noise.


def test_groups_with_a_common_duplicate_have_one_fold(kind):
    X, y = kind.data(N)
    rows, groups = np.r_[:N, :60], np.arange(260) // 4
    folds = kind(keep_level_one=True).fit(X[rows], y[rows], groups=groups).folds()["fold"]
    assert_array_equal(folds[N:], folds[:60])
    assert (folds.groupby(groups).nunique() == 1).all()


def test_duplicates_that_connect_all_groups_do_not_merge_them(rng):
    X, y = rng.normal(size=(N, 2)), rng.normal(size=N)
    rows, groups = np.tile(np.arange(N), 2), rng.integers(20, size=2 * N)
    model = SuperLearnerRegressor(["mean"], keep_level_one=True).fit(X[rows], y[rows], None, groups)
    folds = model.folds()["fold"]
    assert folds.nunique() == 5
    assert (folds.groupby(groups).nunique() == 1).all()


def test_duplicates_in_float32_are_detected(rng):
    X, y = rng.normal(size=(N, 3)), rng.random(N) < 0.5
    groups = detect_groups(np.vstack([X, X.astype(np.float32)]), np.tile(y, 2))
    assert_array_equal(groups, np.tile(np.arange(N), 2))


@pytest.mark.parametrize("question_count", [3, 4, 6])
def test_an_oversampled_class_of_a_survey_is_grouped(rng, question_count):
    X, y = rng.integers(5, size=(500, question_count)), rng.random(500) < 0.1
    rows = np.r_[:500, rng.choice(np.flatnonzero(y), 400)]
    groups = detect_groups(X[rows], y[rows])
    assert_array_equal(groups[500:], groups[rows[500:]])


@pytest.mark.parametrize("cv", [KFold(4), KFold(4, shuffle=True), ShuffleSplit(3, test_size=0.3)])
def test_a_splitter_does_not_separate_duplicates(rng, cv):
    X, y, rows = rng.normal(size=(N, 3)), rng.normal(size=N), np.tile(np.arange(N), 2)
    model = SuperLearnerRegressor([KNeighborsRegressor(1)], cv=cv)
    assert model.fit(X[rows], y[rows]).risk_ > 1.3


def simulate_visits(rng, baseline, has_classes):
    """Five visits of each patient in random order: baseline columns, then two that vary."""
    patients = rng.permutation(np.repeat(np.arange(len(baseline)), 5))
    X = np.c_[
        baseline[patients], rng.normal(size=len(patients)), rng.integers(4, size=len(patients))
    ]
    effects = rng.normal(size=len(baseline))[patients]
    return X, effects > 0 if has_classes else effects + rng.normal(0, 0.4, len(X)), patients


@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize(
    "make_baseline",
    [
        lambda rng: rng.uniform(20, 80, (150, 1)),
        lambda rng: rng.normal(size=(150, 4)).round(3),
        lambda rng: rng.integers([20, 150, 50], [80, 200, 110], (150, 3)),
    ],
    ids=["exact age", "measurements", "age, height and weight"],
)
def test_the_visits_of_a_patient_are_grouped_without_an_id(rng, make_baseline, has_classes):
    X, y, patients = simulate_visits(rng, make_baseline(rng), has_classes)
    groups = pd.Series(detect_groups(X, y))
    assert (groups.groupby(patients).nunique() == 1).all()
    assert groups.nunique() > 130


@pytest.mark.parametrize("seed", range(10))
def test_independent_rounded_measurements_are_not_grouped(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(100, 2000), 6)).round(seed % 3)
    y = np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, len(X))
    assert detect_groups(X, y > 0 if seed % 2 else y) is None


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("columns", [["shop"], ["shop", "region"], ["shop", "area", "x"]], ids=str)
def test_a_target_that_follows_a_category_is_learned(rng, columns, noise):
    shops = rng.integers(150, size=2000)
    table = {"shop": pd.Categorical(shops), "region": pd.Categorical(shops % 7)}
    X = pd.DataFrame(table | {"area": rng.random(150)[shops], "x": rng.normal(size=2000)})[columns]
    y = rng.normal(size=150)[shops] + rng.normal(0, noise, 2000)
    model = SuperLearnerRegressor(["ridge"], random_state=0).fit(X[:1500], y[:1500])
    assert np.mean((model.predict(X[1500:]) - y[1500:]) ** 2) < 0.15
    assert model.risk_ < 0.15
