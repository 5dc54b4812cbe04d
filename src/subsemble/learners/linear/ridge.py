"""The `ridge` learner: an eigendecomposition, or IRLS for a link other than the identity."""

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import Learner, LearnerTags, subsample_rows
from subsemble.learners.linear import gram
from subsemble.learners.linear.elastic_net import fit_penalised_logistic
from subsemble.learners.linear.least_squares import LinearModel
from subsemble.learners.models import Model
from subsemble.losses import Loss
from subsemble.losses.links import from_scores, to_scores
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.tags import saved_as

MIN_SAMPLED_ROWS, ROWS_PER_COLUMN = 30_000, 300  # iterative fits subsample to the larger limit
MAX_IRLS_ITERATIONS = 12
_PENALTIES = np.geomspace(1e3, 1e-8, 45)[:, None]


@saved_as("Ridge")
class Ridge(Learner):
    """Ridge regression on standardised columns, through the loss's link.

    The penalty is selected by generalised cross-validation, or by three inner folds for classes.
    """

    name = "ridge"
    tags = LearnerTags(cost="medium", extrapolation="linear")

    def supports_loss(self, loss: Loss) -> bool:
        return loss.estimates_mean

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        if sample.loss.link == "identity":
            return LinearModel(_fit_ridge(sample.features.dense, sample.y, sample.weight, rows))
        max_rows = max(MIN_SAMPLED_ROWS, ROWS_PER_COLUMN * sample.features.encoder.n_dense)
        sample = sample.take(subsample_rows(max_rows, rows, seed))
        if sample.loss.has_classes:
            return fit_penalised_logistic(sample, np.arange(len(sample)), seed, 0.0, n_folds=3)
        return _fit_irls(sample)


def _fit_ridge(X: np.ndarray, y: np.ndarray, weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
    design, means = gram.make_weighted_design(X, y, weight, rows)
    norms = np.sqrt(np.einsum("ij,ij->j", design, design))
    is_varying = norms > 1e-9 * norms[0] * np.abs(means)  # by more than rounding errors
    scales = np.where(is_varying, norms, np.inf)[1:-1]
    columns, y = design[:, 1:-1] / scales, design[:, -1]
    check_deadline()
    variances, axes = gram.compute_principal_axes(columns)
    Xty = y @ columns @ axes
    slopes = Xty / (variances + _PENALTIES)
    errors = y @ y - (slopes * (2 * Xty - variances * slopes)).sum(axis=1)
    residual_dof = len(rows) - 2 - (variances / (variances + _PENALTIES)).sum(axis=1)
    gcv = np.abs(errors) / np.maximum(residual_dof, 1e-9) ** 2
    best_slopes = axes @ slopes[np.where(residual_dof > 0, gcv, np.inf).argmin()] / scales
    return gram.restore_intercept(np.append(0.0, best_slopes), means)[None]


def _fit_irls(sample: Sample) -> LinearModel:
    """Fit a GLM by ridge regressions on the working response, while the risk decreases."""
    loss, X, rows = sample.loss, sample.features.dense, np.arange(len(sample))
    model = LinearModel(np.zeros((1, 1 + X.shape[1])), loss.link)
    model.coefficients[:, 0] = to_scores(loss.link, sample.compute_best_constant())
    risk = sample.constant_risk
    for _ in range(MAX_IRLS_ITERATIONS):
        scores = model.compute_scores(sample.features)[:, 0]
        means = loss.clip_predictions(from_scores(loss.link, scores))
        derivatives = means * (1 - means) if loss.link == "logit" else means  # by the scores
        weight = sample.weight * loss.compute_quadratic(sample.y, means)[1] * derivatives**2
        proposal = _fit_ridge(X, scores + (sample.y - means) / derivatives, weight, rows)
        for step in 0.5 ** np.arange(6):
            candidate = LinearModel(step * proposal + (1 - step) * model.coefficients, loss.link)
            new_risk = sample.compute_risk(candidate.predict(sample.features))
            if new_risk < risk * (1 - 1e-6):
                model, risk = candidate, new_risk
                break
        else:
            break
    return model
