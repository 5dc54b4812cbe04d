"""The `mean` learner: a constant baseline."""

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import Learner
from subsemble.learners.models import Constant, Model
from subsemble.losses import Loss
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.runtime.tags import saved_as


@saved_as("Mean")
class Mean(Learner):
    """The constant of lowest risk: the mean of y, its quantile, or the class frequencies."""

    name = "mean"
    preprocessor = Preprocessor(target_encoding=None)

    def supports_loss(self, loss: Loss) -> bool:
        return True

    def estimate_memory(self, sample: Sample) -> float:
        return 0.0

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        return Constant(sample.compute_best_constant(rows))
