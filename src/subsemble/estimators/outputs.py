"""The prediction methods of the regressors and the classifiers, in memory and on a cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from subsemble.data.tables import is_dask
from subsemble.estimators.base import BaseEnsemble
from subsemble.losses import Loss, make_loss
from subsemble.model.prediction import predict_table
from subsemble.runtime.checks import check_choice, check_number
from subsemble.training.metalearners import Metalearner


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, BaseEnsemble):
    """An ensemble for a numeric target.

    Parameters
    ----------
    loss : str, default="squared_error"
        What is estimated. The mean: "squared_error"; "poisson" for counts and costs, y >= 0; or
        "log_loss" for fractions, y from 0 to 1. The median: "absolute_error". Or "quantile".
    quantile : float, default=0.5
        For `loss="quantile"`.
    prediction_intervals : bool, default=True
        Fit the error model of `predict_interval`. False is noticeably faster on small tables.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from subsemble import SRTRegressor
    >>> X, y = make_friedman1(300, noise=1, random_state=0)
    >>> model = SRTRegressor(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.5
    True
    >>> model.predict_interval(X[200:], level=0.9).shape
    (100, 2)
    """

    loss: str = "squared_error"
    quantile: float = 0.5
    prediction_intervals: bool = True

    def check_parameters(self) -> None:
        super().check_parameters()
        check_choice("prediction_intervals", self.prediction_intervals, (True, False))
        Metalearner.from_params(self, self._make_loss(), seed=0)  # checks that it supports the loss

    def _make_loss(self) -> Loss:
        return make_loss(self.loss, self.quantile)

    def predict(self, X: Any) -> Any:
        """Predict each row.

        Returns
        -------
        ndarray of shape (n_rows,)
            For a Dask DataFrame, a lazy Series.
        """
        outputs = _predict_outputs(self, X, ["prediction"])
        return outputs["prediction"] if is_dask(X) else outputs[:, 0]

    def predict_interval(self, X: Any, level: float = 0.9, *, with_prediction: bool = False) -> Any:
        """An interval that contains each row's target with probability `level`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        level : float, default=0.9
            From 0.01 to 0.999.
        with_prediction : bool, default=False
            Return the prediction as a first column. That is faster than a call of `predict`.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper ends; for a Dask DataFrame, a lazy DataFrame.
        """
        check_is_fitted(self, "encoder_")
        check_number("level", level, 0.01, 0.999)
        if self.ensemble_.intervals is None:
            raise ValueError("The model has no intervals. Fit it with prediction_intervals=True.")
        outputs = _predict_outputs(self, X, ["prediction", "lower", "upper"], level)
        if with_prediction:
            return outputs
        return outputs[["lower", "upper"]] if is_dask(X) else outputs[:, 1:]


class Classifier(ClassifierMixin, BaseEnsemble):
    """An ensemble for two or more classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted, as scikit-learn requires.
    class_order_ : ndarray of shape (n_classes,)
        Indices into `classes_`, in the order in which reports and plots list them: that of an
        ordered categorical y.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from subsemble import SRTClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SRTClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def predict_proba(self, X: Any) -> Any:
        """Each class's probability.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`; for a Dask DataFrame, a lazy DataFrame.
        """
        check_is_fitted(self, "encoder_")
        return _predict_outputs(self, X, self.classes_)

    def predict(self, X: Any) -> Any:
        """The most probable class of each row.

        Returns
        -------
        ndarray of shape (n_rows,)
            For a Dask DataFrame, a lazy Series.
        """
        probabilities = self.predict_proba(X)
        if not is_dask(X):
            return self.classes_[probabilities.argmax(axis=1)]
        from subsemble.cluster.prediction import select_classes

        return select_classes(probabilities, self.classes_)


def predict_together(estimators: list[Any], X: Any) -> list[np.ndarray]:
    """Predict with a fit and its `with_metalearner` copies, evaluating each shared model once.

    Returns
    -------
    list of ndarray of shape (n_rows, n_outputs)
        For each estimator, one column, or the probabilities of its `classes_`.
    """
    first, ensembles = estimators[0], [estimator.ensemble_ for estimator in estimators]
    outputs = predict_table(ensembles, first.encoder_, first._select_columns(X), None, first.n_jobs)
    return np.hsplit(outputs, len(estimators))


def _predict_outputs(model: BaseEnsemble, X: Any, names: Any, level: float | None = None) -> Any:
    """An array; for a Dask DataFrame, a lazy DataFrame with the columns `names`."""
    if is_dask(X):
        from subsemble.cluster.prediction import predict_lazily

        check_is_fitted(model, "encoder_")
        return predict_lazily(model.ensemble_, model.encoder_, X, level, names)
    table = model._select_columns(X)
    return predict_table([model.ensemble_], model.encoder_, table, level, model.n_jobs, warn=True)
