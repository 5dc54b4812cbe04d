"""The `fit` of every family: partition the rows, cross-fit the learners, and combine them."""

import time
from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from subsemble.data.inputs import Inputs, get_class_order
from subsemble.data.tables import as_table, is_dask, take_rows
from subsemble.estimators.inspection import Inspection
from subsemble.estimators.parameters import Parameters
from subsemble.learners.adapter import set_feature_attributes
from subsemble.learners.external import External
from subsemble.learners.library import Library, check_library_supports_weights, make_library
from subsemble.losses import Loss
from subsemble.runtime.seeds import draw_seed
from subsemble.runtime.threads import limit_native_threads
from subsemble.training.context import Context
from subsemble.training.data import Data
from subsemble.training.fitting import fit_ensemble, open_context
from subsemble.training.local import LocalData
from subsemble.training.metalearners import Metalearner
from subsemble.training.out_of_fold import predict_out_of_fold
from subsemble.training.subsets import ScoredEnsemble, Subsets


class BaseEnsemble(Inspection, Parameters):
    """A family adds its parameters and `_fit_subsets`; `Regressor` and `Classifier` the output."""

    def _fit_subsets(self, context: Context, data: Data) -> Subsets:
        raise NotImplementedError

    def _make_loss(self) -> Loss | None:
        """None for a classifier, whose loss depends on the classes in y."""
        return None

    def _requires_table(self) -> bool:
        """Whether the family itself passes the unencoded table to an estimator."""
        return False

    def _get_time_limit(self) -> float:
        return inf

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, time: Any = None
    ) -> Self:
        """Fit the ensemble.

        Parameters
        ----------
        X : DataFrame, Dask DataFrame or array of shape (n_rows, n_columns)
            Numbers, text, categories, booleans and dates, with or without missing values.
        y : array of shape (n_rows,)
        sample_weight : array of shape (n_rows,), optional
            Used in the partition, the learners, the metalearner and every risk.
        groups : array of shape (n_rows,), optional
            Rows with the same id stay in one fold.
        time : array of shape (n_rows,), optional
            Dates or numbers. Each fold then trains on the past and holds out the next period, so
            that the weights, `risk_` and the intervals describe forecasts.

        Returns
        -------
        self
        """
        self._fit(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
        return self

    def cross_fit_predict(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, time: Any = None
    ) -> np.ndarray:
        """Fit the ensemble, and predict each row from the learners and weights of other folds.

        The parameters are those of `fit`, and no learner is fitted more often. The model does not
        store the result. A partition is fitted on all rows, so only the Super Learner and the
        random Subsemble use nothing of a row's target.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            Predictions, or the probabilities of `classes_`. NaN for a row that no fold holds out,
            as in the first period of `time`.
        """
        if is_dask(X):
            raise ValueError("cross_fit_predict needs a table in memory, not a Dask DataFrame.")
        arguments = {"y": y, "sample_weight": sample_weight, "groups": groups, "time": time}
        data, subsets = self._fit(X, needs_level_one=True, **arguments)
        assert isinstance(data, LocalData)
        ensemble, is_unused = self.ensemble_, data.row_ids < 0
        with limit_native_threads():
            metalearner = Metalearner.from_params(self, ensemble.loss, data.seed)
            predictions = predict_out_of_fold(subsets, metalearner, data.n_rows)[data.row_ids]
            if is_unused.any():  # No model was trained on a row of weight 0.
                unused = take_rows(as_table(X), np.flatnonzero(is_unused))
                predictions[is_unused] = ensemble.predict(self._encode_features(unused))
        predictions = ensemble.loss.clip_predictions(np.clip(predictions, *ensemble.bounds))
        return predictions if ensemble.loss.has_classes else predictions[:, 0]

    def _fit(self, X: Any, needs_level_one: bool = False, **arguments: Any) -> tuple[Data, Subsets]:
        self.check_parameters()
        deadline = time.time() + self._get_time_limit()
        library = make_library(self.learners, is_classifier(self))
        with limit_native_threads():
            data = self._load_data(X, arguments, library)
            with open_context(self, data, library, deadline) as context:
                context.keeps_level_one |= needs_level_one
                subsets = self._fit_subsets(context, data)
                subsets = subsets if self.keep_level_one else subsets.drop_unused_models()
                result = fit_ensemble(context, data, subsets, self._has_intervals)
        self._set_ensemble(subsets, result)
        self.encoder_, self.validation_ = data.subsample.features.encoder, data.validation
        set_feature_attributes(self, self.encoder_)
        if (loss := result.ensemble.loss).has_classes:
            self.classes_ = loss.decode(np.arange(loss.n_outputs))
            self.class_order_ = get_class_order(arguments["y"], self.classes_)
        self._training_state = None
        if self.keep_level_one:
            assert isinstance(data, LocalData)
            self._training_state = data.make_training_state(subsets)
        context.report.warn()
        return data, subsets

    def _load_data(self, X: Any, arguments: dict[str, Any], library: Library) -> Data:
        has_external = any(isinstance(learner, External) for learner in library.values())
        options: dict[str, Any] = {
            # With a time limit, the first fold may be the only one, so it gets most of the rows.
            "cv": 5 if self.cv is None and self._get_time_limit() < inf else self.cv,
            "seed": draw_seed(self.random_state),
            "keep_table": has_external or self._requires_table(),
            "merge_copies": self.merge_copies,
        }
        if not is_dask(X):
            inputs = Inputs.from_arguments(as_table(X), is_classifier(self), **arguments)
            return LocalData(inputs, self._make_loss(), **options)
        from subsemble.cluster.data import ClusterData

        if self.keep_level_one:
            raise ValueError("With a Dask DataFrame, keep_level_one must be False.")
        return ClusterData(X, arguments, self._make_loss(), **options)

    @property
    def _has_intervals(self) -> bool:
        return getattr(self, "prediction_intervals", False)

    def _set_ensemble(self, subsets: Subsets, result: ScoredEnsemble) -> None:
        """Set the fitted attributes that depend on the metalearner."""
        self.ensemble_, self.risk_, self.constant_risk_ = result
        self.n_subsets_ = len(subsets.labels or subsets.stacks)

    def _refit_stacks(self, subsets: Subsets) -> Self:
        """Fit the current `metalearner` on the level-one data of `subsets`, in place."""
        state = self._get_training_state()
        with limit_native_threads():
            subsets = subsets.refit(Metalearner.from_params(self, self.ensemble_.loss, state.seed))
            result = subsets.build_ensemble(self.ensemble_, state.seed, self._has_intervals)
        self._set_ensemble(subsets, result)
        self._training_state = replace(state, subsets=subsets.drop_stacks())
        return self

    def with_metalearner(self, metalearner: Any) -> Self:
        """A fitted copy with another metalearner. It needs `keep_level_one=True`.

        Parameters
        ----------
        metalearner : str or estimator

        Returns
        -------
        estimator
            Of the same class. No learner is refitted.
        """
        state, other = self._get_training_state(), copy(self)
        other.metalearner = metalearner
        other.passthrough = self.passthrough and not isinstance(metalearner, str)
        other.check_parameters()
        if state.is_weighted:
            check_library_supports_weights({}, metalearner)
        return other._refit_stacks(state.subsets)


class RoutedEnsemble(BaseEnsemble):
    """A family in which a row's subset is a function of X."""

    def apply(self, X: Any) -> np.ndarray:
        """Each row's subset.

        Returns
        -------
        ndarray of shape (n_rows,)
            The subset's index, or -1 for a row that belongs to none.
        """
        features = self._encode_features(X)
        return self.ensemble_.router.apply(features)
