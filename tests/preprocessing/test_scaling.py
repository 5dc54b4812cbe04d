import numpy as np
from numpy.testing import assert_allclose

from subsemble.data.sample import Features, Sample
from subsemble.losses import SquaredError
from subsemble.preprocessing.encoding import Encoder
from subsemble.preprocessing.scaling import Scaler


def test_ranks_are_interpolated_between_quantiles_with_ties(rng):
    X = np.column_stack([rng.lognormal(size=300), rng.integers(4, size=300)])
    encoder = Encoder.fit(X, np.arange(300))
    scaler = Scaler.fit(
        Sample(Features(encoder, X), X[:, 0], SquaredError(), np.arange(300)), augment=True
    )
    new = Features(encoder, np.vstack([X, rng.normal(0, 9, (100, 2))]))
    expected = list(map(np.interp, new.dense.T, scaler.knots, scaler.ranks, strict=False))
    assert_allclose(scaler.transform(new)[:, 2:].T, expected, atol=1e-5)
