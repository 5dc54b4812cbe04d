import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from subsemble.experiments.run.mixtures import AverageMixtureClassifier, AverageMixtureRegressor


@pytest.mark.parametrize("fraction", [0, 0.25])
def test_mixture_matches_the_published_formula(fraction):
    rng = np.random.default_rng(0)
    x = rng.normal(5, 2, 80)
    y = x**2 + rng.normal(size=80)
    subsets = np.random.RandomState(1).permutation(80).reshape(-1, 2).T
    full, resampled = (
        np.mean([np.polyfit(x[rows[:n]], y[rows[:n]], 1) for rows in subsets], axis=0)
        for n in (40, 10)
    )
    model = AverageMixtureRegressor(2, fraction, random_state=1).fit(x[:, None], y)
    expected = np.polyval((full - fraction * resampled) / (1 - fraction), x)
    assert model.predict(x[:, None]) == pytest.approx(expected)


@pytest.mark.parametrize("first_row", [0, 50])
def test_one_subset_is_logistic_regression(first_row):
    X, y = (values[first_row:] for values in load_iris(return_X_y=True))
    expected = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    model = AverageMixtureClassifier(1).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(expected.predict_proba(X), abs=1e-6)
    assert np.array_equal(model.predict(X), expected.predict(X))


def test_class_smaller_than_n_subsets_is_rejected():
    with pytest.raises(ValueError, match="n_subsets=3 needs as many rows, not 2"):
        AverageMixtureClassifier(3).fit(np.eye(9), [0] * 7 + [1] * 2)
