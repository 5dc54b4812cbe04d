import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from subsemble.learners.boosting.lightgbm_text import compute_mean_outputs, parse_trees


def make_table(rng, missing_columns):
    X = rng.normal(size=(1500, 5))
    X[:, 3], X[:, 4] = rng.integers(4, size=1500), rng.integers(63, size=1500)
    X[:, missing_columns] = np.where(
        rng.random((1500, len(missing_columns))) < 0.2, np.nan, X[:, missing_columns]
    )
    return X


@pytest.mark.parametrize("n_scores", [1, 3])
@pytest.mark.parametrize("min_gain", [0, 30, 1e9], ids=["full", "uneven", "no splits"])
def test_parsed_trees_match_lightgbm_predictions(rng, n_scores, min_gain):
    X, new = (
        make_table(rng, missing_columns=[0, 3]),
        make_table(rng, missing_columns=[0, 1, 2, 3, 4]),
    )
    y = np.nan_to_num(np.sin(2 * X), nan=1.5).sum(axis=1) + rng.normal(0, 0.3, len(X))
    parameters = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "cat_smooth": 1}
    parameters["min_gain_to_split"] = min_gain
    if n_scores > 1:
        parameters |= {"objective": "multiclass", "num_class": n_scores}
        y = np.digitize(y, [0, 1])
    booster = lightgbm.train(parameters, lightgbm.Dataset(X, y, categorical_feature=[3, 4]), 15)
    trees = parse_trees(booster.model_to_string(), n_scores)
    expected = booster.predict(new, raw_score=True).reshape(len(new), -1)
    assert_allclose(
        np.hstack([block.sum_predictions(new, masked=True) for block in trees]), expected
    )


@pytest.mark.parametrize(("objective", "link"), [("l2", "identity"), ("poisson", "log")])
@pytest.mark.parametrize("min_gain", [0, 100, 1e9], ids=["full", "runs out", "no splits"])
def test_mean_outputs_match_lightgbm_predictions(rng, objective, link, min_gain):
    X, weight = make_table(rng, missing_columns=[]), rng.uniform(1, 3, 1500)
    y = np.exp(X[:, 0] + rng.normal(size=1500))
    y = y / np.average(y, weights=weight) - (link == "identity")
    parameters = {"objective": objective, "verbose": -1, "num_threads": 1, "lambda_l2": 30}
    parameters |= {"min_gain_to_split": min_gain, "learning_rate": 0.3}
    booster = lightgbm.train(parameters, lightgbm.Dataset(X, y, weight=weight), 40)
    actual = compute_mean_outputs(booster.model_to_string(), link)
    expected = [
        np.average(booster.predict(X, num_iteration=n + 1), weights=weight)
        for n in range(booster.num_trees())
    ]
    assert_allclose(actual[:-1], expected[:-1], atol=1e-5)
    assert actual[-1] == pytest.approx(expected[-1], abs=0.01)


@pytest.mark.parametrize(("objective", "link"), [("l2", "identity"), ("poisson", "log")])
def test_mean_outputs_continue_after_a_first_tree_without_a_split(rng, objective, link):
    X = rng.normal(size=(500, 2))
    y = np.exp(X[:, 0])
    y = y / y.mean() - (link == "identity")
    parameters = {"objective": objective, "verbose": -1, "num_threads": 1, "lambda_l2": 30}
    booster = lightgbm.Booster(parameters | {"min_gain_to_split": 1e9}, lightgbm.Dataset(X, y))
    for _ in range(6):
        booster.update()
        booster.reset_parameter({"min_gain_to_split": 0})
    assert booster.dump_model()["tree_info"][0]["num_leaves"] == 1
    actual = compute_mean_outputs(booster.model_to_string(), link)
    expected = [booster.predict(X, num_iteration=n).mean() for n in range(1, 6)]
    assert_allclose(actual[:-1], expected, atol=1e-5)
