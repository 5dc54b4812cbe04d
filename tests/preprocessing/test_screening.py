import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.losses import SquaredError
from subsemble.preprocessing.encoding import Encoder
from subsemble.preprocessing.screening import screen_features


def screen_table(X, y):
    rows = np.arange(len(X))
    features = Features.from_table(Encoder.fit(X, rows), X)
    return screen_features(X, Sample(features, y, SquaredError(), rows))


def test_correlates_of_strong_columns_are_dropped(rng):
    X = rng.normal(size=(800, 1000)) + rng.normal(size=(800, 1))
    kept = screen_table(X, X[:, :6] @ [3, 2, 2, 1, 1, -0.4] + rng.normal(size=800))
    assert set(range(6)) <= set(kept)
    assert len(kept) < 100


def test_many_weakly_informative_columns_are_kept(rng):
    X = rng.normal(size=(4000, 500))
    kept = screen_table(X, X[:, :200].sum(axis=1) + rng.normal(size=4000))
    assert np.isin(range(200), kept).mean() > 0.95
