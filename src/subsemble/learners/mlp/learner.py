"""The `mlp` learner: a multilayer perceptron with SiLU activations and early stopping."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.learners.base import LearnerTags, subsample_rows
from subsemble.learners.early_stopping import EarlyStopping, TrainingHistory
from subsemble.learners.mlp.training import Trainer, compute_scores
from subsemble.losses.links import Link, from_scores, to_scores
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.preprocessing.scaling import Scaler, quantize
from subsemble.runtime.checks import check_number, check_optional_integers
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.tags import saved_as

LEARNING_RATE = 0.03  # at MIN_BATCH_SIZE
# Beyond MAX_STEPS the batch grows instead: as accurate, and a step's fixed cost is paid less often.
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 128, 512
N_CHECKPOINTS = 20
MAX_FREQUENCIES, BASE_FREQUENCY, AMPLITUDE = 64, 1.5, 0.15  # of the Fourier features
EPOCHS, MIN_STEPS, MAX_STEPS = 40, 100, 1200
MAX_ROWS = 200_000  # unless `epochs` is set: MAX_STEPS cannot use more
SCALING_ROWS = 30_000
MAX_BIAS_CORRECTION_ROWS = 20_000  # with more rows, the mean prediction is unbiased anyway
DECAY_ROWS = 30_000  # above this, weight decay shrinks like a prior, or it would limit accuracy


@saved_as("NetworkModel")
@dataclass(frozen=True, eq=False)
class NetworkModel:
    scaler: Scaler
    layers: list[np.ndarray]
    link: Link
    target_offset: float
    target_scale: float
    frequencies: np.ndarray  # (numeric features, frequencies)

    def predict(self, features: Features) -> np.ndarray:
        return self.predict_inputs(_make_inputs(self.scaler, self.frequencies, features))

    def predict_inputs(self, inputs: np.ndarray) -> np.ndarray:
        scores = compute_scores(self.layers, inputs).astype(float)
        return self.target_offset + self.target_scale * from_scores(self.link, scores)


@saved_as("NeuralNetwork")
@dataclass(eq=False, repr=False)
class NeuralNetwork(EarlyStopping):
    """A small multilayer perceptron. In an ensemble, it is the average of the folds' networks.

    If the validation loss increases, the best checkpoint is restored.

    Parameters
    ----------
    width, depth : int, default=64 and 3
        The number of units in each hidden layer, and the number of hidden layers.
    epochs : int, optional
        By default 40, clipped to between 100 and 1,200 steps of 128 to 512 rows.
    weight_decay : float, optional
        As in AdamW. By default 0.05, or 0.3 for classes, scaled by min(1, 30,000 / n_rows).
    dropout : float, default=0
        The fraction of hidden units dropped in each training step.
    n_waves : int, default=0
        The number of random Fourier frequencies per numeric feature. They help to fit fine detail.
    """

    name = "mlp"
    tags = LearnerTags(cost="high", extrapolation="trend", is_bagged=True)
    preprocessor = Preprocessor(min_interaction_rows=400)  # Interactions overfit on fewer rows.
    tolerance = 0.02

    width: int = 64
    depth: int = 3
    epochs: int | None = None
    weight_decay: float | None = None
    dropout: float = 0.0
    n_waves: int = 0

    def check_parameters(self) -> None:
        check_number("width", self.width, 2, integer=True)
        check_number("depth", self.depth, 1, integer=True)
        check_number("n_waves", self.n_waves, 0, 8, integer=True)
        check_number("dropout", self.dropout, 0, 0.9)
        check_optional_integers(self, epochs=1)
        if self.weight_decay is not None:
            check_number("weight_decay", self.weight_decay, 0, 10)

    def train(
        self, sample: Sample, rows: np.ndarray, validation_sets: list[np.ndarray], seed: int
    ) -> TrainingHistory:
        rng, loss = np.random.default_rng(seed), sample.loss
        training = sample.take(rows if self.epochs else subsample_rows(MAX_ROWS, rows, seed))
        scaler = Scaler.fit(sample.take(subsample_rows(SCALING_ROWS, rows, seed)), augment=True)
        frequencies = _draw_frequencies(len(scaler.ranked), self.n_waves, rng)
        make_inputs = partial(_make_inputs, scaler, frequencies)
        inputs = training.features.map_batches(make_inputs)
        offset, scale = loss.compute_scaling(training.y, training.weight)
        targets = quantize((training.targets - offset) / scale).astype(np.float32)
        batch_size, n_steps = self._plan_steps(len(training))
        weight = training.weight.astype(np.float32)[:, None] / batch_size
        biases = to_scores(loss.link, (training.compute_best_constant() - offset) / scale)
        sizes = [inputs.shape[1], *[self.width] * self.depth]
        decay = self._get_weight_decay(training)
        trainer = Trainer(sizes, batch_size, biases, loss, decay, self.dropout, rng)
        max_rate = LEARNING_RATE * (batch_size / MIN_BATCH_SIZE) ** 0.2

        validation = [(s, make_inputs(s.features)) for s in map(sample.take, validation_sets)]
        models, losses, batches = [], [], _iter_batches(len(training), batch_size, rng)
        # Checkpoints are more frequent at the start.
        checkpoints = {round(n_steps * (i / N_CHECKPOINTS) ** 2) for i in range(N_CHECKPOINTS + 1)}
        for step, batch in zip(range(n_steps + 1), batches, strict=False):
            if step in checkpoints:
                layers = trainer.copy_layers()
                models.append(NetworkModel(scaler, layers, loss.link, offset, scale, frequencies))
                losses.append([s.compute_risk(models[-1].predict_inputs(X)) for s, X in validation])
            check_deadline()
            progress = step / n_steps
            rate = max_rate * min(20 * progress + 0.05, 1 - progress)
            trainer.train_batch(inputs[batch], targets[batch], weight[batch], rate)

        @cache
        def get_model(checkpoint: int) -> NetworkModel:
            model = models[checkpoint]
            if not loss.can_correct_bias or len(training) > MAX_BIAS_CORRECTION_ROWS:
                return model
            outputs = (model.predict_inputs(inputs)[:, 0] - offset) / scale
            mean = np.average(outputs, weights=training.weight)
            new_offset, new_scale = loss.correct_bias(offset, scale, mean)
            return replace(model, target_offset=new_offset, target_scale=new_scale)

        return TrainingHistory(np.nan_to_num(losses, nan=np.inf), get_model)

    def _get_weight_decay(self, sample: Sample) -> float:
        if self.weight_decay is not None:
            return self.weight_decay
        return (0.05 if sample.loss.n_outputs == 1 else 0.3) * min(1.0, DECAY_ROWS / len(sample))

    def _plan_steps(self, n_rows: int) -> tuple[int, int]:
        """Return the batch size and the number of steps."""
        if self.epochs:
            n_steps = ceil(self.epochs * n_rows / MIN_BATCH_SIZE)
            return MIN_BATCH_SIZE, max(n_steps, 2 * N_CHECKPOINTS)
        size = min(max(16 * ceil(EPOCHS * n_rows / MAX_STEPS / 16), MIN_BATCH_SIZE), MAX_BATCH_SIZE)
        return size, min(max(ceil(EPOCHS * n_rows / size), MIN_STEPS), MAX_STEPS)


def _draw_frequencies(n_features: int, n_waves: int, rng: np.random.Generator) -> np.ndarray:
    """Draw one random frequency per octave for each feature. Wide tables get fewer octaves."""
    n_octaves = min(n_waves, MAX_FREQUENCIES // max(n_features, 1))
    exponents = np.arange(n_octaves) + rng.random((n_features, n_octaves))
    return (BASE_FREQUENCY * 2**exponents).astype(np.float32)


def _make_inputs(scaler: Scaler, frequencies: np.ndarray, features: Features) -> np.ndarray:
    """Return the scaled columns, the Fourier features of the ranks, and a column of ones."""
    scaled = scaler.transform(features).astype(np.float32)
    ranks = scaled[:, scaled.shape[1] - len(frequencies) :]
    angles = (ranks[:, :, None] * frequencies).reshape(len(scaled), -1)
    fourier = [np.float32(AMPLITUDE) * function(angles) for function in (np.sin, np.cos)]
    return np.hstack([scaled, *fourier, np.ones((len(scaled), 1), np.float32)])


def _iter_batches(n_rows: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    n_epochs = 8 * size // n_rows + 1
    while True:
        order = np.concatenate([rng.permutation(n_rows) for _ in range(n_epochs)])
        yield from order[: len(order) // size * size].reshape(-1, size)
