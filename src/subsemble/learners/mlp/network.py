"""Numba kernels for the forward pass, backpropagation and optimiser of the MLP, in float32.

The last unit of each layer is the constant 1, so a layer is one matrix that includes the biases.
"""

import numpy as np

from subsemble.runtime.compilation import compile_inline, compile_kernel

ONE = np.float32(1)
MOMENTUM_RATE, SQUARES_RATE = np.float32(0.1), np.float32(0.01)
SCATTER_RATE = np.float32(0.1)
MAX_UPDATE = np.float32(0.5)  # per step, relative to the learning rate
GAIN_RATE = 3.0  # the learning rate of the input gains, relative to that of the layers
NO_MASKS = np.empty((0, 0, 0), np.float32)

Arrays = tuple[np.ndarray, ...]  # one per layer, and a last one for the input gains

# Indices of the matrices in a layer's `moments`, and in its slice of `hidden`.
MOMENTUM, SQUARES, GRADIENT, ROTATED_MOMENTUM, ROTATED_GRADIENT, DIRECTION = range(N_MOMENTS := 6)
OUTPUTS, DERIVATIVES, ERRORS = range(N_PER_UNIT := 3)


@compile_inline(fastmath=True)
def _activate(result: np.ndarray) -> None:
    for i in range(result.shape[1]):
        outputs, derivatives = result[OUTPUTS, i], result[DERIVATIVES, i]
        for j in range(len(outputs)):
            # exp(-z) by a Taylor series and squaring, which vectorises unlike np.exp.
            x = min(max(outputs[j], np.float32(-20)), np.float32(20)) * np.float32(-1 / 32)
            decay = ONE + x * (ONE + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
            for _ in range(5):
                decay *= decay
            gate = ONE / (ONE + decay)
            outputs[j] *= gate
            derivatives[j] = gate + outputs[j] * (ONE - gate)
        outputs[-1], derivatives[-1] = 1, 0


@compile_kernel(fastmath=True)
def apply_hidden_layer(inputs: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
    """Write the SiLU outputs of a layer, and their derivatives."""
    np.dot(inputs, weights, result[OUTPUTS])
    _activate(result)


@compile_inline(fastmath=True)
def _update_average(average: np.ndarray, latest: np.ndarray, rate: np.float32) -> None:
    for i in range(len(average)):
        row, target = average[i], latest[i]
        for j in range(len(row)):
            row[j] += rate * (target[j] - row[j])


@compile_inline(fastmath=True)
def _multiply(values: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(values)):
        row, row_factors = values[i], factors[i]
        for j in range(len(row)):
            row[j] *= row_factors[j]


@compile_inline(fastmath=True)
def _compute_adam_direction(
    momentum: np.ndarray, gradient: np.ndarray, moments: np.ndarray, step: float
) -> None:
    correction = np.sqrt(1 - (1 - SQUARES_RATE) ** step) / (1 - (1 - MOMENTUM_RATE) ** step)
    for i in range(len(gradient)):
        squares, direction = moments[SQUARES, i], moments[DIRECTION, i]
        mean, latest = momentum[i], gradient[i]
        for j in range(len(latest)):
            squares[j] += SQUARES_RATE * (latest[j] * latest[j] - squares[j])
            size = np.float32(correction) * mean[j] / (np.sqrt(squares[j]) + np.float32(1e-8))
            direction[j] = min(max(size, -MAX_UPDATE), MAX_UPDATE)


@compile_inline(fastmath=True)
def _update_weights(weights: np.ndarray, direction: np.ndarray, rate: float, decay: float) -> None:
    for i in range(len(weights)):
        row, change = weights[i], direction[i]
        for j in range(len(row)):
            row[j] -= np.float32(rate) * (change[j] + np.float32(decay) * row[j])


@compile_kernel(fastmath=True)
def run_forward(
    weights: Arrays, X: np.ndarray, masks: np.ndarray, input_layer: np.ndarray, hidden: np.ndarray
) -> None:
    """Write each hidden layer's outputs and their derivatives to `hidden`."""
    gains = weights[-1]
    for i in range(len(X)):
        for j in range(len(gains)):
            input_layer[OUTPUTS, i, j] = X[i, j] * gains[j, 0]
            input_layer[DERIVATIVES, i, j] = X[i, j]  # with respect to the gain
    for k in range(len(hidden)):
        apply_hidden_layer((hidden[k - 1] if k else input_layer)[OUTPUTS], weights[k], hidden[k])
        if len(masks):
            _multiply(hidden[k, OUTPUTS], masks[k])
            _multiply(hidden[k, DERIVATIVES], masks[k])


@compile_kernel(fastmath=True)
def run_backward(
    weights: Arrays,
    moments: Arrays,
    axes: Arrays,
    scatter: Arrays,
    input_layer: np.ndarray,
    hidden: np.ndarray,
    errors: np.ndarray,
    ones: np.ndarray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    """Backpropagate the `errors` of the scores, then take an AdamW step for the layers and gains.

    A layer with non-empty `axes` is updated in that basis, the principal axes of its gradients.
    This one-sided SOAP preconditioner needs a third as many steps.
    """
    for k in range(len(hidden), -1, -1):
        previous = hidden[k - 1] if k else input_layer
        gradient = np.dot(previous[OUTPUTS].T, errors, moments[k][GRADIENT])
        errors = np.dot(errors, weights[k].T, previous[ERRORS])
        _multiply(errors, previous[DERIVATIVES])
        if len(axes[k]) and (step % 4 == 1 or step < 5):
            latest = np.dot(gradient, gradient.T, scatter[k][1])
            _update_average(scatter[k][0], latest, SCATTER_RATE)
    np.dot(errors.T, ones, moments[-1][GRADIENT])
    for k in range(len(weights)):
        state, basis = moments[k], axes[k]
        momentum, gradient, direction = state[MOMENTUM], state[GRADIENT], state[DIRECTION]
        _update_average(momentum, gradient, MOMENTUM_RATE)
        if len(basis):
            momentum = np.dot(basis.T, momentum, state[ROTATED_MOMENTUM])
            gradient = np.dot(basis.T, gradient, state[ROTATED_GRADIENT])
        _compute_adam_direction(momentum, gradient, state, float(step))
        if len(basis):
            direction = np.dot(basis, direction, state[ROTATED_GRADIENT])
        factor = GAIN_RATE if k == len(weights) - 1 else 1
        _update_weights(weights[k], direction, rate * factor, decay)
