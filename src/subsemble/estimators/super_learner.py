"""The Super Learner (van der Laan, Polley and Hubbard, 2007): no partition."""

from dataclasses import dataclass

from subsemble.estimators.base import BaseEnsemble
from subsemble.estimators.docstrings import inherit_docstring
from subsemble.estimators.outputs import Classifier, Regressor
from subsemble.model.routers import SingleSubset
from subsemble.runtime.tags import saved_as
from subsemble.training.context import Context
from subsemble.training.data import Data, fit_independent_subsets
from subsemble.training.subsets import Subsets


class SuperLearner(BaseEnsemble):
    """One metalearner over the cross-validated predictions of each learner."""

    def _fit_subsets(self, context: Context, data: Data) -> Subsets:
        return fit_independent_subsets(context, data, SingleSubset(), labels=[0])


@saved_as("SuperLearnerRegressor")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SuperLearnerRegressor(SuperLearner, Regressor):
    """The Super Learner for regression."""


@saved_as("SuperLearnerClassifier")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SuperLearnerClassifier(SuperLearner, Classifier):
    """The Super Learner for two or more classes."""
