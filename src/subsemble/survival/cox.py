"""The learners that read censored outcomes directly: Cox's model, and Kaplan and Meier's curve."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator

from subsemble.data.sample import Sample
from subsemble.learners.models import Constant, Model, Preprocessed
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.preprocessing.screening import screen_features
from subsemble.preprocessing.splines import Splines
from subsemble.runtime.checks import check_number
from subsemble.runtime.tags import saved_as
from subsemble.survival.curves import ProportionalHazards
from subsemble.survival.outcomes import Outcomes

PENALTIES = np.geomspace(3000, 0.3, 9)
MAX_ITERATIONS = 30


class CurveLearner(BaseEstimator):
    def check_parameters(self) -> None:
        """Raise ValueError if a parameter is invalid."""

    def fit_curves(self, sample: Sample, outcomes: Outcomes, knots: np.ndarray) -> Model:
        """Return a model that predicts the survival probabilities at `knots`."""
        raise NotImplementedError


@saved_as("KaplanMeier")
@dataclass(eq=False, repr=False)
class KaplanMeier(CurveLearner):
    """The Kaplan-Meier curve, for every row. It is a learner of `SuperLearnerSurvival`."""

    def fit_curves(self, sample: Sample, outcomes: Outcomes, knots: np.ndarray) -> Model:
        return Constant(outcomes.estimate_survival(knots))


@saved_as("Cox")
@dataclass(eq=False, repr=False)
class Cox(CurveLearner):
    """Cox's proportional-hazards model, as a learner of `SuperLearnerSurvival`.

    Parameters
    ----------
    penalty : float, optional
        The ridge penalty on standardised columns. By default the one with the lowest AIC.
    n_knots : int, default=0
        With 2 or more, each numeric column also gets cubic splines.
    """

    penalty: float | None = None
    n_knots: int = 0

    def check_parameters(self) -> None:
        check_number("n_knots", self.n_knots, 0, 100, integer=True)
        if self.penalty is not None:
            check_number("penalty", self.penalty, 0)

    def fit_curves(self, sample: Sample, outcomes: Outcomes, knots: np.ndarray) -> Model:
        # Martingale residuals are the target of the encoders, and of the screening.
        residuals = outcomes.event - outcomes.estimate_cumulative_hazard(outcomes.time)
        rows = np.arange(len(sample))
        transformers, sample = Preprocessor().fit_transform(
            sample.with_target(residuals), rows, None
        )
        if self.n_knots:
            transformers.append(splines := Splines.fit(sample.features, self.n_knots))
            sample = replace(sample, features=splines.transform(sample.features))
        X = sample.features.dense
        columns = screen_features(X, sample)
        X = X[:, columns := columns[np.ptp(X[:, columns], axis=0) > 0]]
        scales = X.std(axis=0)
        # Indicators and splines are not standardised, so that rare ones are shrunk more.
        scales[((X >= 0) & (X <= 1 + 1e-9)).all(axis=0) & (np.ptp(X, axis=0) > 0.99)] = 0.5
        penalties = PENALTIES if self.penalty is None else [self.penalty + 1e-8]
        coefficients = _fit_path((X - X.mean(axis=0)) / scales, outcomes, penalties) / scales
        scores = X @ coefficients
        # Breslow's increments, scaled so that without effects the curve is Kaplan and Meier's.
        at_risk = outcomes.sum_at_risk(np.exp(scores - scores.max()))
        increments = -np.log1p(-np.minimum(outcomes.hazards, 1 - 1e-9))
        increments *= outcomes.sum_at_risk(np.ones(len(X))) / np.maximum(at_risk, 1e-300)
        hazard = outcomes.look_up(np.cumsum(increments), 0.0, knots)
        model = ProportionalHazards(columns, coefficients, (scores.min(), scores.max()), hazard)
        return Preprocessed(model, transformers)


def _fit_path(X: np.ndarray, outcomes: Outcomes, penalties: np.ndarray | list) -> np.ndarray:
    """Lower the penalty until the AIC rises, and return the coefficients before that."""
    order = np.argsort(outcomes.time, kind="stable")
    likelihood = _PartialLikelihood(X[order], outcomes.take(order))
    best, best_aic, identity = np.zeros(X.shape[1]), np.inf, np.eye(X.shape[1])
    for penalty in penalties:
        coefficients = best
        for _ in range(MAX_ITERATIONS):
            value, gradient, information = likelihood.evaluate(coefficients)
            gradient -= penalty * coefficients
            step = np.linalg.solve(information + penalty * identity, gradient)
            if step @ gradient < 1e-6:
                break
            # Newton's step can overshoot where a column nearly orders the times.
            coefficients = coefficients + step / max(np.abs(likelihood.X @ step).max() / 3, 1)
        dof = np.trace(np.linalg.solve(information + penalty * identity, information))
        if (aic := dof - value) > best_aic:
            break
        best, best_aic = coefficients, aic
    return best


@dataclass
class _PartialLikelihood:
    """Breslow's. The rows are sorted by time."""

    X: np.ndarray
    outcomes: Outcomes

    def evaluate(self, coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the logarithm, its gradient, and the information matrix."""
        X, outcomes = self.X, self.outcomes
        scores = X @ coefficients
        scores = np.maximum(scores - scores.max(), -500)
        risks, events = outcomes.weight * np.exp(scores), outcomes.weight * outcomes.event
        counts = outcomes.sum_at_times(outcomes.event)
        at_risk = outcomes.sum_at_risk(np.exp(scores))
        expected = risks * outcomes.look_up(np.cumsum(counts / at_risk), 0.0, outcomes.time)
        has_event = counts > 0
        starts = np.searchsorted(outcomes.time, outcomes.distinct_times[has_event])
        sums = np.cumsum(np.add.reduceat(risks[:, None] * X, starts)[::-1], axis=0)[::-1]
        means = sums / at_risk[has_event, None]  # of the rows at risk
        information = (X.T * expected) @ X - (means.T * counts[has_event]) @ means
        return events @ scores - counts @ np.log(at_risk), (events - expected) @ X, information
