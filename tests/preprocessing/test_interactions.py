import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from subsemble import SuperLearnerRegressor
from subsemble.data.sample import Features, Sample
from subsemble.learners.boosting.learner import Boosting
from subsemble.losses import SquaredError
from subsemble.preprocessing.encoding import Encoder
from subsemble.preprocessing.interactions import fit_interactions
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.preprocessing.step_functions import StepFunctions


def compute_interactions(X, y, new):
    rows = np.arange(len(X))
    encoder = Encoder.fit(X, rows)
    rounds = fit_interactions(
        Sample(Features.from_table(encoder, X), y, SquaredError(), rows), rows
    )
    features = Features.from_table(encoder, new)
    for interactions in rounds:
        features = interactions.transform(features)
    return features.values[:, X.shape[1] :]


@pytest.mark.parametrize(
    "formula",
    [
        lambda X: X[:, 0] / X[:, 1],
        lambda X: X[:, 2] * X[:, 3],
        lambda X: X[:, 0] - 3 * X[:, 4],
        lambda X: X[:, 0] + X[:, 1] + X[:, 2],
    ],
)
def test_thresholded_interaction_is_recovered(rng, formula):
    X, new = rng.exponential(size=(2, 2000, 8))
    y = (formula(X) > np.median(formula(X))) + rng.normal(0, 0.1, 2000)
    agreement = [
        abs(spearmanr(column, formula(new))[0]) for column in compute_interactions(X, y, new).T
    ]
    assert max(agreement) > 0.97


def test_a_total_that_often_equals_its_part_gives_their_difference(rng):
    part, extra = rng.lognormal(size=1000), (rng.random(1000) < 0.2) * rng.exponential(0.05, 1000)
    X = np.column_stack([part, 100 * (part + extra) + 7])
    added = compute_interactions(X, (extra > 0) + rng.normal(0, 0.1, 1000), X)
    assert np.ptp(added[extra == 0, 0]) < 0.05 * np.ptp(added[extra > 0, 0])


@pytest.mark.parametrize("seed", range(5))
def test_interactions_are_finite_and_scale_invariant(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.lognormal(size=(400, 3)), rng.integers(12, size=(400, 2))])
    X = np.column_stack([X, X[:, 0], np.ones(400)])
    y = X[:, 0] * X[:, 3] + rng.normal(size=400)
    X[rng.random(X.shape) < 0.1] = np.nan
    new = np.vstack([X, np.full(7, 1e9), np.full(7, -1e9), np.zeros(7)])
    scales, offsets = 10.0 ** rng.integers(-2, 6, 7), rng.normal(0, 100, 7)
    baseline = compute_interactions(X, y, new)
    assert baseline.size and np.isfinite(baseline).all()
    rescaled = compute_interactions(X * scales + offsets, 5 * y - 1, new * scales + offsets)
    assert_allclose(rescaled, baseline, atol=1e-4)


def test_ratio_features_improve_boosting(rng):
    class NoInteractions(Boosting):
        preprocessor = Preprocessor(target_encoding="all")

    X = rng.exponential(size=(4000, 5))
    truth = np.sin(3 * np.arctan(X[:, 0] / X[:, 1]))
    y = truth + rng.normal(0, 0.1, 4000)
    actual, baseline = (
        SuperLearnerRegressor([learner], random_state=0).fit(X[:600], y[:600]).predict(X[600:])
        for learner in (Boosting(), NoInteractions())
    )
    assert np.mean((actual - truth[600:]) ** 2) < 0.7 * np.mean((baseline - truth[600:]) ** 2)


def test_z_scores_of_noise_columns_are_standard_normal(rng):
    candidates = (StepFunctions(rng.normal(size=(1, 300)), np.ones(300)) for _ in range(400))
    z_scores = [
        candidate.select_greedily(rng.normal(size=(300, 1)), 1, -np.inf).z_scores
        for candidate in candidates
    ]
    assert abs(np.mean(z_scores)) < 0.15
    assert abs(np.std(z_scores) - 1) < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_interactions_of_integers_are_scale_invariant(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(10, size=(600, 5)).astype(float)
    y = X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3] / 9 + rng.normal(size=600)
    assert_allclose(
        compute_interactions(X / 10 + 7, y, X / 10 + 7), compute_interactions(X, y, X), atol=1e-4
    )


@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_missing_operand_preserves_the_other_operand(rng, name):
    X = rng.uniform(1, 3, (2000, 4))
    y = X[:, 0] + 3 * X[:, 1] + rng.normal(0, 0.05, 2000)
    model, new = SuperLearnerRegressor([name], random_state=0).fit(X[:800], y[:800]), X[800:]
    new[:200, 0] = np.nan
    # The missing column has a variance of 1/3.
    assert np.mean((model.predict(new) - y[800:])[:200] ** 2) < 0.42


@pytest.mark.filterwarnings("error")
def test_huge_values_do_not_overflow(rng):
    X = rng.uniform(1, 3, (500, 4))
    y = X[:, 0] / X[:, 1] + rng.normal(0, 0.05, 500)
    X[3, :2] = 1e300
    assert np.isfinite(compute_interactions(X, y, X)).all()
