"""Base class of the iterative learners, which select a checkpoint on a validation set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from subsemble.data.folds import assign_stratified_folds
from subsemble.data.sample import Sample
from subsemble.learners.base import (
    Fold,
    Job,
    Learner,
    StepResult,
    assign_inner_folds,
    subsample_rows,
)
from subsemble.learners.models import Model
from subsemble.losses import Loss
from subsemble.runtime.seeds import derive_seed

TIE_TOLERANCE = 1e-5  # Of relative losses this close, the earliest checkpoint wins.
MAX_VALIDATION_ROWS = 10_000  # per validation set: more is slower and selects the same checkpoint


@dataclass
class TrainingHistory:
    losses: np.ndarray  # (checkpoints, validation sets)
    get_model: Callable[[int], Model]  # by checkpoint index


class EarlyStopping(Learner):
    """Each half of a fold's held-out rows selects the checkpoint that predicts the other half.

    No row then influences its own prediction, and no training rows are lost to validation.
    Unless `averages_folds(job)`, `fit_rows` holds out 10% of the training rows instead.
    """

    tolerance: ClassVar[float] = 0.0  # relative excess loss below which the last checkpoint is kept

    def train(
        self, sample: Sample, rows: np.ndarray, validation_sets: list[np.ndarray], seed: int
    ) -> TrainingHistory:
        """Train on `rows`, and record each checkpoint's loss on each of `validation_sets`."""
        raise NotImplementedError

    def supports_loss(self, loss: Loss) -> bool:
        return True

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        """Hold out 10% of `rows`. With only one group, validate on the training rows."""
        is_validation = assign_inner_folds(sample, rows, 10, seed) == 0
        training_rows = rows if is_validation.all() else rows[~is_validation]
        validation_rows = subsample_rows(MAX_VALIDATION_ROWS, rows[is_validation], seed)
        history = self.train(sample, training_rows, [validation_rows], seed)
        return self._select_model(history, history.losses[:, 0])

    def fit_fold(self, job: Job, fold: Fold) -> StepResult:
        if fold is None or not self.averages_folds(job):
            return super().fit_fold(job, fold)
        seed, held_out = derive_seed(job.seed, fold), job.get_held_out_rows(fold)
        groups = None if job.sample.groups is None else job.sample.groups[held_out]
        # Do not stratify: a row's own class would then determine its validation set.
        labels = assign_stratified_folds(2, seed, np.zeros(len(held_out), int), groups=groups)
        halves = [held_out[labels != 1], held_out[labels == 1]]
        if not len(halves[1]):
            return super().fit_fold(job, fold)
        validation_sets = [subsample_rows(MAX_VALIDATION_ROWS, half, seed) for half in halves]
        history = self.train(job.sample, job.get_training_rows(fold), validation_sets, seed)
        selected_on_first, selected_on_second = (
            self._select_model(history, losses) for losses in history.losses.T
        )
        model = self._select_model(history, history.losses.sum(axis=1))
        out_of_fold_models = [(halves[0], selected_on_second), (halves[1], selected_on_first)]
        return StepResult(model, is_final=True, out_of_fold_models=out_of_fold_models)

    def _select_model(self, history: TrainingHistory, losses: np.ndarray) -> Model:
        min_loss = losses.min()
        scale = abs(min_loss)  # LightGBM's Poisson metric can be negative.
        if losses[-1] < min_loss + self.tolerance * scale:
            return history.get_model(len(losses) - 1)
        return history.get_model(int(np.argmax(losses <= min_loss + TIE_TOLERANCE * scale)))
