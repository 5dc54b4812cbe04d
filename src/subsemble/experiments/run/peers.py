"""The benchmark's peers that need more than an import path in the config."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def make_sklearn_stacking(task: str, **settings: Any) -> Any:
    """scikit-learn's stacking of a linear model, a random forest and histogram boosting."""
    is_regression = task == "regression"
    suffix = "Regressor" if is_regression else "Classifier"
    linear = linear_model.RidgeCV() if is_regression else linear_model.LogisticRegression()
    learners = [
        ("linear", make_pipeline(StandardScaler(), linear)),
        ("forest", getattr(ensemble, f"RandomForest{suffix}")()),
        ("boosting", getattr(ensemble, f"HistGradientBoosting{suffix}")()),
    ]
    return getattr(ensemble, f"Stacking{suffix}")(learners).set_params(**settings)


class AutoGluon(BaseEstimator):
    """AutoGluon's TabularPredictor, trained for the loss that it is scored on."""

    def __init__(
        self,
        task: str,
        presets: str = "medium_quality",
        time_limit: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        from autogluon.tabular import TabularPredictor

        # Import these now, so that the timed fit does not.
        for package in ("catboost", "fastai.tabular.all", "lightgbm", "torch", "xgboost"):
            with suppress(ImportError):
                import_module(package)
        self._predictor_class = TabularPredictor
        self.task = task
        self.presets = presets
        self.time_limit = time_limit
        self.n_jobs = n_jobs

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        problem, metric = "regression", "mean_squared_error"
        if self.task == "classification":
            self.classes_ = np.unique(y)
            problem, metric = "binary" if len(self.classes_) == 2 else "multiclass", "log_loss"
        self.directory_ = TemporaryDirectory()
        path = str(Path(self.directory_.name, "models"))
        self.predictor_ = self._predictor_class("__target__", problem, metric, path, verbosity=0)
        self.predictor_.fit(
            X.assign(__target__=y),
            presets=self.presets,
            time_limit=self.time_limit,
            num_cpus=self.n_jobs,
            dynamic_stacking=False,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        self.predictor_.persist()  # Otherwise each prediction loads the models from disk.
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.predictor_.predict(X).to_numpy()

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.predictor_.predict_proba(X)[self.classes_].to_numpy()
