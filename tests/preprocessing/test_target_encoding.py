import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from subsemble import SuperLearnerRegressor


@pytest.fixture(scope="module")
def shops():
    """A table with 300 categories, and the MSE of one-hot ridge regression on its second half."""
    rng = np.random.default_rng(0)
    categories, x = rng.integers(300, size=3600), rng.normal(size=3600)
    y = rng.normal(size=300)[categories] + x + rng.normal(0, 0.7, 3600)
    one_hot = np.column_stack([np.eye(300)[categories], x])
    errors = RidgeCV().fit(one_hot[:1800], y[:1800]).predict(one_hot[1800:]) - y[1800:]
    return pd.DataFrame({"shop": pd.Categorical(categories), "x": x}), y, np.mean(errors**2)


@pytest.mark.parametrize("name", ["ridge", "gp", "boosting", "mlp"])
def test_each_default_learner_uses_every_category(shops, name):
    X, y, reference = shops
    model = SuperLearnerRegressor([name], random_state=0).fit(X[:1800], y[:1800])
    error = np.mean((model.predict(X[1800:]) - y[1800:]) ** 2)
    assert error < 1.15 * reference
    assert model.summary()["risk"][0] > 0.9 * error  # No held-out target has leaked.
