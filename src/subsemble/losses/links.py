"""Link functions, which map predictions to the scores on which a model is additive."""

from typing import Literal

import numpy as np
from scipy import special

Link = Literal["identity", "log", "logit", "softmax"]

MIN_PROBABILITY = 1e-9  # keeps the log loss finite
MAX_LOG = 30.0


def to_scores(link: Link, predictions: np.ndarray) -> np.ndarray:
    if link == "identity":
        return predictions
    if link == "logit":
        return special.logit(np.clip(predictions, MIN_PROBABILITY, 1 - MIN_PROBABILITY))
    return np.log(np.maximum(predictions, MIN_PROBABILITY))


def from_scores(link: Link, scores: np.ndarray) -> np.ndarray:
    if link == "identity":
        return scores
    if link == "logit":
        return special.expit(scores)
    if link == "log":
        return np.exp(np.minimum(scores, MAX_LOG))
    # NumPy reduces a short last axis slowly, so transpose: three times as fast with two classes.
    return special.softmax(scores.T.copy(), axis=0).T.copy()
