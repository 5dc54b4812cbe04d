"""Rounding noise is removed from a column, and genuine small differences are kept."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from subsemble import SuperLearnerRegressor
from subsemble.preprocessing.encoding import Encoder

N = 150


def sum_parts(rng, dtype, n_parts, size=1.0):
    fractions = (size * rng.dirichlet(np.ones(n_parts), N)).astype(dtype)
    return np.cumsum(fractions, axis=1)[:, -1].astype(float)


def make_residues(rng, dtype):
    a, b = rng.lognormal(3, 1, (2, N)).astype(dtype)
    return ((a + b) - a - b).astype(float)


def encode_column(column):
    table = column[:, None]
    return Encoder.fit(table, np.arange(len(table))).encode(table)[0][:, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_parts", [3, 40])
def test_summed_fractions_become_constant(rng, dtype, n_parts):
    for size in [1, 100, *rng.uniform(-50, 50, 60)]:
        assert len(np.unique(encode_column(sum_parts(rng, dtype, n_parts, size)))) == 1


def test_cancellation_residues_become_zero(rng):
    balances = np.where(np.arange(N) < 30, rng.uniform(1, 9, N), 0)
    assert_allclose(encode_column(balances + make_residues(rng, float)), balances, rtol=1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: 1e-18 * rng.normal(size=N),
        lambda rng: 1e-9 * rng.integers(-2, 3, N),
        lambda rng: 1.7e9 + rng.uniform(0, 100, N),
        lambda rng: 48.1 + 1e-5 * rng.random(N),
        lambda rng: 1e15 + rng.integers(3, size=N),
        lambda rng: np.append(2.0 ** rng.integers(-20, 3, N), 0),
    ],
)
def test_small_real_differences_are_kept(rng, make):
    column = make(rng)
    assert (encode_column(column) == column).all()


@pytest.mark.filterwarnings("ignore::subsemble.report.UnusualInputWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["linear", "ridge", "lasso", "gam"])
def test_predictions_are_insensitive_to_a_rounding_noise_column(rng, dtype, name):
    X = np.column_stack([rng.normal(size=N), sum_parts(rng, dtype, 8), make_residues(rng, dtype)])
    model = SuperLearnerRegressor([name], random_state=0).fit(X, 3 * X[:, 0] + rng.normal(size=N))
    actual = model.predict([[1, 1, 0], [1, 0.99, 0], [1, 1, 0.01]])
    assert_allclose(actual, actual[0], atol=1e-6)
    assert actual[0] == pytest.approx(3, abs=0.6)
