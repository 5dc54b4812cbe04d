"""The `Model` protocol of fitted learners, and the models that combine or wrap other models."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from subsemble.data.sample import Features
from subsemble.preprocessing.preprocessor import Transformer
from subsemble.runtime.tags import saved_as


class Model(Protocol):
    def predict(self, features: Features) -> np.ndarray:
        """Return predictions of shape (n_rows, n_outputs)."""


@saved_as("Constant")
@dataclass(frozen=True, eq=False)
class Constant:
    value: np.ndarray

    def predict(self, features: Features) -> np.ndarray:
        return np.tile(self.value, (len(features), 1))


@saved_as("Average")
@dataclass(frozen=True, eq=False)
class Average:
    models: list[Model]

    def predict(self, features: Features) -> np.ndarray:
        return np.mean([model.predict(features) for model in self.models], axis=0)


@dataclass(frozen=True, eq=False)
class Wrapper:
    """Base class of the models that transform the inputs or outputs of `model`."""

    model: Model

    def predict(self, features: Features) -> np.ndarray:
        raise NotImplementedError


@saved_as("Preprocessed")
@dataclass(frozen=True, eq=False)
class Preprocessed(Wrapper):
    transformers: list[Transformer]

    def predict(self, features: Features) -> np.ndarray:
        for transformer in self.transformers:
            features = transformer.transform(features)
        return self.model.predict(features)


def unwrap_model(model: Model) -> Model:
    while isinstance(model, Wrapper):
        model = model.model
    return model
