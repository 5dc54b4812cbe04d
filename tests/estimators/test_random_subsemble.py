import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold

from subsemble import SubsembleClassifier, SubsembleRegressor, SuperLearnerRegressor


@pytest.fixture
def data(rng):
    X = rng.normal(size=(120, 3))
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=120), rng.uniform(0.2, 3, 120)


def test_the_fit_equals_a_naive_implementation_of_the_paper(data, rng):
    X, y, weight = data
    sites, folds = rng.choice(["north", "east", "west"], 120), list(KFold(4).split(X))

    def predict_all(train, new):
        subsets = [train[sites[train] == site] for site in ("east", "north", "west")]
        fits = [
            learner.fit(X[rows], y[rows], weight[rows]).predict(new)
            for rows in subsets
            for learner in (LinearRegression(), Ridge(40))
        ]
        return np.column_stack(fits)

    level_one = np.vstack([predict_all(train, X[test]) for train, test in folds])
    metalearner = LinearRegression().fit(level_one, y, weight)
    model = SubsembleRegressor(["linear", Ridge(40)], metalearner="ols", cv=folds)
    model.set_params(keep_level_one=True).fit(X, y, weight, subsets=sites)
    assert_allclose(model.level_one(), level_one)
    assert_allclose(model.predict(X), metalearner.predict(predict_all(np.arange(120), X)))
    assert list(model.level_one())[:3] == ["linear@east", "ridge@east", "linear@north"]
    assert model.summary().groupby("subset")["rows"].first()["west"] == (sites == "west").sum()


def test_one_subset_is_the_super_learner(data):
    params = {"learners": ["linear", "tree"], "cv": KFold(5)}
    actual, reference = SubsembleRegressor(n_subsets=1, **params), SuperLearnerRegressor(**params)
    assert_allclose(actual.fit(*data).predict(data[0]), reference.fit(*data).predict(data[0]))


def test_random_subsets_are_disjoint_equal_and_follow_the_seed():
    y = 2.0 ** np.arange(20)  # a subset's sum is a bit mask of its rows

    def get_masks(seed):
        model = SubsembleRegressor(["mean"], n_subsets=4, keep_level_one=True, random_state=seed)
        means = model.fit(y[:, None], y).predict_learners([[0]]).iloc[0]
        return [round(5 * mean) for mean in means]

    assert [mask.bit_count() for mask in get_masks(0)] == [5] * 4
    assert sum(get_masks(0)) == 2**20 - 1
    assert get_masks(0) == get_masks(0) != get_masks(1)


def test_subsets_and_folds_are_stratified(rng):
    X, y = rng.normal(size=(200, 2)), rng.permutation(np.repeat([0, 1, 2], [140, 40, 20]))
    model = SubsembleClassifier([DummyClassifier()], n_subsets=4, keep_level_one=True).fit(X, y)
    assert_allclose(model.level_one(), np.tile([0.7, 0.2, 0.1], (200, 4)))


def test_a_rare_class_is_not_held_out_of_all_subsets_at_once(rng):
    X, y = rng.normal(size=(200, 2)), np.repeat([0, 1, 2], [3, 100, 97])
    model = SubsembleClassifier(["mean"], n_subsets=3, keep_level_one=True, random_state=0)
    probabilities = model.fit(X, y).level_one().xs(0, axis=1, level=1)
    assert (probabilities[y == 0].sum(axis=1) > 0).all()


def test_one_learner_per_subset_is_assigned_round_robin(data):
    model = SubsembleRegressor(["mean", "linear"], n_subsets=5, learners_per_subset="one")
    table = model.fit(*data).summary()
    assert table["learner"].tolist() == ["mean", "linear", "mean", "linear", "mean"]
    assert table["subset"].tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="Raise n_subsets"):
        model.set_params(n_subsets=1).fit(*data)


def test_a_subset_that_lies_within_one_fold_is_named(data):
    subsets = np.where(np.arange(120) < 10, "early", "late")
    with pytest.raises(ValueError, match="subset 'early' leaves a fold without training rows"):
        SubsembleRegressor(["linear"], cv=KFold(4)).fit(*data, subsets=subsets)


def test_out_of_bag_predictions_never_use_a_rows_own_target(data):
    X, y, _ = data
    model = SubsembleRegressor(["forest"], keep_level_one=True, random_state=0)
    model.set_params(forest__n_estimators=30, forest__max_features=1.0, forest__min_split_size=2)
    changed = np.where(np.arange(120) == 7, 1e3, y)
    before, after = (model.fit(X[:, :1], each).level_one() for each in (y, changed))
    assert_allclose(before.iloc[7], after.iloc[7])
    assert not np.allclose(before, after)


def test_duplicates_in_different_user_subsets_have_one_fold(rng):
    rows = np.tile(np.arange(200), 2)
    X, y = rng.normal(size=(200, 3))[rows], rng.normal(size=200)[rows]
    model = SubsembleRegressor(["knn"], random_state=0).set_params(knn__n_neighbors=1)
    risks = model.fit(X, y, subsets=np.arange(400) // 200).summary()["risk"]
    assert risks.min() > 1.6  # Chance is 2.
