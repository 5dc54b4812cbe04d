"""The scikit-learn estimator interface of the built-in learners, for use outside an ensemble."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from subsemble.data.inputs import Inputs, check_classes, check_not_empty
from subsemble.data.sample import Features, Sample
from subsemble.data.tables import as_table
from subsemble.data.validation import detect_dependence, group_dependent_rows
from subsemble.learners.models import Model
from subsemble.losses import ClassLogLoss, SquaredError
from subsemble.preprocessing.encoding import Encoder
from subsemble.runtime.checks import check_choice
from subsemble.runtime.seeds import draw_seed
from subsemble.runtime.threads import limit_native_threads


@dataclass(eq=False, repr=False, kw_only=True)
class Standalone(BaseEstimator):
    """`fit` and `predict` for a learner outside an ensemble, or at the end of a Pipeline.

    Parameters
    ----------
    task : {"regression", "classification"}, optional
        By default "classification" if y has a string, categorical or boolean dtype, otherwise
        "regression". An ensemble sets it to its own task.
    random_state : int, optional
    """

    task: str | None = None
    random_state: Any = None

    def check_parameters(self) -> None:
        """Raise ValueError if a parameter is invalid."""

    def fit_standalone(self, sample: Sample, seed: int) -> Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit this learner without an ensemble. X may be any table that the ensembles accept."""
        self.check_parameters()
        check_choice("task", self.task, (None, "regression", "classification"))
        has_classes = self.task == "classification" if self.task else _has_class_labels(y)
        inputs = Inputs.from_arguments(as_table(X), has_classes, y, sample_weight)
        rows = inputs.take(inputs.nonzero_rows)
        check_not_empty(len(rows))
        if hasattr(self, "classes_"):
            delattr(self, "classes_")
        if has_classes:
            self.classes_ = np.unique(inputs.y)
            check_classes(self.classes_, rows.y)
        loss = ClassLogLoss(self.classes_) if has_classes else SquaredError()
        ids = np.arange(len(rows))
        self.encoder_ = Encoder.fit(rows.table, ids)
        sample = rows.to_sample(self.encoder_, loss, ids)
        seed = draw_seed(self.random_state)
        with limit_native_threads():
            sample, _ = group_dependent_rows(sample, detect_dependence(sample))
            self.model_ = self.fit_standalone(sample, seed)
        set_feature_attributes(self, self.encoder_)
        return self

    def _is_classifier(self) -> bool:
        return self.task == "classification" or (self.task is None and hasattr(self, "classes_"))

    def _predict_outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        table = self.encoder_.select_columns(as_table(X), type(self).__name__)
        with limit_native_threads():
            return self.model_.predict(Features.from_table(self.encoder_, table))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target, or the most probable class, of each row."""
        outputs = self._predict_outputs(X)
        return self.classes_[outputs.argmax(axis=1)] if self._is_classifier() else outputs[:, 0]

    @available_if(_is_classifier)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes), in the order of `classes_`."""
        return self._predict_outputs(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R squared for regression, or the accuracy for classification."""
        from sklearn.metrics import accuracy_score, r2_score  # slow to import

        metric = accuracy_score if self._is_classifier() else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        if self._is_classifier():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


def set_feature_attributes(estimator: Any, encoder: Encoder) -> None:
    """Set scikit-learn's `n_features_in_` and `feature_names_in_` attributes."""
    estimator.n_features_in_ = len(encoder.columns)
    if encoder.has_names:
        estimator.feature_names_in_ = np.array(encoder.names, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def _has_class_labels(y: Any) -> bool:
    dtype = pd.api.types.infer_dtype(y if isinstance(y, pd.Series) else np.ravel(np.asarray(y)))
    return dtype in ("string", "categorical", "boolean")
