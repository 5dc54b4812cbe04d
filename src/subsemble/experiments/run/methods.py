"""Build and fit the estimator that a method of the config describes."""

import pkgutil
from inspect import Parameter, signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

import subsemble
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.config.ensembles import ENSEMBLES
from subsemble.experiments.run.preprocessing import add_preprocessing
from subsemble.experiments.run.rows import LabeledData, TrainTestSplit
from subsemble.runtime.checks import check_choice

_IMPORT_PATHS = ENSEMBLES | {
    "autogluon": "subsemble.experiments.run.peers.AutoGluon",
    "average_mixture": "subsemble.experiments.run.mixtures.AverageMixture*",
    "sklearn_stacking": "subsemble.experiments.run.peers.make_sklearn_stacking",
}


def build_trial_estimator(spec: Spec, split: TrainTestSplit, seed: int, threads: int) -> Any:
    """Build the estimator, set its seeds and `n_jobs`, and add the preprocessing that it needs."""
    task, X = split.task, split.train.X
    estimator = build_estimator(spec, task)
    if (is_regressor if task == "classification" else is_classifier)(estimator):
        raise ValueError(f"{spec['estimator']} does not support {task}")
    name, parameters = spec["estimator"], estimator.get_params()
    defaults = {key: seed for key in parameters if _is_unseeded(key, parameters, name)}
    # Unset, n_jobs means one thread in scikit-learn, and all threads in LightGBM and XGBoost.
    is_unset = parameters.get("n_jobs", 1) is None
    if is_unset and (threads > 1 or not estimator.__module__.startswith("sklearn.")):
        defaults["n_jobs"] = threads
    if defaults:
        estimator.set_params(**defaults)
    if name in (*ENSEMBLES, "autogluon") or _is_learner(name):
        return estimator
    if all(map(_is_complete_and_numeric, (X, split.test.X))):
        return estimator
    return add_preprocessing(estimator, pd.concat([X, split.test.X]))


def _is_complete_and_numeric(X: pd.DataFrame) -> bool:
    return (values := X.to_numpy()).dtype.kind in "iuf" and not np.isnan(values).any()


def _is_unseeded(key: str, parameters: dict[str, Any], name: str) -> bool:
    """The ensembles seed their built-in learners themselves."""
    owner, _, setting = key.rpartition("__")
    is_built_in = type(parameters.get(owner)).__module__.startswith("subsemble.learners")
    is_unset = setting == "random_state" and parameters[key] is None
    return is_unset and not (name in ENSEMBLES and is_built_in)


def build_estimator(spec: Spec, task: str) -> Any:
    """Instantiate `spec`, whose settings may describe nested estimators."""
    name, settings = spec["estimator"], spec.get("settings", {})
    settings = {key: _resolve_setting(value, task) for key, value in settings.items()}
    # Only `set_params` accepts the parameters of nested estimators.
    parts = [key for key, value in settings.items() if "__" in key or value == "drop"]
    nested = {key: settings.pop(key) for key in parts}
    if task == "survival" and "." not in name:
        return _build_survival_estimator(name, settings | nested)
    if name in ("autogluon", "sklearn_stacking") or _is_learner(name):
        settings["task"] = task
    estimator = _resolve_factory(name, task)(**settings)
    return estimator.set_params(**nested) if nested else estimator


def _build_survival_estimator(name: str, settings: Spec) -> Any:
    """A learner on its own is a Super Learner of only that learner."""
    if name == "super_learner":
        return subsemble.SuperLearnerSurvival().set_params(**settings)
    if not _is_learner(name):
        raise ValueError(f"{name} does not support an `event`. Use super_learner, or one learner")
    parameters = {f"{name}__{key}": value for key, value in settings.items()}
    return subsemble.SuperLearnerSurvival([name]).set_params(**parameters)


def fit_estimator(estimator: Any, data: LabeledData) -> None:
    """Pass the weights, and also the groups and time if the estimator accepts them."""
    arguments = {}
    if "weights" in data.roles:
        arguments[get_weight_keyword(estimator)] = data.roles["weights"]
    if "groups" in data.roles and (keyword := _find_fit_keyword(estimator, "groups")):
        arguments[keyword] = data.roles["groups"]
    # A splitter as `cv` sets the folds itself.
    has_fold_count = isinstance(getattr(estimator, "cv", ""), int | None)
    if "time" in data.roles and has_fold_count and "time" in signature(estimator.fit).parameters:
        arguments["time"] = data.roles["time"]
    y = data.y
    if "event" in data.roles:  # scikit-survival's format
        y = np.asarray(np.rec.fromarrays([data.roles["event"] != 0, y], names="event,time"))  # type: ignore[call-overload]
    estimator.fit(data.X, y, **arguments)


def get_weight_keyword(estimator: Any) -> str:
    if keyword := _find_fit_keyword(estimator, "sample_weight"):
        return keyword
    raise ValueError("the data set has weights, and this estimator's fit takes no sample_weight")


def _find_fit_keyword(estimator: Any, name: str) -> str | None:
    """Return the keyword under which `fit` accepts `name`, or None."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = _find_fit_keyword(last, name)
        return f"{step}__{inner}" if inner else None
    parameters = signature(estimator.fit).parameters
    is_forwarded = any(each.kind is Parameter.VAR_KEYWORD for each in parameters.values())
    if name == "groups":
        is_forwarded = isinstance(estimator, GridSearchCV | RandomizedSearchCV)
    return name if name in parameters or is_forwarded else None


def make_random_subsemble(srt: Any, n_subsets: int) -> Any:
    """Return a random Subsemble with an SRT estimator's learners, folds, metalearner and seed."""
    family = subsemble.SubsembleClassifier if is_classifier(srt) else subsemble.SubsembleRegressor
    shared = family().get_params(deep=False).keys() & srt.get_params(deep=False).keys()
    return clone(family(n_subsets=n_subsets, **{name: getattr(srt, name) for name in shared}))


def _is_learner(name: str) -> bool:
    return "." not in name and name not in _IMPORT_PATHS


def _resolve_factory(name: str, task: str) -> Any:
    if _is_learner(name):
        from subsemble.learners import BUILT_IN  # late, as a peer's environment has no Numba

        check_choice("estimator", name, [*_IMPORT_PATHS, *BUILT_IN])
        return BUILT_IN[name]
    suffix = "Regressor" if task == "regression" else "Classifier"
    path = _IMPORT_PATHS.get(name, name).replace("*", suffix)
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"estimator {path} cannot be imported: {error}") from error


def _resolve_setting(value: Any, task: str) -> Any:
    match value:
        case {"estimator": str()}:
            for key in value:
                check_choice("a key beside `estimator`", key, ["estimator", "name", "settings"])
            estimator = build_estimator(value, task)
            return (value["name"], estimator) if "name" in value else estimator
        case list():
            return [_resolve_setting(item, task) for item in value]
    return value
