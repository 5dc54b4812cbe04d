"""`evaluate`: a table of each method's scores on held-out rows."""

from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from subsemble.data.folds import Folds, assign_stratified_folds, check_cv, is_fold_count
from subsemble.data.inputs import Inputs, get_class_order
from subsemble.data.tables import as_table
from subsemble.estimators.base import BaseEnsemble
from subsemble.evaluation import outer, survival
from subsemble.evaluation.comparison import tabulate_scores
from subsemble.evaluation.scores import make_scores
from subsemble.runtime.checks import check_number
from subsemble.runtime.seeds import draw_seed
from subsemble.survival.estimator import SuperLearnerSurvival, read_inputs
from subsemble.training.local import LocalData

MAX_GROUPS = 200  # that are scored separately


@overload
def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = ...,
    sample_weight: Any = ...,
    groups: Any = ...,
    random_state: Any = ...,
    *,
    time: Any = ...,
    scoring: Any = ...,
    horizon: float | None = ...,
    by_group: bool = ...,
    level: float = ...,
    return_predictions: Literal[False] = ...,
) -> pd.DataFrame: ...


@overload
def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = ...,
    sample_weight: Any = ...,
    groups: Any = ...,
    random_state: Any = ...,
    *,
    time: Any = ...,
    scoring: Any = ...,
    horizon: float | None = ...,
    by_group: bool = ...,
    level: float = ...,
    return_predictions: Literal[True],
) -> tuple[pd.DataFrame, pd.DataFrame]: ...


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
    *,
    time: Any = None,
    scoring: Any = None,
    horizon: float | None = None,
    by_group: bool = False,
    level: float = 0.95,
    return_predictions: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Score an ensemble, its Super Learner, the discrete Super Learner and each learner.

    Everything is refitted in each outer fold, the tree included, to avoid selection bias.

    Parameters
    ----------
    estimator : any of the ensembles
    X : table of shape (n_rows, n_columns)
    y : array of shape (n_rows,)
    cv : int, splitter or list of index pairs, default=5
        The outer folds.
    sample_weight : array of shape (n_rows,), optional
        Used in every fit and every score.
    groups : array of shape (n_rows,), optional
        Rows with the same id stay in one fold, and count as one in the standard errors.
    random_state : int, optional
        Seeds the outer folds, and the estimator unless it has a seed of its own.
    time : array of shape (n_rows,), optional
        Dates or numbers. The outer and inner folds then run forward in time.
    scoring : str, callable, list or dict, optional
        Additional scores: the names of scikit-learn's scorers, "calibration_slope" and
        "calibration_intercept", scorers from `make_scorer`, or functions `f(y_true, y_pred)`.
    horizon : float, optional
        For a censored outcome, the time of the calibration. By default the median event time.
    by_group : bool, default=False
        Also score each of the `groups`, such as centres, on its own rows.
    level : float, default=0.95
        The confidence level of the intervals.
    return_predictions : bool, default=False
        Also return the held-out predictions.

    Returns
    -------
    scores : DataFrame
        A row for each method. `risk` is the mean of the estimator's loss. It is followed by
        `standard_error`, the interval from `risk_lower` to `risk_upper`, and the method's risk
        minus the ensemble's: `risk_difference`, `risk_difference_lower` and
        `risk_difference_upper`. Each name in `scoring` adds the same seven columns, such as
        `roc_auc` and `roc_auc_standard_error`. NaN for a learner that failed in some fold.
        Its `attrs` hold the `validation` scheme and, for two classes, the `positive_class`.
        For a censored outcome, `risk` is the integrated Brier score, and `concordance` follows.
        With `by_group`, the index is (group, method), and the first group is "all".
    predictions : DataFrame
        Only with `return_predictions`. A row for each time that a row of X was held out, indexed
        by its position. The columns are `fold`, `observed`, `weight`, and one for each method;
        for classes, one for each method and class. For a censored outcome, `event` follows
        `observed`, and a method's column is its probability of an event by the horizon.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from subsemble import SuperLearnerClassifier, evaluate
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = SuperLearnerClassifier(["linear", "tree"])
    >>> scores = evaluate(model, X[:, :3], y, scoring="roc_auc", random_state=0)
    >>> scores.index.tolist()
    ['ensemble', 'super_learner', 'discrete_super_learner', 'linear', 'tree']
    >>> print("{roc_auc:.2f}, from {roc_auc_lower:.2f}".format(**scores.loc["linear"]))
    0.97, from 0.96
    """
    _check_estimator(estimator)
    check_cv(cv)
    check_number("level", level, 0.01, 0.999)
    seed = draw_seed(random_state)
    is_survival, table = isinstance(estimator, SuperLearnerSurvival), as_table(X)
    if horizon is not None and not is_survival:
        raise ValueError("horizon is for SuperLearnerSurvival.")
    if is_survival:
        inputs = read_inputs(table, y, sample_weight, groups, time)
        data, sample = estimator._load_sample(inputs, cv, seed, keep_table=True)
    else:
        inputs = Inputs.from_arguments(
            table, is_classifier(estimator), y, sample_weight, groups, time=time
        )
        options = {"cv": cv, "seed": seed, "merge_copies": estimator.merge_copies}
        data = LocalData(inputs, estimator._make_loss(), keep_table=True, **options)
        sample = data.local_sample
    folds = sample.folds or Folds.from_labels(
        assign_stratified_folds(data.n_folds, seed, sample.strata), data.n_folds
    )
    held_out = outer.HeldOutSet.from_folds(sample, folds)
    group_entries = _list_group_entries(inputs, data.row_ids, held_out) if by_group else {}
    attrs: dict[Any, Any] = {"validation": data.validation}
    if is_survival:
        times = survival.select_times(sample, folds, horizon)
        scorers = survival.make_survival_scores(scoring, sample, folds, times)
        attrs["horizon"] = float(times[-1])
        predictions = survival.predict_held_out_curves(
            estimator, sample, data.time, folds, seed, times
        )
    else:
        outer.check_unseen_classes(sample, folds)
        order = np.arange(sample.loss.n_outputs)
        if sample.loss.has_classes:
            order = get_class_order(y, sample.loss.decode(order))
            held_out = held_out.reorder_classes(order)
        if len(order) == 2:
            attrs["positive_class"] = sample.loss.decode(order).tolist()[1]
        scorers = make_scores(scoring, held_out)
        predictions = outer.predict_held_out(estimator, sample, data.time, folds, seed)
        predictions = {method: values[:, order] for method, values in predictions.items()}

    scores = tabulate_scores(scorers, held_out, predictions, level)
    if by_group:
        tables = {"all": scores}
        for label, entries in group_entries.items():
            selected = {method: values[entries] for method, values in predictions.items()}
            tables[label] = tabulate_scores(
                scorers, held_out.select_group(entries), selected, level
            )
        scores = pd.concat(tables, names=["group"])
    scores.attrs = attrs
    if not return_predictions:
        return scores
    if is_survival:
        risks = {method: 1 - curves[:, -1:] for method, curves in predictions.items()}
        frame = survival.add_outcome_columns(held_out.to_frame(risks, inputs, data.row_ids))
    else:
        frame = held_out.to_frame(predictions, inputs, data.row_ids)
    frame.attrs = attrs
    return scores, frame


def _check_estimator(estimator: Any) -> None:
    if not isinstance(estimator, BaseEnsemble | SuperLearnerSurvival):
        raise ValueError(f"estimator must be a subsemble ensemble, not {type(estimator).__name__}.")
    estimator.check_parameters()
    if not (estimator.cv is None or is_fold_count(estimator.cv) or hasattr(estimator.cv, "split")):
        raise ValueError("estimator.cv must be an integer or a splitter, as outer folds vary.")


def _list_group_entries(
    inputs: Inputs, row_ids: np.ndarray, held_out: outer.HeldOutSet
) -> dict[Any, np.ndarray]:
    if inputs.groups is None:
        raise ValueError("by_group needs groups.")
    labels = pd.Series(inputs.groups).groupby(row_ids).first().loc[held_out.rows]
    if labels.nunique() > MAX_GROUPS or labels.eq("all").any():
        raise ValueError(
            f"by_group takes at most {MAX_GROUPS} groups, none named 'all', "
            f"but there are {labels.nunique():,}."
        )
    return dict(labels.groupby(labels.to_numpy()).indices)
