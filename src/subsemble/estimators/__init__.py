"""The four families as scikit-learn estimators."""

from subsemble.estimators.random_subsemble import SubsembleClassifier, SubsembleRegressor
from subsemble.estimators.srt import SRTClassifier, SRTRegressor
from subsemble.estimators.super_learner import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.estimators.supervised_subsemble import (
    SupervisedSubsembleClassifier,
    SupervisedSubsembleRegressor,
)

__all__ = [
    "SRTClassifier",
    "SRTRegressor",
    "SubsembleClassifier",
    "SubsembleRegressor",
    "SuperLearnerClassifier",
    "SuperLearnerRegressor",
    "SupervisedSubsembleClassifier",
    "SupervisedSubsembleRegressor",
]
