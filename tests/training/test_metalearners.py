"""Each metalearner against a general optimiser, on the ensemble's own level-one data."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor

LEARNERS = ["mean", "linear", "tree", "knn"]
TASKS = {"numbers": None, "two classes": [0.5], "three classes": [0, 1.2]}
pytestmark = [pytest.mark.parametrize("task", TASKS), pytest.mark.parametrize("seed", range(3))]


@cache
class Case:
    def __init__(self, task, seed):
        rng = np.random.default_rng(seed)
        self.X, self.weight = rng.normal(size=(200, 3)), rng.uniform(0.2, 3, 200)
        y = self.X[:, 0] + abs(self.X[:, 1]) + rng.normal(0, 0.8, 200)
        self.has_classes = TASKS[task] is not None
        y = np.digitize(y, TASKS[task]) if self.has_classes else y
        self.targets = np.eye(y.max() + 1)[y] if self.has_classes else y[:, None]
        estimator_class = SuperLearnerClassifier if self.has_classes else SuperLearnerRegressor
        self.model = estimator_class(LEARNERS, keep_level_one=True, random_state=0).fit(
            self.X, y, self.weight
        )
        self.held_out, self.refitted = (
            table.to_numpy().reshape(200, 4, -1).transpose(0, 2, 1)
            for table in (self.model.level_one(), self.model.predict_learners(self.X))
        )

    def compute_risk(self, predictions):
        if not self.has_classes:
            return self.compute_squared_error(predictions)
        losses = -(self.targets * np.log(np.maximum(predictions, 1e-9))).sum(axis=1)
        return np.average(losses, weights=self.weight)

    def compute_squared_error(self, predictions):
        return np.average(((self.targets - predictions) ** 2).sum(axis=1), weights=self.weight)

    def assert_result(self, metalearner, weights, predictions):
        model = self.model.with_metalearner(metalearner)
        output = getattr(model, "predict_proba", model.predict)(self.X).reshape(200, -1)
        assert_allclose(model.summary()["weight"], weights, atol=1e-3)
        assert_allclose(output, predictions, atol=1e-3)


def find_optimum(compute_loss, bounds, **options):
    start = np.full(len(bounds), 0.25)
    return minimize(compute_loss, start, method="SLSQP", bounds=bounds, tol=1e-14, **options).x


def test_convex(task, seed):
    case, sums_to_one = Case(task, seed), {"type": "eq", "fun": lambda w: w.sum() - 1}
    weights = find_optimum(
        lambda w: case.compute_risk(case.held_out @ w), [(0, 1)] * 4, constraints=sums_to_one
    )
    case.assert_result("convex", weights, case.refitted @ weights)


def test_nnls(task, seed):
    case = Case(task, seed)
    scored = slice(1, 2) if task == "two classes" else slice(None)  # as in R, the second alone

    def compute_loss(weights):
        return (case.weight @ (case.targets - case.held_out @ weights)[:, scored] ** 2).mean() / 200

    weights = find_optimum(compute_loss, [(0, None)] * 4)
    case.assert_result("nnls", weights / weights.sum(), case.refitted @ weights / weights.sum())


@pytest.mark.parametrize(("name", "min_slope"), [("nonnegative", 0), ("ols", None)])
def test_an_intercept_and_slopes(task, seed, name, min_slope):
    case = Case(task, seed)

    def combine(theta, level_one):
        if not case.has_classes:
            return level_one @ theta[:4] + theta[4:]
        return softmax(np.log(np.maximum(level_one, 1e-9)) @ theta[:4] + theta[4:], axis=1)

    def compute_loss(theta):
        """For classes, a slight ridge toward the plain average keeps the slopes finite."""
        ridge = 0.2 / 2 * (((theta[:4] - 1 / 4) ** 2).sum() + (theta[4:] ** 2).sum())
        return case.compute_risk(combine(theta, case.held_out)) + case.has_classes * ridge / 200

    theta = find_optimum(
        compute_loss, [(min_slope, None)] * 4 + [(None, None)] * case.targets.shape[1]
    )
    case.assert_result(name, theta[:4], combine(theta, case.refitted))


def test_best_and_the_risks_in_the_summary(task, seed):
    case = Case(task, seed)
    risks = [case.compute_risk(case.held_out[:, :, i]) for i in range(4)]
    assert_allclose(case.model.summary()["risk"], risks)
    case.assert_result("best", np.eye(4)[np.argmin(risks)], case.refitted[:, :, np.argmin(risks)])


def test_average(task, seed):
    case = Case(task, seed)
    case.assert_result("average", 0.25, case.refitted.mean(axis=2))
