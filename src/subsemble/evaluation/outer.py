"""The outer cross-validation of a whole ensemble, as in R's `CV.SuperLearner`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from tqdm import tqdm

from subsemble.data.folds import Folds
from subsemble.data.inputs import Inputs
from subsemble.data.sample import Sample
from subsemble.data.tables import Table, take_rows
from subsemble.estimators import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.estimators.outputs import predict_together
from subsemble.estimators.srt import SRT
from subsemble.estimators.super_learner import SuperLearner
from subsemble.evaluation.statistics import Estimate, estimate_row_mean
from subsemble.learners.external import repeat_duplicates
from subsemble.learners.library import make_library, resolve_learners
from subsemble.losses import ClassLogLoss, Loss
from subsemble.report import warn_caller

STACKED_METHODS = ("ensemble", "super_learner", "discrete_super_learner")
METADATA_COLUMNS = ("fold", "observed", "weight")  # the first columns of the held-out predictions

type Predictions = dict[str, np.ndarray]  # by method, of shape (rows, outputs)


@dataclass(eq=False)
class HeldOutSet:
    """One entry per pair of a fold and a row that it holds out, sorted by fold."""

    loss: Loss
    rows: np.ndarray  # indices into the sample
    folds: np.ndarray
    y: np.ndarray
    weight: np.ndarray  # a row's weight, divided among its entries
    units: np.ndarray  # the independent rows or groups, numbered from 0

    @classmethod
    def from_folds(cls, sample: Sample, folds: Folds) -> Self:
        fold_ids, rows = np.nonzero(folds.test)
        weight = sample.weight[rows] / np.bincount(rows)[rows]
        units = pd.factorize(rows if sample.groups is None else sample.groups[rows])[0]
        return cls(sample.loss, rows, fold_ids, sample.y[rows], weight, units)

    def select_group(self, entries: np.ndarray) -> Self:
        """Within one group, the rows are the units."""
        rows, folds, y = self.rows[entries], self.folds[entries], self.y[entries]
        return type(self)(self.loss, rows, folds, y, self.weight[entries], pd.factorize(rows)[0])

    def estimate_mean(self, values: np.ndarray) -> Estimate:
        return estimate_row_mean(values, self.weight, self.units)

    def reorder_classes(self, order: np.ndarray) -> Self:
        """With two classes, the last in `order` becomes the positive class."""
        loss = ClassLogLoss(self.loss.decode(order))
        return replace(self, loss=loss, y=np.argsort(order)[self.y])

    def to_frame(self, predictions: Predictions, inputs: Inputs, ids: np.ndarray) -> pd.DataFrame:
        """Index by input row. `ids` maps those to sample rows, in which duplicates are merged."""
        input_rows = pd.DataFrame({"row": np.arange(len(inputs)), "id": ids})
        entries = pd.DataFrame({"entry": np.arange(len(self.rows)), "id": self.rows})
        pairs = input_rows.merge(entries, on="id").sort_values(["row", "entry"])
        rows, entry = pairs["row"].to_numpy(), pairs["entry"].to_numpy()
        weight = np.ones(len(inputs)) if inputs.weight is None else inputs.weight
        metadata = zip(
            METADATA_COLUMNS, (self.folds[entry], inputs.y[rows], weight[rows]), strict=True
        )
        columns: dict[Any, np.ndarray]
        if self.loss.has_classes:
            classes = self.loss.decode(np.arange(self.loss.n_outputs)).tolist()
            columns = {(name, ""): values for name, values in metadata}
            for method, values in predictions.items():
                columns |= {(method, label): values[entry, k] for k, label in enumerate(classes)}
        else:
            columns = dict(metadata)
            columns |= {method: values[entry, 0] for method, values in predictions.items()}
        return pd.DataFrame(columns, pd.Index(rows, name="row"))


def check_unseen_classes(sample: Sample, folds: Folds) -> None:
    """Warn about a class that a training fold lacks, or raise if only one class is left."""
    if not sample.loss.has_classes:
        return
    unseen: set[int] = set()
    for fold in folds.nonempty_folds:
        seen = np.unique(sample.y[folds.train[fold]])
        missing = np.setdiff1d(sample.y[folds.test[fold]], seen).tolist()
        if missing and len(seen) == 1:
            raise ValueError(
                f"{_describe_unseen_class(sample, missing[0])} "
                "With two classes, evaluate needs rows of each in at least two outer folds."
            )
        unseen.update(missing)
    if unseen:
        others = f" Other such classes: {len(unseen) - 1}." if len(unseen) > 1 else ""
        warn_caller(
            f"{_describe_unseen_class(sample, min(unseen))}{others} Its predicted probability is "
            "0 in that fold, which raises the log loss. Merge or drop rare classes."
        )


def _describe_unseen_class(sample: Sample, class_index: int) -> str:
    [label] = sample.loss.decode(np.array([class_index])).tolist()
    if sample.take(np.flatnonzero(sample.y == class_index)).n_user_rows == 1:
        return f"The class {label!r} has only one row, so one fold cannot train on it."
    return f"An outer fold holds out rows of the class {label!r}, and trains on none."


def predict_held_out(
    estimator: Any, sample: Sample, time: np.ndarray | None, folds: Folds, seed: int
) -> Predictions:
    """Predict the entries of `HeldOutSet`. A learner gets NaN in a fold where it failed."""
    template = clone(estimator).set_params(verbose=0)
    if template.random_state is None:
        template.set_params(random_state=seed)
    library = make_library(template.learners, sample.loss.has_classes)
    names = [*STACKED_METHODS, *map(_get_method_name, library)]
    fold_ids = np.nonzero(folds.test)[0]
    results = {name: np.full((len(fold_ids), sample.loss.n_outputs), np.nan) for name in names}
    assert sample.features.original is not None
    for fold in tqdm(
        folds.nonempty_folds, "Outer folds", leave=False, disable=not estimator.verbose
    ):
        train = sample.take(np.flatnonzero(folds.train[fold]))
        X = take_rows(sample.features.original, np.flatnonzero(folds.test[fold]))
        train_time = None if time is None else time[folds.train[fold]]
        with add_fold_context(fold, train.n_user_rows):
            predictions = _fit_and_predict(template, train, train_time, X)
        # A rare class may be absent from these training rows.
        columns = np.unique(train.y) if sample.loss.has_classes else [0]
        for name, values in predictions.items():
            expanded = np.zeros((len(X), sample.loss.n_outputs))
            expanded[:, columns] = values.reshape(len(X), -1)
            results[name][fold_ids == fold] = sample.loss.clip_predictions(expanded)
    return results


@contextmanager
def add_fold_context(fold: int, n_rows: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        where = f"outer fold {fold}, which trains on {n_rows:,} of the rows"
        raise ValueError(f"In {where}: {error}") from error


def _get_method_name(learner: str) -> str:
    return f"{learner} (learner)" if learner in STACKED_METHODS + METADATA_COLUMNS else learner


def _fit_and_predict(
    template: Any, train: Sample, time: np.ndarray | None, X: Table
) -> Predictions:
    assert train.features.original is not None
    table, rows = repeat_duplicates(train.features.original, train, np.arange(len(train)))
    weight = None if train.user_weight is None else train.user_weight[rows]
    # Inner folds require at least two distinct groups or times.
    groups, time = (a[rows] if a is not None and np.ptp(a) else None for a in (train.groups, time))

    def fit_fold(estimator: Any) -> Any:
        return estimator.fit(table, train.loss.decode(train.y[rows]), weight, groups, time=time)

    stacking = SuperLearnerClassifier if train.loss.has_classes else SuperLearnerRegressor
    shared = {name: getattr(template, name) for name in stacking().get_params(deep=False)}
    super_learner = stacking(**shared).set_params(keep_level_one=True)
    if isinstance(template, SuperLearner):
        ensemble = stacked = fit_fold(super_learner)
    elif isinstance(template, SRT):
        ensemble = fit_fold(clone(template).set_params(keep_level_one=True))
        stacked = ensemble._extract_super_learner() or fit_fold(super_learner)
    else:
        ensemble, stacked = fit_fold(clone(template)), fit_fold(super_learner)
    together = predict_together([ensemble, stacked, stacked.with_metalearner("best")], X)
    results = dict(zip(STACKED_METHODS, together, strict=True))

    models = [stacked]
    skip_reasons = stacked.ensemble_.stacks[0].skip_reasons
    if skipped := [pair for pair in resolve_learners(template.learners) if pair[0] in skip_reasons]:
        # The pilot may skip a learner in the ensembles above, but every learner needs a score.
        models.append(fit_fold(clone(super_learner).set_params(learners=skipped, pilot=False)))
    for model in models:
        each = model.predict_learners(X)
        results |= {_get_method_name(key): each[key].to_numpy() for key in each.columns.unique(0)}
    return results
