"""The scores of `evaluate`, with standard errors from influence curves or the jackknife."""

import re
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from subsemble.data.sample import drop_complement
from subsemble.evaluation import statistics
from subsemble.evaluation.calibration import compute_calibration
from subsemble.evaluation.definitions import get_metric_range
from subsemble.evaluation.outer import HeldOutSet
from subsemble.evaluation.statistics import Estimate
from subsemble.losses import Loss, make_loss
from subsemble.report import warn_caller
from subsemble.runtime.checks import check_choice

type RowScorer = Callable[[HeldOutSet, np.ndarray, Any], float]  # of predictions and row indices

CALIBRATION_SCORES = ("calibration_slope", "calibration_intercept")


class Score(NamedTuple):
    estimate: Callable[[HeldOutSet, np.ndarray], Estimate]
    bounds: tuple[float, float] = (-np.inf, np.inf)


def list_scoring(scoring: Any) -> list:
    return (
        [] if scoring is None else list(scoring) if isinstance(scoring, list | tuple) else [scoring]
    )


def make_scores(scoring: Any, held_out: HeldOutSet) -> dict[str, Score]:
    """Return the risk and `scoring`, by name. Reject what does not support the target at once."""
    entries = [(_get_score_name(entry), entry) for entry in list_scoring(scoring)]
    scores, loss = {"risk": Score(_ANALYTIC_SCORES["risk"], (0, np.inf))}, held_out.loss
    for name, entry in scoring.items() if isinstance(scoring, dict) else entries:
        if name == "risk" or (name in scores and callable(entry)):
            raise ValueError(f"scoring repeats the name {name!r}. Name the scores in a dict.")
        score_rows = _make_row_scorer(entry, loss)
        estimate = _ANALYTIC_SCORES.get(entry) if isinstance(entry, str) else None
        perfect = loss.clip_predictions(loss.make_targets(held_out.y))
        try:
            estimate(held_out, perfect) if estimate else score_rows(held_out, perfect, slice(None))
        except ValueError as error:
            raise ValueError(f"scoring={name!r} does not support this target: {error}") from None
        bounds = (-np.inf, np.inf) if callable(entry) else get_metric_range(entry)
        scores[name] = Score(estimate or partial(_estimate_by_jackknife, name, score_rows), bounds)
    return scores


def _get_score_name(entry: Any) -> str:
    """A scorer's repr is make_scorer(FUNCTION, ...)."""
    return getattr(entry, "__name__", None) or re.sub(
        r"^make_scorer\((\w+).*", r"\1", str(entry), flags=re.S
    )


def _make_row_scorer(entry: Any, loss: Loss) -> RowScorer:
    from sklearn.metrics import get_scorer, get_scorer_names, make_scorer  # slow to import

    from subsemble.evaluation.metrics import is_regression_scorer

    if callable(entry):
        parameters = signature(entry).parameters.values()
        n_required = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
        if n_required == 2:  # a metric, f(y_true, y_pred)
            entry = make_scorer(
                entry, response_method="predict_proba" if loss.has_classes else "predict"
            )
        return partial(_score_labels, entry)
    check_choice("scoring", entry, [*get_scorer_names(), *CALIBRATION_SCORES])
    if entry in ("roc_auc", *CALIBRATION_SCORES) and loss.n_outputs > 2:
        hint = " For more, use 'roc_auc_ovr'." if entry == "roc_auc" else ""
        raise ValueError(f"scoring={entry!r} is for two classes.{hint}")
    if entry in CALIBRATION_SCORES:
        return partial(_score_calibration, entry)
    if is_regression_scorer(entry) == loss.has_classes:
        expected, found = ("numbers", "classes") if loss.has_classes else ("classes", "numbers")
        raise ValueError(f"scoring={entry!r} is for {expected}, but the target holds {found}.")
    if entry == "neg_max_error":
        raise ValueError("scoring='neg_max_error' has no confidence interval.")
    return partial(_score_rows, get_scorer(entry))


def _estimate_by_jackknife(
    name: str, score_rows: RowScorer, held_out: HeldOutSet, predictions: np.ndarray
) -> Estimate:
    def score_or_nan(rows: np.ndarray) -> float:
        try:
            return score_rows(held_out, predictions, rows)
        except ValueError as error:
            # A negative prediction of one method must not cost the others their deviance.
            warn_caller(f"scoring={name!r} is undefined for some predictions: {error}")
            return np.nan

    return statistics.estimate_by_jackknife(score_or_nan, held_out.units)


def _score_rows(
    scorer: Any, held_out: HeldOutSet, predictions: np.ndarray, rows: Any, classes: Any = None
) -> float:
    from subsemble.evaluation.metrics import apply_scorer  # slow to import

    selected = predictions[rows] if held_out.loss.has_classes else predictions[rows, 0]
    weight = held_out.weight[rows] if np.ptp(held_out.weight) else None
    y = held_out.y[rows] if classes is None else held_out.loss.decode(held_out.y[rows])
    return apply_scorer(scorer, y, selected, weight, classes)


def _score_labels(scorer: Any, held_out: HeldOutSet, predictions: np.ndarray, rows: Any) -> float:
    """A user's scorer gets the original labels, with sorted classes as in scikit-learn."""
    if not held_out.loss.has_classes:
        return _score_rows(scorer, held_out, predictions, rows)
    order = np.argsort(classes := held_out.loss.decode(np.arange(held_out.loss.n_outputs)))
    return _score_rows(scorer, held_out, predictions[:, order], rows, classes[order])


def _score_calibration(
    name: str, held_out: HeldOutSet, predictions: np.ndarray, rows: Any
) -> float:
    arrays = held_out.y[rows], predictions[rows, -1], held_out.weight[rows]
    return compute_calibration(name, *arrays, is_binary=held_out.loss.has_classes)


def _estimate_risk(held_out: HeldOutSet, predictions: np.ndarray, loss: Loss | None) -> Estimate:
    return held_out.estimate_mean((loss or held_out.loss).compute_losses(held_out.y, predictions))


def _make_negated_risk(loss: Loss | None) -> Callable[[HeldOutSet, np.ndarray], Estimate]:
    return lambda held_out, predictions: -_estimate_risk(held_out, predictions, loss)


def _estimate_accuracy(held_out: HeldOutSet, probabilities: np.ndarray) -> Estimate:
    return held_out.estimate_mean((probabilities.argmax(axis=1) == held_out.y).astype(float))


def _estimate_negated_brier(held_out: HeldOutSet, probabilities: np.ndarray) -> Estimate:
    errors = drop_complement(held_out.loss.make_targets(held_out.y) - probabilities)
    return -held_out.estimate_mean((errors**2).sum(axis=1))


def _estimate_macro_auc(held_out: HeldOutSet, probabilities: np.ndarray) -> Estimate:
    """Use the second of two classes, or else average the one-vs-rest AUCs."""
    classes = [1] if probabilities.shape[1] == 2 else np.unique(held_out.y).tolist()
    design = held_out.weight, held_out.units, held_out.folds
    aucs = [statistics.estimate_auc(held_out.y == k, probabilities[:, k], *design) for k in classes]
    return statistics.average_estimates(aucs)


# The scores whose influence curve is known. All others use the jackknife.
_ANALYTIC_SCORES: dict[str, Callable[[HeldOutSet, np.ndarray], Estimate]] = {
    "risk": partial(_estimate_risk, loss=None),
    "neg_log_loss": _make_negated_risk(None),
    "neg_mean_squared_error": _make_negated_risk(make_loss("squared_error")),
    "neg_mean_absolute_error": _make_negated_risk(make_loss("absolute_error")),
    "neg_brier_score": _estimate_negated_brier,
    "accuracy": _estimate_accuracy,
    "roc_auc": _estimate_macro_auc,
    "roc_auc_ovr": _estimate_macro_auc,
}
