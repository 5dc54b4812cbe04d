"""The scikit-learn parameters that all families have in common."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags

from subsemble.data.folds import check_cv
from subsemble.learners.library import check_estimator, make_library, resolve_learners
from subsemble.runtime.checks import check_choice
from subsemble.training.metalearners import METALEARNERS


class LearnerParameters(BaseEstimator):
    """Exposes the entries of `learners` as nested parameters."""

    learners: Any

    def _resolve_learners(self, learners: Any) -> list[tuple[str, Any]]:
        return resolve_learners(learners)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        try:
            pairs = self._resolve_learners(self.learners) if deep else []
        except ValueError:  # `fit` reports it; scikit-learn wants no error here
            return params
        for name, learner in pairs:
            params.setdefault(name, learner)
            if hasattr(learner, "get_params") and not isinstance(learner, type):
                params.update({f"{name}__{k}": v for k, v in learner.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        self.learners = params.pop("learners", self.learners)
        own = super().get_params(deep=False)
        if any(key.partition("__")[0] not in own for key in params):
            # A name resolves to a new learner each time, so it is replaced by the instance.
            pairs = self._resolve_learners(self.learners)
            pairs = [(name, old if name in own else params.pop(name, old)) for name, old in pairs]
            self.learners = self._resolve_learners(pairs)
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class Parameters(LearnerParameters):
    """A dataclass writes the inert `__init__` that scikit-learn requires.

    Parameters
    ----------
    learners : list or "thorough", optional
        Built-in names, estimators, or (name, estimator) pairs. Set theirs with `name__parameter`.
        "thorough" is a larger and slower library than the default, and it stores training rows.
    metalearner : str or estimator, default="auto"
        "convex", "log_odds", "nnls", "nonnegative", "ols", "auc", "best", "average", or any
        estimator. "auto" is "convex", or for classes mostly "log_odds".
    cv : int, splitter or list of index pairs, optional
        By default 5 folds; 3 beyond 25,000 rows, and 2 beyond 500,000.
    passthrough : bool, default=False
        Also pass the encoded columns of X to the metalearner, which must be an estimator.
    clip_outliers : bool, default=False
        Clip the outliers in y that X does not predict to the range of the rest, with a warning.
    bound_predictions : bool, default=True
        Clip predictions to the bounds of y, and a subset's models to its target range. Beyond the
        training range of a column, extrapolate only the trends that held-out rows confirm.
    merge_copies : bool, default=True
        Detect duplicates and repeated measurements of one unit, and keep them in one fold.
        Exact duplicates become one row of greater weight.
    pilot : bool, default=True
        On large tables, evaluate costly learners on one fold and SRT's partitions on two of them
        first, and skip the remainder if the risk decreases too little.
    keep_level_one : bool, default=False
        Keep the training data and every fit, for `level_one`, `predict_learners`, `folds` and
        `with_metalearner`.
    memory : path or joblib.Memory, optional
        A directory that caches each finished fit, so that a second run resumes. It contains
        training data.
    n_jobs : int, optional
        The total core count, 1 by default; -1 uses every core. The result does not depend on it.
    random_state : int, optional
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    n_subsets_ : int
    risk_ : float
        An estimate of the risk on new rows, from the held-out errors and their optimism.
    validation_ : str
        The population of rows that `risk_` refers to, and the folds that estimate it.
    constant_risk_ : float
        The risk of the best constant, such as the mean, as a baseline for `risk_`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        If the columns of X had names.
    """

    learners: Any = None
    _: KW_ONLY
    metalearner: Any = "auto"
    cv: Any = None
    passthrough: bool = False
    clip_outliers: bool = False
    bound_predictions: bool = True
    merge_copies: bool = True
    pilot: bool = True
    keep_level_one: bool = False
    memory: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def check_parameters(self) -> None:
        """Raise ValueError for parameters that are invalid for any data. `fit` calls it first."""
        library = make_library(self.learners, is_classifier(self))
        if conflicts := set(library).intersection(super().get_params(deep=False)):
            raise ValueError(f"A learner cannot be named like a parameter: {sorted(conflicts)}.")
        for name in ("passthrough", "clip_outliers", "bound_predictions", "merge_copies", "pilot"):
            check_choice(name, getattr(self, name), (True, False))
        if isinstance(self.metalearner, str):
            check_choice("metalearner", self.metalearner, METALEARNERS)
            if self.passthrough:
                raise ValueError("passthrough=True needs an estimator as the metalearner.")
        else:
            check_estimator("The metalearner", self.metalearner, is_classifier(self))
        check_cv(self.cv)
