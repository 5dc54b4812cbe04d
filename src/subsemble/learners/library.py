"""Resolves and validates the `learners` parameter, and builds the library from it."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier, is_regressor

from subsemble.learners.base import BUILT_IN, Learner
from subsemble.learners.external import External, find_weight_parameters, prepare_clone
from subsemble.learners.presets import DEFAULT_LEARNERS, PRESETS
from subsemble.runtime.checks import check_choice

type Library = dict[str, Learner]


def resolve_learners(learners: Any, extras: Mapping[str, Any] = {}) -> list[tuple[str, Any]]:
    """Return (name, estimator) pairs. Built-in names are instantiated, and duplicates numbered.

    `extras` maps further names to their factories.
    """
    factories = BUILT_IN | dict(extras)
    if learners is None:
        learners = DEFAULT_LEARNERS
    elif isinstance(learners, str) and learners in PRESETS:
        learners = PRESETS[learners]()
    if not isinstance(learners, list | tuple) or not learners:
        raise ValueError(
            "learners must be a list of names or (name, estimator) pairs, or 'thorough', "
            f"not {learners!r}."
        )
    pairs: dict[str, Any] = {}
    for entry in learners:
        if isinstance(entry, list | tuple) and len(entry) == 2:
            name, learner = entry
        elif isinstance(entry, str):
            name, learner = entry, entry
        else:
            name, learner = getattr(entry, "__name__", type(entry).__name__).lower(), entry
        if isinstance(learner, str) and learner != "drop":
            check_choice("A learner's name", learner, factories)
            learner = factories[learner]()
        if not isinstance(name, str) or "__" in name:
            raise ValueError(f"A learner's name must be a string without '__', not {name!r}.")
        candidates = (f"{name}_{i}" if i > 1 else name for i in range(1, len(pairs) + 2))
        pairs[next(key for key in candidates if key not in pairs)] = learner
    return list(pairs.items())


def make_library(learners: Any, has_classes: bool) -> Library:
    library: Library = {}
    for name, learner in resolve_learners(learners):
        if isinstance(learner, Learner):
            try:
                learner.check_parameters()
            except ValueError as error:
                raise ValueError(f"In learner {name!r}, {error}") from None
            library[name] = learner
        elif not isinstance(learner, str):
            check_estimator(f"Learner {name!r}", learner, has_classes)
            library[name] = External(learner)
    if not library:
        raise ValueError("All learners are dropped; keep at least one.")
    return library


def check_estimator(role: str, estimator: Any, has_classes: bool) -> None:
    methods = ("fit", "predict", "get_params")
    if isinstance(estimator, type) or not all(hasattr(estimator, method) for method in methods):
        raise ValueError(
            f"{role} must be an instance of a scikit-learn estimator, not {estimator!r}."
        )
    estimator = prepare_clone(estimator, 0, has_classes)  # sets the `task` of built-in learners
    has_wrong_type = is_regressor if has_classes else is_classifier
    if hasattr(estimator, "__sklearn_tags__") and has_wrong_type(estimator):
        raise ValueError(f"{role} must be a {'classifier' if has_classes else 'regressor'}.")


def check_library_supports_weights(library: Library, metalearner: Any) -> None:
    """Raise ValueError if an estimator would have to be fitted without `sample_weight`."""
    for name, learner in library.items():
        if isinstance(learner, External):
            check_supports_weights(f"Learner {name!r}", learner.estimator)
    if not isinstance(metalearner, str):
        check_supports_weights("The metalearner", metalearner)


def check_supports_weights(role: str, estimator: Any) -> None:
    if not find_weight_parameters(estimator):
        raise ValueError(
            f"{role} ({type(estimator).__name__}) takes no sample_weight. "
            "Replace it, or fit without weights."
        )
