"""Subsemble (Sapp, van der Laan and Canny, 2014): random or user-specified subsets."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

from subsemble.data.inputs import check_subset_count
from subsemble.estimators.base import BaseEnsemble
from subsemble.estimators.docstrings import inherit_docstring
from subsemble.estimators.outputs import Classifier, Regressor
from subsemble.model.routers import SingleSubset
from subsemble.runtime.checks import check_choice, check_optional_integers
from subsemble.runtime.tags import saved_as
from subsemble.training.context import Context
from subsemble.training.data import Data
from subsemble.training.subsets import Subsets


@dataclass(eq=False, repr=False, kw_only=True)
class Subsemble(BaseEnsemble):
    """Each learner is fitted on each subset, and one metalearner combines all those fits.

    Parameters
    ----------
    n_subsets : int, optional
        The number of random subsets, unless `subsets` is passed to `fit`. By default 3, or for a
        Dask DataFrame one per partition.
    learners_per_subset : {"all", "one"}, default="all"
        With "one", the learners are assigned to subsets round-robin (R's `divisor`).
    """

    n_subsets: int | None = None
    learners_per_subset: str = "all"

    def check_parameters(self) -> None:
        super().check_parameters()
        check_optional_integers(self, n_subsets=1)
        check_choice("learners_per_subset", self.learners_per_subset, ("all", "one"))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        subsets: Any = None,
        *,
        time: Any = None,
    ) -> Self:
        """Fit the ensemble.

        Parameters
        ----------
        X, y, sample_weight, groups, time
            As for the other families.
        subsets : array of shape (n_rows,), optional
            Each row's subset, in place of a random one.

        Returns
        -------
        self
        """
        arguments = {"y": y, "sample_weight": sample_weight, "groups": groups, "time": time}
        self._fit(X, **arguments, subsets=subsets)
        return self

    def _fit_subsets(self, context: Context, data: Data) -> Subsets:
        labels, libraries = data.list_subset_labels(self.n_subsets), [context.library]
        check_subset_count(len(labels), data.n_rows)
        if self.learners_per_subset == "one":
            libraries = [{name: learner} for name, learner in context.library.items()]
        if len(labels) < len(libraries):
            raise ValueError(
                f"learners_per_subset='one' needs a subset for each of the {len(libraries)} "
                f"learners, but there are {len(labels)}. Raise n_subsets."
            )
        level_one = data.cross_fit_random_subsets(
            context, list(zip(labels, cycle(libraries))), self.n_subsets
        )
        stack = context.fit_stack(level_one, "every subset")
        return Subsets(SingleSubset(), [stack], [level_one], labels)


@saved_as("SubsembleRegressor")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SubsembleRegressor(Subsemble, Regressor):
    """Subsemble for regression."""


@saved_as("SubsembleClassifier")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SubsembleClassifier(Subsemble, Classifier):
    """Subsemble for two or more classes, with stratified subsets."""
