import numpy as np
import pandas as pd
import pytest

from subsemble import SRTRegressor, SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.evaluation import compute_column_importance


def compute_importance(
    X, y, learners, estimator_class=SuperLearnerRegressor, groups=None, **settings
):
    model = estimator_class(learners, cv=2, random_state=0, **settings).fit(X, y, groups=groups)
    return compute_column_importance(model, X, y, groups=groups)


@pytest.mark.parametrize("n_columns", [5, 150])
def test_importances_match_explained_variance(rng, n_columns):
    X = rng.normal(size=(1000, n_columns))
    importances = compute_importance(
        X, X[:, 1] + 2 * X[:, -1] + rng.normal(0, 0.3, 1000), ["ridge"]
    )
    assert importances.index[:2].tolist() == [f"x{n_columns - 1}", "x1"]
    np.testing.assert_allclose(importances[:2], [0.8, 0.2], atol=0.05)


@pytest.mark.parametrize("learner", ["tree", "knn"])
def test_overfitted_noise_columns_are_omitted(rng, learner):
    X = pd.DataFrame(rng.normal(size=(400, 6))).add_prefix("x")
    X["code"] = pd.Categorical(rng.integers(150, size=400))
    noise = rng.normal(size=400)
    assert compute_importance(X, noise, [learner]).empty
    assert compute_importance(X, 2 * X["x3"] + noise, [learner]).index.tolist() == ["x3"]


def test_group_identifier_column_is_omitted(rng):
    groups = np.arange(600) // 10
    X = pd.DataFrame({"badge": rng.normal(size=60)[groups], "dose": rng.normal(size=600)})
    y = rng.normal(size=60)[groups] + 2 * X["dose"]
    assert compute_importance(X, y, ["tree"], groups=groups).index.tolist() == ["dose"]


def test_a_date_is_shuffled_with_its_weekday(rng):
    X = pd.DataFrame({"x": rng.normal(size=400), "day": pd.date_range("2024-01-01", periods=400)})
    y = (X["day"].dt.day_of_week > 4) ^ (rng.random(400) < 0.05)
    assert compute_importance(X, y, ["tree"], SuperLearnerClassifier).index.tolist() == ["day"]


@pytest.mark.parametrize("loss", ["absolute_error", "poisson"])
def test_other_losses(rng, loss):
    X = rng.normal(size=(400, 3))
    assert (
        compute_importance(X, rng.poisson(np.exp(1 + X[:, 2])), ["linear"], loss=loss).index[0]
        == "x2"
    )


def test_a_column_that_only_the_subsets_use_is_listed(rng):
    X = rng.normal(size=(600, 3))
    y = np.where(X[:, 0] > 0, 2, -2) * (1 + X[:, 1]) + rng.normal(0, 0.3, 600)
    assert set(compute_importance(X, y, ["linear"], SRTRegressor).index) == {"x0", "x1"}
