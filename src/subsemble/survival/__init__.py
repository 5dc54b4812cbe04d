"""The Super Learner for right-censored outcomes."""

from subsemble.survival.cox import Cox, KaplanMeier
from subsemble.survival.estimator import SuperLearnerSurvival

__all__ = ["Cox", "KaplanMeier", "SuperLearnerSurvival"]
