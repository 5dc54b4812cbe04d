"""`SuperLearnerSurvival`: a convex combination of survival curves."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from subsemble.data.folds import Folds, assign_stratified_folds, check_cv
from subsemble.data.inputs import Inputs
from subsemble.data.sample import Features, Sample
from subsemble.data.tables import as_table
from subsemble.estimators.parameters import LearnerParameters
from subsemble.learners.adapter import set_feature_attributes
from subsemble.learners.boosting.learner import Boosting
from subsemble.learners.external import External
from subsemble.learners.library import (
    Library,
    check_library_supports_weights,
    make_library,
    resolve_learners,
)
from subsemble.learners.mlp.learner import NeuralNetwork
from subsemble.learners.trees.forest import Forest
from subsemble.losses import SquaredError
from subsemble.report import UnusualInputWarning, warn_caller
from subsemble.runtime.checks import check_choice, check_number
from subsemble.runtime.seeds import draw_seed
from subsemble.runtime.tags import saved_as
from subsemble.runtime.threads import LocalWorkers, limit_native_threads
from subsemble.survival.concordance import compute_concordance
from subsemble.survival.cox import Cox, CurveLearner, KaplanMeier
from subsemble.survival.outcomes import Outcomes
from subsemble.survival.training import SurvivalFit, fit_survival
from subsemble.training.cache import open_cache
from subsemble.training.context import Context
from subsemble.training.local import LocalData
from subsemble.training.metalearners import Metalearner

DEFAULT_LEARNERS = ("kaplan_meier", "cox", "spline_cox", "boosting", "mlp")
SMALL_SIZES = range(20, 500)  # with 10 folds, as 5 leave the weights too noisy
_FACTORIES = {
    "kaplan_meier": KaplanMeier,
    "cox": Cox,
    "spline_cox": lambda: Cox(n_knots=5),
    # Events are few and a hazard is noisy, so these are smaller than for classification.
    "forest": lambda: Forest(n_estimators=60, max_features=0.33, min_leaf_size=20),
    "boosting": lambda: Boosting(num_leaves=4, learning_rate=0.15),
    "mlp": lambda: NeuralNetwork(width=32, epochs=6),
}


@saved_as("SuperLearnerSurvival")
@dataclass(eq=False, repr=False)
class SuperLearnerSurvival(LearnerParameters):
    """The Super Learner for a right-censored time. It minimises the integrated Brier score.

    Parameters
    ----------
    learners : list, optional
        "kaplan_meier", "cox" and "spline_cox", and any classifier, which then estimates the hazard
        in each period. By default those three, "boosting" and "mlp".
    n_periods : int, default=6
        For the classifiers. Each period has equally many events, and at least 10.
    cv : int, splitter or list of index pairs, optional
        By default as for `SuperLearnerClassifier`, but 10 folds below 500 rows.
    merge_copies, memory, n_jobs, random_state
        As for `SuperLearnerClassifier`.

    Attributes
    ----------
    risk_, constant_risk_ : float
        The cross-validated integrated Brier score, and that of the Kaplan-Meier curve.
    validation_ : str
    max_time_ : float
        The last event time of the training rows. Beyond it, every curve is constant.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from subsemble import SuperLearnerSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> time = rng.exponential(np.exp(-X[:, 0]))
    >>> y = pd.DataFrame({"event": time < 2, "time": np.minimum(time, 2)})
    >>> model = SuperLearnerSurvival(random_state=0).fit(X, y)
    >>> model.predict_survival(X[:5], times=[0.5, 1]).shape
    (5, 2)
    """

    learners: Any = None
    _: KW_ONLY
    n_periods: int = 6
    cv: Any = None
    merge_copies: bool = True
    memory: Any = None
    n_jobs: int | None = None
    random_state: Any = None

    def _resolve_learners(self, learners: Any) -> list[tuple[str, Any]]:
        return resolve_learners(DEFAULT_LEARNERS if learners is None else learners, _FACTORIES)

    def _make_libraries(self) -> tuple[dict[str, CurveLearner], Library]:
        pairs = self._resolve_learners(self.learners)
        curves = {name: learner for name, learner in pairs if isinstance(learner, CurveLearner)}
        for learner in curves.values():
            learner.check_parameters()
        others = [pair for pair in pairs if pair[0] not in curves and not isinstance(pair[1], str)]
        return curves, make_library(others or pairs, True) if others or not curves else {}

    def check_parameters(self) -> None:
        """Raise ValueError for parameters that are invalid for any data. `fit` calls it first."""
        self._make_libraries()
        check_number("n_periods", self.n_periods, 1, 100, integer=True)
        check_choice("merge_copies", self.merge_copies, (True, False))
        check_cv(self.cv)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, time: Any = None
    ) -> Self:
        """Fit the ensemble.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
        y : DataFrame or structured array
            Two columns: whether the event was observed, and the time until it or until censoring.
        sample_weight, groups, time : array of shape (n_rows,), optional
            As for the other ensembles. `time` is the date of a row's entry, for forward folds.

        Returns
        -------
        self
        """
        ensemble = self._fit(X, y, sample_weight, groups, time).ensemble
        models = [m if w else None for m, w in zip(ensemble.models, ensemble.weights, strict=True)]
        self.curves_ = replace(ensemble, models=models)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> SurvivalFit:
        self.check_parameters()
        curve_learners, library = self._make_libraries()
        keep_table = any(isinstance(learner, External) for learner in library.values())
        seed = draw_seed(self.random_state)
        with limit_native_threads():
            inputs = read_inputs(X, y, sample_weight, groups, time)
            cv = 10 if self.cv is None and len(inputs) in SMALL_SIZES else self.cv
            data, sample = self._load_sample(inputs, cv, seed, keep_table)
            if data.is_weighted:
                check_library_supports_weights(library, "convex")
            context = self._make_context(library, data)
            result = fit_survival(context, sample, curve_learners, self.n_periods)
        self.curves_ = result.ensemble
        self.risk_, self.constant_risk_ = result.risk, result.constant_risk
        self.encoder_, self.validation_ = sample.features.encoder, data.validation
        self.max_time_ = float(result.ensemble.grid.knots[-1])
        set_feature_attributes(self, self.encoder_)
        context.report.warn()
        return result

    def _load_sample(
        self, inputs: Inputs, cv: Any, seed: int, keep_table: bool
    ) -> tuple[LocalData, Sample]:
        """Apply the validation scheme. Independent rows get folds that are stratified by event."""
        options = {"cv": cv, "seed": seed, "keep_table": keep_table}
        data = LocalData(inputs, SquaredError(), merge_copies=self.merge_copies, **options)
        if (sample := data.local_sample).folds is None:
            labels = assign_stratified_folds(data.n_folds, seed, (sample.y < 0).astype(int))
            sample = replace(sample, folds=Folds.from_labels(labels, data.n_folds))
        return data, sample

    def _make_context(self, library: Library, data: LocalData) -> Context:
        return Context(
            library=library,
            metalearner=Metalearner("convex", False, data.seed),
            n_folds=data.n_folds,
            seed=data.seed,
            memory=open_cache(self.memory),
            workers=LocalWorkers(self.n_jobs),
        )

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The probability that each row has no event up to and including each time.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        times : number or array of shape (n_times,)

        Returns
        -------
        ndarray of shape (n_rows, n_times)
        """
        check_is_fitted(self, "encoder_")
        times = np.atleast_1d(np.asarray(times, float))
        if times.ndim != 1 or not (times >= 0).all():
            raise ValueError(f"times must be numbers of at least 0, not {times.tolist()!r:.60}.")
        features = self._encode_features(X)
        with limit_native_threads():
            return self.curves_.grid.predict(self.curves_, features, times)

    def _encode_features(self, X: Any) -> Features:
        table = self.encoder_.select_columns(as_table(X), type(self).__name__)
        features = Features.from_table(self.encoder_, table)
        if message := self.encoder_.format_drift_warning(table, features.values):
            warn_caller(message, UnusualInputWarning)
        return features

    def predict(self, X: Any) -> np.ndarray:
        """A risk score: the mean probability of the event, over the training rows' event times.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        check_is_fitted(self, "encoder_")
        return 1 - self.predict_survival(X, self.curves_.grid.knots).mean(axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of `predict`."""
        outcomes, risk = Outcomes.from_target(y, sample_weight), self.predict(X)
        check_consistent_length(risk, outcomes.time)
        return compute_concordance(outcomes, risk)

    def summary(self) -> pd.DataFrame:
        """Each learner's cross-validated integrated Brier score, and its weight.

        Returns
        -------
        DataFrame
            With the columns `learner`, `risk` and `weight`.
        """
        check_is_fitted(self, "encoder_")
        curves = self.curves_
        return pd.DataFrame(
            {"learner": curves.learners, "risk": curves.risks, "weight": curves.weights}
        )


def read_inputs(X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> Inputs:
    """Validate the arguments of `fit`. The result's `y` holds the encoded outcomes."""
    encoded = Outcomes.from_target(y).encode()
    inputs = Inputs.from_arguments(as_table(X), False, encoded, sample_weight, groups, time=time)
    rows = inputs.drop_zero_weights()
    Outcomes.decode(rows.y, np.ones(len(rows))).check_events()
    return inputs
