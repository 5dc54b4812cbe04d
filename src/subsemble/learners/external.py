"""Adapts any scikit-learn estimator to `Learner`. It receives the original, unencoded table."""

from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from subsemble.data.sample import Features, Sample
from subsemble.data.tables import Table, take_rows
from subsemble.learners.base import Learner, LearnerTags
from subsemble.learners.models import Model
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.runtime.seeds import derive_seed
from subsemble.runtime.tags import saved_as


@saved_as("EstimatorModel")
@dataclass(frozen=True, eq=False)
class EstimatorModel:
    estimator: Any
    classes: np.ndarray | None  # the classes seen in fit, as indices into the ensemble's `classes_`
    n_outputs: int

    def predict(self, features: Features) -> np.ndarray:
        return self.predict_table(features.original)

    def predict_table(self, X: Any) -> np.ndarray:
        if self.classes is None:
            return np.asarray(self.estimator.predict(X), float).reshape(len(X), 1)
        probabilities = np.zeros((len(X), self.n_outputs))
        probabilities[:, self.classes] = self._predict_proba(X)
        return probabilities

    def _predict_proba(self, X: Table) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        if not hasattr(self.estimator, "decision_function"):
            return self.estimator.predict(X)[:, None] == self.estimator.classes_
        scores = self.estimator.decision_function(X)
        scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
        return softmax(scores, axis=1)


class External(Learner):
    tags = LearnerTags(extrapolation="unknown", holds_gil=True)
    preprocessor = Preprocessor(target_encoding=None)

    def __init__(self, estimator: Any) -> None:
        super().__init__()
        self.estimator = estimator

    def estimate_memory(self, sample: Sample) -> float:
        return 0.0  # unknown

    def requires_varying_y(self, sample: Sample) -> bool:
        return sample.loss.has_classes  # most classifiers reject a single class

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        assert sample.features.original is not None
        X = take_rows(sample.features.original, rows)
        model = fit_estimator(self.estimator, X, sample, rows, seed)
        # The fit on all rows has no held-out predictions that would reveal this.
        if len(rows) == len(sample) and not np.isfinite(model.predict_table(X[:50])).all():
            raise ValueError("its predictions contain NaN or infinity")
        return model


def fit_estimator(
    template: Any, X: Table, sample: Sample, rows: np.ndarray, seed: int
) -> EstimatorModel:
    """Fit a clone of `template` on X, with the targets and weights of `sample` at `rows`."""
    X, rows = repeat_duplicates(X, sample, rows)
    estimator = prepare_clone(template, seed, sample.loss.has_classes)
    y = sample.loss.decode(sample.y[rows])
    classes = None
    if sample.loss.has_classes:
        classes, class_indices = np.unique(sample.y[rows], return_inverse=True)
        components = (estimator, *estimator.get_params().values())
        if any(type(component).__module__.startswith("xgboost") for component in components):
            y = class_indices  # XGBoost accepts only the labels 0, 1, 2, ...
    weights = {}
    if sample.user_weight is not None:
        weights = dict.fromkeys(find_weight_parameters(estimator), sample.user_weight[rows])
    with config_context(enable_metadata_routing=False):  # weights use step__parameter names
        estimator.fit(X, y, **weights)
    return EstimatorModel(estimator, classes, sample.loss.n_outputs)


def repeat_duplicates(X: Table, sample: Sample, rows: np.ndarray) -> tuple[Table, np.ndarray]:
    """Undo the merging of duplicates: repeat X and `rows` by `sample.multiplicity`."""
    if sample.multiplicity is None:
        return X, rows
    repeated = np.repeat(np.arange(len(rows)), sample.multiplicity[rows])
    return take_rows(X, repeated), rows[repeated]


def prepare_clone(template: Any, seed: int, has_classes: bool) -> Any:
    """Return a single-threaded clone in which every `random_state=None` is replaced by a seed."""
    estimator = clone(template)
    parameters = estimator.get_params()
    overrides: dict[str, Any] = {}
    for path, value in parameters.items():
        prefix, _, name = path.rpartition("__")
        owner = parameters.get(prefix, estimator)
        if name == "random_state" and value is None:
            overrides[path] = derive_seed(seed, path)
        elif name == "task" and isinstance(owner, Learner):
            overrides[path] = "classification" if has_classes else "regression"
        elif name == "n_jobs":
            # None means one thread in scikit-learn, and all threads in LightGBM and XGBoost.
            in_sklearn = type(owner).__module__.startswith("sklearn.")
            if value is not None or not in_sklearn:
                overrides[path] = 1
    return estimator.set_params(**overrides) if overrides else estimator


def find_weight_parameters(estimator: Any) -> list[str]:
    """Return the `fit` parameters for sample weights, or [] if the final step accepts none."""
    if isinstance(steps := getattr(estimator, "steps", None), list):  # a Pipeline
        if not find_weight_parameters(steps[-1][1]):
            return []
        return [f"{name}__{path}" for name, step in steps for path in find_weight_parameters(step)]
    if not hasattr(estimator, "fit"):
        return []
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    kinds = {parameter.kind for parameter in signature(estimator.fit).parameters.values()}
    wrapped = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return find_weight_parameters(wrapped) if Parameter.VAR_KEYWORD in kinds else []
