import numpy as np
import pytest

from subsemble import SuperLearnerClassifier
from subsemble.data.sample import Sample
from subsemble.losses import ClassLogLoss
from subsemble.training.metalearners import fit_log_odds


def test_log_odds_weights_are_the_best_on_a_grid(rng):
    X = rng.normal(size=(300, 2))
    y = rng.random(300) < 1 / (1 + np.exp(-X[:, 0] - X[:, 1] ** 2 + 1))
    model = SuperLearnerClassifier(["ridge", "gam"], metalearner="log_odds", keep_level_one=True)
    held_out = model.set_params(random_state=0).fit(X, y).level_one().xs(True, axis=1, level=1)
    odds = np.log(held_out / (1 - held_out)).to_numpy()
    grid = np.linspace(0, 1, 501)
    risks = [np.logaddexp(0, np.where(y, -1, 1) * (odds @ [w, 1 - w])).mean() for w in grid]
    assert model.summary()["weight"][0] == pytest.approx(grid[np.argmin(risks)], abs=0.003)


def test_the_default_averages_probabilities_if_a_learner_is_overconfident(rng):
    X = rng.normal(size=(400, 2))
    y = np.hypot(*X.T) + rng.normal(0, 0.3, 400) > 1.2
    model = SuperLearnerClassifier(["mean", "knn"], random_state=0).set_params(knn__n_neighbors=3)
    default = model.fit(X, y).predict_proba(X)
    mixed = model.set_params(metalearner="convex").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(default, mixed)


def test_a_probability_of_zero_does_not_dominate_the_other_learners(rng):
    scores = rng.normal(0, 1.5, (3000, 1))
    y = (rng.logistic(size=3000) < scores[:, 0]).astype(int)
    probabilities = 1 / (1 + np.exp(-scores - rng.normal(0, 0.7, (3000, 4))))
    sample = Sample(None, y, ClassLogLoss(np.arange(2)), np.arange(3000))
    pooled = fit_log_odds(np.stack([1 - probabilities, probabilities], axis=2), sample)
    unusual = np.tile([0.01, 0.99], (1, 4, 1))
    unusual[0, pooled.weights.argsort()[1]] = 1, 0
    assert pooled.predict(unusual, None)[0, 1] > 0.6
