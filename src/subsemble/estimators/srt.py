"""SRT Subsemble (section 4 of the SRT paper): a tree makes the subsets and chooses how many."""

from copy import copy
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from subsemble.estimators.base import RoutedEnsemble
from subsemble.estimators.docstrings import inherit_docstring
from subsemble.estimators.outputs import Classifier, Regressor
from subsemble.inspection import describe_subsets
from subsemble.learners.library import make_library
from subsemble.learners.presets import make_paper_learners
from subsemble.runtime.tags import saved_as
from subsemble.srt.parameters import check_search_parameters, resolve_search_parameters
from subsemble.srt.start import fit_tree
from subsemble.srt.subtrees import SelectedTree, SubTrees
from subsemble.training.context import Context
from subsemble.training.data import Data
from subsemble.training.subsets import ScoredEnsemble, Subsets


@dataclass(eq=False, repr=False, kw_only=True)
class SRT(RoutedEnsemble):
    """A CART tree partitions the rows, and each node gets its own learners and metalearner.

    Parameters
    ----------
    inherit : bool, default=True
        A subset combines its own learners with its ancestors', shrunk toward its parent's weights.
        False is the paper's rule: each subset is independent.
    search : {"full", "greedy", "penalised"}, optional
        Evaluate every sub-tree; stop at the first split that raises the risk; or keep each split
        that gains more than the selection risk's optimism. By default the last, or without
        `inherit` the first.
    split : {"cart", "risk"}, default="cart"
        Choose a split by sums of squares, or among a shortlist by cross-validated risk.
    start_size : int, optional
        First split into partitions of at most this many rows, and start there.
    min_leaf_size, min_split_size, max_depth : int, optional
        The tree's limits, which the splits down to `start_size` ignore. Unset, they are the
        paper's without `inherit`; with it, they and `start_size` follow from the data's shape.
    cp : float, optional
        A branch is kept if it removes this fraction of the root's risk for each of its splits.
    time_limit : float, optional
        Seconds after which `fit` returns the finished models. A warning lists the skipped ones.

    Attributes
    ----------
    subset_counts_, selection_risks_ : ndarray of shape (n_sub_trees,)
        Of each sub-tree explored. The selection risk is optimistic: it is not the model's error.
    cut_by_size_ : ndarray of shape (n_subsets,)
        Whether a subset's last split was forced by `start_size`, and not chosen for its gain.
    """

    inherit: bool = True
    search: str | None = None
    split: str = "cart"
    start_size: int | None = None
    min_leaf_size: int | None = None
    min_split_size: int | None = None
    cp: float | None = None
    max_depth: int | None = None
    time_limit: float | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_search_parameters(self)

    def _fit_subsets(self, context: Context, data: Data) -> Subsets:
        return fit_tree(context, data, resolve_search_parameters(self, context.library, data))

    def _get_time_limit(self) -> float:
        return inf if self.time_limit is None else self.time_limit

    def _set_ensemble(self, subsets: Subsets, result: ScoredEnsemble) -> None:
        super()._set_ensemble(subsets, result)
        assert isinstance(subsets, SelectedTree)
        self.subset_counts_, self.selection_risks_ = subsets.compute_selection_curve()
        self.cut_by_size_ = subsets.mark_forced_leaves()

    def _extract_super_learner(self) -> Self | None:
        """A copy with the root alone. None unless the root is the full Super Learner."""
        state = self._get_training_state()
        root = state.subsets.level_one[0]
        while root.parent is not None:
            root = root.parent
        assert isinstance(state.subsets, SelectedTree)
        tried = {*(fit.learner for fit in root.fits), *root.skip_reasons}
        has_all_learners = tried.issuperset(make_library(self.learners, is_classifier(self)))
        has_all_rows = len(root.sample) == state.n_rows
        if not (has_all_learners and has_all_rows and self.inherit and self.time_limit is None):
            return None
        partitions = [SubTrees(stacks={}, level_one={"": root})]
        tree = replace(state.subsets, splits_above={}, partitions=partitions)
        return copy(self)._refit_stacks(tree)

    def rules(self) -> pd.Series:
        """The rule of each subset, in terms of the column names of X.

        Returns
        -------
        Series of str
            By subset. A rule that ends in "(cut by size)" says where the subset's models apply,
            and is no evidence that its rows differ from others.
        """
        check_is_fitted(self, "encoder_")
        rules = [each.marked_rule for each in describe_subsets(self)]
        return pd.Series(rules, name="rule").rename_axis("subset")


@saved_as("SRTRegressor")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SRTRegressor(SRT, Regressor):
    """SRT Subsemble for regression."""

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """The estimator of the paper's section 5.2. Overrides are as for `set_params`.

        Returns
        -------
        SRTRegressor
        """
        return cls(
            make_paper_learners(),
            metalearner="ols",
            cv=10,
            inherit=False,
            search="full",
            split="cart",
            min_leaf_size=20,
            min_split_size=60,
            cp=0.01,
            max_depth=30,
            bound_predictions=False,
            merge_copies=False,
        ).set_params(**overrides)


@saved_as("SRTClassifier")
@inherit_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class SRTClassifier(SRT, Classifier):
    """SRT Subsemble for two or more classes. Its tree splits on Gini impurity."""
