"""The held-out curves of `SuperLearnerSurvival`, and their scores.

A prediction is a row of survival probabilities: at the Brier score's times, then at the horizon.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from subsemble.data.folds import Folds
from subsemble.data.sample import Sample
from subsemble.data.tables import take_rows
from subsemble.evaluation.calibration import compute_calibration
from subsemble.evaluation.outer import HeldOutSet, Predictions, add_fold_context
from subsemble.evaluation.scores import CALIBRATION_SCORES, Score, list_scoring
from subsemble.evaluation.statistics import Estimate, estimate_by_jackknife
from subsemble.learners.external import repeat_duplicates
from subsemble.learners.models import Model
from subsemble.runtime.checks import check_choice, check_number
from subsemble.survival.concordance import compute_concordance
from subsemble.survival.outcomes import Outcomes


def select_times(sample: Sample, folds: Folds, horizon: float | None) -> np.ndarray:
    """By default, the horizon is the median event time."""
    outcomes = Outcomes.decode(sample.y, sample.weight)
    max_time = float(outcomes.time[folds.held_out].max())
    if horizon is None:
        horizon = min(float(outcomes.compute_event_quantiles(0.5)), max_time)
    check_number("horizon", horizon, 0, max_time)
    return np.append(outcomes.select_brier_times(folds.held_out), horizon)


def make_survival_scores(
    scoring: Any, sample: Sample, folds: Folds, times: np.ndarray
) -> dict[str, Score]:
    """All folds and groups share one estimate of the censoring."""
    outcomes = Outcomes.decode(sample.y, sample.weight)
    survives, weights = outcomes.compute_brier_terms(times, folds.held_out)

    def estimate_brier(held_out: HeldOutSet, curves: np.ndarray) -> Estimate:
        losses = weights[held_out.rows] * (survives[held_out.rows] - curves) ** 2
        return held_out.estimate_mean(losses[:, :-1].mean(axis=1))

    def estimate_calibration(name: str, held_out: HeldOutSet, curves: np.ndarray) -> Estimate:
        weight = held_out.weight * weights[held_out.rows, -1]
        y, risk = ~survives[held_out.rows, -1], 1 - curves[:, -1]

        def score_rows(rows: np.ndarray) -> float:
            return compute_calibration(name, y[rows], risk[rows], weight[rows], is_binary=True)

        return estimate_by_jackknife(score_rows, held_out.units)

    scores = {"risk": Score(estimate_brier, (0, np.inf))}
    scores["concordance"] = Score(_estimate_concordance, (0, 1))
    for name in list_scoring(scoring):
        check_choice("For a censored outcome, scoring", name, [*scores, *CALIBRATION_SCORES])
        scores.setdefault(name, Score(partial(estimate_calibration, name)))
    return scores


def _estimate_concordance(held_out: HeldOutSet, curves: np.ndarray) -> Estimate:
    """The mean over the folds, because the folds' models have different baselines."""
    outcomes, risk = Outcomes.decode(held_out.y, held_out.weight), -curves[:, :-1].sum(axis=1)

    def score_rows(rows: np.ndarray) -> float:
        folds = (rows[held_out.folds[rows] == fold] for fold in np.unique(held_out.folds[rows]))
        values = [compute_concordance(outcomes.take(each), risk[each]) for each in folds]
        return float(pd.Series(values).mean())

    return estimate_by_jackknife(score_rows, held_out.units)


def predict_held_out_curves(
    estimator: Any, sample: Sample, time: Any, folds: Folds, seed: int, times: np.ndarray
) -> Predictions:
    """Predict the entries of `HeldOutSet`. A learner gets NaN in a fold where it failed."""
    model = clone(estimator)
    model.set_params(random_state=seed if model.random_state is None else model.random_state)
    fold_ids, results = np.nonzero(folds.test)[0], dict[str, np.ndarray]()
    table = sample.features.original
    assert table is not None
    for fold in folds.nonempty_folds:
        rows = np.flatnonzero(folds.train[fold])
        X, rows = repeat_duplicates(take_rows(table, rows), sample, rows)
        outcomes = Outcomes.decode(sample.y[rows], sample.weight[rows])
        y = pd.DataFrame({"event": outcomes.event, "time": outcomes.time})
        roles = (a if a is None else a[rows] for a in (sample.user_weight, sample.groups, time))
        # Equal weights change nothing, and inner folds require two distinct groups or times.
        with add_fold_context(fold, len(rows)):
            fit = model._fit(X, y, *(a if a is not None and np.ptp(a) else None for a in roles))
        features = model._encode_features(take_rows(table, np.flatnonzero(folds.test[fold])))
        ensemble = fit.ensemble
        discrete = replace(ensemble, weights=np.eye(len(ensemble.risks))[ensemble.risks.argmin()])
        members: dict[str, Model] = {"ensemble": ensemble, "discrete_super_learner": discrete}
        members |= {k: m for k, m in zip(ensemble.learners, ensemble.models, strict=True) if m}
        for name, member in members.items():
            curves = results.setdefault(name, np.full((len(fold_ids), len(times)), np.nan))
            curves[fold_ids == fold] = ensemble.grid.predict(member, features, times)
    return results


def add_outcome_columns(predictions: pd.DataFrame) -> pd.DataFrame:
    """Decode the column `observed` of the held-out predictions into the time and the event."""
    outcomes = Outcomes.decode(predictions["observed"].to_numpy(), predictions["weight"].to_numpy())
    predictions.insert(2, "event", outcomes.event)
    return predictions.assign(observed=outcomes.time)
