"""Super Learner, Subsemble and Supervised Regression Tree (SRT) Subsemble."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "SRTClassifier",
    "SRTRegressor",
    "SubsembleClassifier",
    "SubsembleRegressor",
    "SuperLearnerClassifier",
    "SuperLearnerRegressor",
    "SuperLearnerSurvival",
    "SupervisedSubsembleClassifier",
    "SupervisedSubsembleRegressor",
    "evaluate",
    "load",
    "save",
]

if TYPE_CHECKING:
    from subsemble.estimators import (
        SRTClassifier,
        SRTRegressor,
        SubsembleClassifier,
        SubsembleRegressor,
        SuperLearnerClassifier,
        SuperLearnerRegressor,
        SupervisedSubsembleClassifier,
        SupervisedSubsembleRegressor,
    )
    from subsemble.evaluation import evaluate
    from subsemble.saving.archive import load, save
    from subsemble.survival import SuperLearnerSurvival
else:
    # Loaded on first use, so that `subsemble --help` and light workflow jobs skip scikit-learn.

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = {"load": "saving.archive", "save": "saving.archive", "evaluate": "evaluation"}
        modules["SuperLearnerSurvival"] = "survival"
        return getattr(import_module(f"{__name__}.{modules.get(name, 'estimators')}"), name)

    def __dir__() -> list[str]:
        return __all__
