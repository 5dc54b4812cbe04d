"""Supervised Subsemble (section 3 of the SRT paper): the subset is a function of X."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from subsemble.estimators.base import RoutedEnsemble
from subsemble.estimators.docstrings import inherit_docstring
from subsemble.estimators.outputs import Classifier, Regressor
from subsemble.partition.partitioners import fit_partitioner
from subsemble.runtime.checks import check_number
from subsemble.runtime.tags import saved_as
from subsemble.training.context import Context
from subsemble.training.data import Data, fit_independent_subsets
from subsemble.training.subsets import Subsets


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedSubsemble(RoutedEnsemble):
    """Each subset gets its own learners and metalearner, from its own rows alone.

    Parameters
    ----------
    partitioner : str, int or estimator, default="kmeans"
        "kmeans"; "tree"; the name or position of a column, such as a site; or an estimator whose
        `apply` or `predict` returns one label per row.
    n_subsets : int, default=3
        For "kmeans" and "tree", which make fewer where a subset would be too small.

    Attributes
    ----------
    subset_labels_ : list
    """

    partitioner: Any = "kmeans"
    n_subsets: int = 3

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("n_subsets", self.n_subsets, 1, integer=True)
        labels_rows = any(hasattr(self.partitioner, name) for name in ("apply", "predict", "steps"))
        is_estimator = hasattr(self.partitioner, "fit") and labels_rows
        if not (is_estimator or isinstance(self.partitioner, str | Integral)):
            raise ValueError(
                "partitioner must be 'kmeans', 'tree', a column's name or position, or an "
                f"estimator with apply or predict, not a {type(self.partitioner).__name__}."
            )

    def _requires_table(self) -> bool:
        return hasattr(self.partitioner, "fit")

    def _fit_subsets(self, context: Context, data: Data) -> Subsets:
        router, labels = fit_partitioner(self.partitioner, self.n_subsets, context, data)
        subsets = fit_independent_subsets(context, data, router, labels)
        self.subset_labels_ = labels
        return subsets


@saved_as("SupervisedSubsembleRegressor")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedSubsembleRegressor(SupervisedSubsemble, Regressor):
    """Supervised Subsemble for regression."""


@saved_as("SupervisedSubsembleClassifier")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedSubsembleClassifier(SupervisedSubsemble, Classifier):
    """Supervised Subsemble for two or more classes."""
