"""The training state of one MLP, and the Python driver of the kernels in `network`."""

from itertools import pairwise
from math import prod

import numpy as np

from subsemble.learners.mlp import network
from subsemble.learners.mlp.network import N_MOMENTS, N_PER_UNIT, OUTPUTS
from subsemble.losses import Loss, SquaredError
from subsemble.losses.links import from_scores
from subsemble.runtime.alignment import allocate_aligned

PREDICT_BLOCK_ROWS = 512  # their activations fit in the CPU cache
MAX_ROTATED_INPUTS = 200  # above this the eigendecomposition is too slow: use plain Adam


def compute_scores(layers: list[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    blocks = []
    for start in range(0, len(inputs), PREDICT_BLOCK_ROWS):
        values = inputs[start : start + PREDICT_BLOCK_ROWS]
        for weights in layers[:-1]:
            result = np.empty((2, len(values), weights.shape[1]), np.float32)
            network.apply_hidden_layer(values, weights, result)
            values = result[OUTPUTS]
        blocks.append(values @ layers[-1])
    return np.vstack(blocks)


class Trainer:
    """Each input has a gain with a high learning rate, which suppresses useless features early."""

    def __init__(
        self,
        sizes: list[int],
        batch_size: int,
        biases: np.ndarray,
        loss: Loss,
        decay: float,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        layers = [rng.normal(size=(a, b)) / np.sqrt(a) for a, b in pairwise(sizes)]
        layers.append(np.vstack([np.zeros((sizes[-1] - 1, len(biases))), biases]))
        gains = np.ones((sizes[0], 1))
        self.weights = tuple(array.astype(np.float32) for array in (*layers, gains))
        self.moments = tuple(_allocate_zeros(N_MOMENTS, *array.shape) for array in self.weights)
        n_axes = [size if size <= MAX_ROTATED_INPUTS else 0 for size in sizes] + [0]
        self.axes = tuple(np.eye(size, dtype=np.float32) for size in n_axes)
        # The moving average of each gradient's scatter matrix, and its latest value.
        self.scatter = tuple(_allocate_zeros(2, *axes.shape) for axes in self.axes)
        self.loss, self.decay, self.dropout, self.rng = loss, float(decay), dropout, rng
        self.input_layer = _allocate_zeros(N_PER_UNIT, batch_size, sizes[0])
        self.hidden = _allocate_zeros(len(sizes) - 1, N_PER_UNIT, batch_size, sizes[-1])
        self.ones, self.step = np.ones((batch_size, 1), np.float32), 0

    def copy_layers(self) -> list[np.ndarray]:
        first, *others, gains = self.weights
        return [first * gains, *(layer.copy() for layer in others)]

    def train_batch(
        self, inputs: np.ndarray, targets: np.ndarray, weight: np.ndarray, rate: float
    ) -> None:
        """Take one step in two kernel calls. Each further call would add GIL contention."""
        self.step += 1
        layers = self.input_layer, self.hidden
        network.run_forward(self.weights, inputs, self._draw_dropout_masks(), *layers)
        scores = self.hidden[-1, OUTPUTS] @ self.weights[-2]
        gradient = self.loss.compute_gradient(targets, from_scores(self.loss.link, scores))
        errors = gradient.astype(np.float32, copy=False) * weight
        state = self.weights, self.moments, self.axes, self.scatter
        network.run_backward(*state, *layers, errors, self.ones, self.step, rate, self.decay)
        # The principal axes of the gradients change quickly at first, and then slowly.
        if self.step % 40 == 1 or self.step in (2, 5, 9, 21):
            for axes, scatter in zip(self.axes, self.scatter, strict=True):
                axes[:] = np.linalg.eigh(scatter[0])[1]

    def _draw_dropout_masks(self) -> np.ndarray:
        """The last unit, which provides the biases, is never dropped."""
        if not self.dropout:
            return network.NO_MASKS
        shape = self.hidden[:, 0].shape
        masks = (self.rng.random(shape, np.float32) >= self.dropout) / np.float32(1 - self.dropout)
        masks[:, :, -1] = 1
        return masks


def _allocate_zeros(*shape: int) -> np.ndarray:
    size = prod(shape)
    return allocate_aligned(1, size, np.float32)[0, :size].reshape(shape)


def warm_up() -> None:
    """Compile for the default depth. Other depths are compiled on first use."""
    trainer = Trainer([2] * 4, 2, np.zeros(1), SquaredError(), 0.0, 0.0, np.random.default_rng(0))
    trainer.train_batch(np.ones((2, 2), np.float32), trainer.ones, trainer.ones, 0.0)
