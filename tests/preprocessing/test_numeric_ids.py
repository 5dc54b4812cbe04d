import numpy as np
import pytest
from numpy.testing import assert_allclose

from subsemble import SuperLearnerRegressor
from subsemble.data.sample import Features, Sample
from subsemble.losses import SquaredError
from subsemble.preprocessing.encoding import Encoder
from subsemble.preprocessing.numeric_ids import find_numeric_ids


def detect_ids(X, y):
    rows = np.arange(len(X))
    features = Features.from_table(Encoder.fit(X, rows), X)
    return find_numeric_ids(Sample(features, y, SquaredError(), rows), rows)


@pytest.mark.parametrize("seed", range(5))
def test_numeric_id_is_distinguished_from_a_rounded_measurement(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(300, size=(4000, 3))
    smooth = np.exp(X[:, 0] / 100) * rng.lognormal(0, 0.05, 4000) + 5 * (X[:, 2] > 100)
    assert detect_ids(X.astype(float), smooth) == []
    assert detect_ids(X.astype(float), smooth + 8 * rng.normal(size=300)[X[:, 1]]) == [1]


def test_boosting_learns_id_effects_at_any_scale(rng):
    shop, x = rng.integers(600, size=8000), rng.normal(size=8000)
    truth = rng.normal(size=600)[shop] + x
    X, y = np.column_stack([shop, x]), truth + rng.normal(0, 0.5, 8000)
    baseline, rescaled = (
        SuperLearnerRegressor(["boosting"], random_state=0)
        .fit(X[:6000], y[:6000])
        .predict(X[6000:])
        for X in (X, X * 0.1 + 1000)
    )
    # Each shop's mean has a variance of 0.025. Without target encoding, the MSE is over 0.3.
    assert np.mean((baseline - truth[6000:]) ** 2) < 0.1
    assert_allclose(rescaled, baseline, atol=1e-3)


def test_fractional_ids_are_recognised_in_float32(rng):
    ids = rng.integers(150, size=1500)
    X = np.column_stack([rng.normal(size=1500), 50 + ids / 100])
    y = rng.normal(size=150)[ids] + X[:, 0] + rng.normal(0, 0.1, 1500)
    model = SuperLearnerRegressor(["boosting"], random_state=0)
    model.set_params(merge_copies=False).fit(X[:1000], y[:1000])  # The IDs look like groups.
    assert_allclose(model.predict(X[1000:].astype(np.float32)), model.predict(X[1000:]), atol=0.1)
    assert np.mean((model.predict(X[1000:]) - y[1000:]) ** 2) < 0.1
