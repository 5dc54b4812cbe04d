"""The `boosting` learner: LightGBM with early stopping, converted to `Trees` for prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.learners.base import LearnerTags
from subsemble.learners.boosting.lightgbm_text import compute_mean_outputs, parse_trees
from subsemble.learners.early_stopping import EarlyStopping, TrainingHistory
from subsemble.learners.models import Model
from subsemble.losses import Loss
from subsemble.losses.links import Link, from_scores
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.preprocessing.scaling import quantize
from subsemble.preprocessing.screening import screen_features
from subsemble.runtime import clock
from subsemble.runtime.checks import check_choice, check_number, check_optional_integers
from subsemble.runtime.tags import saved_as
from subsemble.trees.bins import MAX_CATEGORIES
from subsemble.trees.cart import Trees

NO_CHANGE_SPAN = 2.5  # the sum of the learning rates of the rounds without an improvement
RATE_INTERVAL = 80  # rounds, after which the default learning rate increases by its first value
MAX_RATE = 0.17
MAX_CHECKPOINT_INTERVAL = 8  # rounds. On small data, validation costs half as much as a round.
DERIVED_GAIN_FACTOR = 0.7  # discounts the split gain of features that were themselves fitted to y
SUBSAMPLE_ROWS = 5000  # used to screen the features and to estimate their scales


@saved_as("BoostedModel")
@dataclass(frozen=True, eq=False)
class BoostedModel:
    trees: list[Trees]  # one per score: a single one, or one per class for multiclass
    columns: np.ndarray  # the indices of the features that the trees use
    scale: np.ndarray
    link: Link
    target_offset: float
    target_scale: float

    def predict(self, features: Features) -> np.ndarray:
        inputs = _make_inputs(features, self.columns, self.scale)
        scores = [trees.sum_predictions(inputs, features.needs_masks) for trees in self.trees]
        if self.link == "softmax" and len(scores) == 1:
            scores.insert(0, np.zeros_like(scores[0]))
        return self.target_offset + self.target_scale * from_scores(self.link, np.hstack(scores))


@saved_as("Boosting")
@dataclass(eq=False, repr=False)
class Boosting(EarlyStopping):
    """Gradient-boosted trees. In an ensemble, the model is the average of the folds' models.

    Parameters
    ----------
    n_estimators : int, default=1000
        The maximum number of rounds at the first rate. Early stopping selects how many are kept.
    learning_rate : float, optional
        By default it starts at 0.05 to 0.12, depending on the number of rows, and rises every
        80 rounds, up to 0.17. It is higher with many classes. A given rate is constant.
    num_leaves : int, optional
        By default sqrt(n_rows) / 3, clipped to [4, 127], and fewer with more than 7 classes.
    column_share : float, optional
        The fraction of columns sampled per tree. By default each split samples half, or less with
        over 16 columns. From 20,000 rows each tree samples instead: up to 80% of under 10 columns.
    extra_trees : bool, default=False
        Try one random threshold per column, which gives smoother fits.
    """

    name = "boosting"
    tags = LearnerTags(extrapolation="trend", is_bagged=True, is_anytime=True)
    preprocessor = Preprocessor(target_encoding="all", min_interaction_rows=100)

    n_estimators: int = 1000
    learning_rate: float | None = None
    num_leaves: int | None = None
    column_share: float | None = None
    extra_trees: bool = False

    def check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, integer=True)
        check_optional_integers(self, num_leaves=2)
        check_choice("extra_trees", self.extra_trees, (True, False))
        for name in ("learning_rate", "column_share"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1e-6, 1)

    def estimate_memory(self, sample: Sample) -> float:
        return 4 * (sample.features.values.nbytes + 8 * len(sample) * sample.loss.n_outputs)

    def train(
        self, sample: Sample, rows: np.ndarray, validation_sets: list[np.ndarray], seed: int
    ) -> TrainingHistory:
        import lightgbm  # slow to import

        loss, features = sample.loss, sample.features
        subsample = sample.subsample(rows, SUBSAMPLE_ROWS)
        # Always keep categorical columns: screening their codes as numbers is meaningless.
        relevant = screen_features(subsample.features.values, subsample)
        columns = np.union1d(relevant, np.flatnonzero(features.encoder.categorical))
        scale = _compute_robust_scales(subsample.features)[columns]
        offset, y_scale = loss.compute_scaling(sample.y[rows], sample.weight[rows])
        is_derived = columns >= features.values.shape[1] - features.encoder.n_added
        parameters = self._make_parameters(len(rows), is_derived, loss, seed)
        categorical = np.flatnonzero(features.encoder.categorical[columns]).tolist()

        def make_dataset(rows: np.ndarray, reference: Any = None) -> Any:
            X = features.take(rows).map_batches(lambda batch: _make_inputs(batch, columns, scale))
            labels = quantize((sample.y[rows] - offset) / y_scale)
            weight = sample.weight[rows] if np.ptp(sample.weight) else None
            options: dict[str, Any] = {"categorical_feature": categorical, "params": parameters}
            return lightgbm.Dataset(X, labels, reference, weight, **options)

        rates = self._plan_rates(len(rows), loss.n_outputs)
        booster = lightgbm.Booster(parameters | {"learning_rate": rates[0]}, make_dataset(rows))
        for i, validation_rows in enumerate(validation_sets):
            booster.add_valid(make_dataset(validation_rows, booster.train_set), str(i))
        round_counts, losses = self._boost(booster, rates)
        last_best = int(losses.argmin(axis=0).max())
        # The means need one more round.
        text = booster.model_to_string(num_iteration=round_counts[last_best] + 1)
        trees = parse_trees(text, parameters.get("num_class", 1))
        means = compute_mean_outputs(text, loss.link) if loss.can_correct_bias else None

        def get_model(checkpoint: int) -> Model:
            n_rounds, scaling = round_counts[checkpoint], (offset, y_scale)
            if means is not None:
                scaling = loss.correct_bias(*scaling, means[n_rounds - 1])
            truncated = [score_trees.take_first(n_rounds) for score_trees in trees]
            return BoostedModel(truncated, columns, scale, loss.link, *scaling)

        return TrainingHistory(losses[: last_best + 1], get_model)

    def _plan_rates(self, n_rows: int, n_outputs: int) -> np.ndarray:
        """Return each round's learning rate. Their sum is about `n_estimators` times the first.

        A fit that still improves after many rounds has little noise, so larger steps are as good.
        """
        if self.learning_rate is not None:
            return np.full(self.n_estimators, float(self.learning_rate))
        first = np.clip(0.05 * (n_rows / 10_000) ** 0.35, 0.05, 0.12)
        factors = np.minimum(1 + np.arange(self.n_estimators) // RATE_INTERVAL, MAX_RATE / first)
        rates = first * factors[factors.cumsum() <= self.n_estimators]
        return rates * np.clip(n_outputs / 2, 1, 16) ** 0.5

    def _boost(self, booster: Any, rates: np.ndarray) -> tuple[list[int], np.ndarray]:
        """Boost until no validation loss improves. Return each checkpoint's rounds and losses."""
        # Keyed by LightGBM's count, which omits a round that found no split in its columns.
        history: dict[int, np.ndarray] = {}
        best_losses, span = np.array(np.inf), 0.0
        for iteration, rate in enumerate(rates.tolist(), start=1):
            if rate != booster.params["learning_rate"]:
                # This fails if no column varies, but such a fit stops before RATE_INTERVAL.
                booster.reset_parameter({"learning_rate": rate})
            booster.update()
            span += rate
            is_last = iteration == len(rates) or clock.is_past_deadline()
            if iteration % min(iteration // 20 + 1, MAX_CHECKPOINT_INTERVAL) and not is_last:
                continue
            losses = np.array([result[2] for result in booster.eval_valid()])
            history[booster.current_iteration()] = losses
            if (improved := losses < best_losses - 1e-4 * np.abs(losses)).any():
                best_losses, span = np.where(improved, losses, best_losses), 0.0
            if is_last or span > NO_CHANGE_SPAN:
                break
        return list(history), np.array(list(history.values()))

    def _make_parameters(
        self, n_rows: int, is_derived: np.ndarray, loss: Loss, seed: int
    ) -> dict[str, Any]:
        # A round costs columns x bins x leaves per class, so reduce each for wide problems.
        n_columns, n_outputs = len(is_derived), loss.n_outputs
        n_leaves = np.clip(np.sqrt(n_rows / max(n_outputs / 7, 1)) / 3, 4, 127)
        min_leaf = 3 if n_outputs == 1 else min(10, n_rows // 20 + 1)
        # Sampling columns per split finds more interactions; sampling per tree is faster.
        tree_fraction, node_fraction = 1.0, 0.5
        if n_rows >= 20_000:  # A tree still needs about five columns to find interactions.
            tree_fraction, node_fraction = float(np.clip(5 / n_columns, 0.5, 0.8)), 1.0
        max_bins = 255 if n_rows < 100_000 else 1023
        n_bins = np.clip(max(6000, 2 * n_rows) // (n_columns * n_outputs), 31, max_bins)
        return loss.get_boosting_objective() | {
            "num_leaves": self.num_leaves or int(n_leaves),
            "min_data_in_leaf": max(min_leaf, min(n_rows // 5000, 20)),
            "lambda_l2": max(10 if n_outputs == 1 else 0.5, min(n_rows / 3000, 40)),
            "feature_fraction": self.column_share or min(tree_fraction, 4 / np.sqrt(n_columns)),
            "feature_fraction_bynode": node_fraction if self.column_share is None else 1.0,
            "extra_trees": bool(self.extra_trees),
            # Only original features can have sharp thresholds, which need fine bins.
            "max_bin_by_feature": np.where(is_derived, min(n_bins, max_bins // 5), n_bins).tolist(),
            "feature_contri": np.where(is_derived, DERIVED_GAIN_FACTOR, 1.0).tolist(),
            "min_data_in_bin": 1,
            "bin_construct_sample_cnt": 50_000,
            "min_data_per_group": 10,
            "seed": seed,
            "force_col_wise": True,
            "num_threads": 1,
            "verbose": -1,
        }


def _compute_robust_scales(features: Features) -> np.ndarray:
    """Return each column's median non-zero absolute deviation, a scale robust to outliers."""
    distances = np.abs(features.values - features.encoder.medians)
    distances = np.sort(np.where(distances > 0, distances, np.inf), axis=0)
    medians = distances[np.isfinite(distances).sum(axis=0) // 2, np.arange(distances.shape[1])]
    return np.where(np.isfinite(medians), medians, 1.0)


def _make_inputs(features: Features, columns: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Centre and scale the numeric features, because LightGBM treats values near 0 specially."""
    encoder, values = features.encoder, features.values.take(columns, axis=1)
    categorical = np.flatnonzero(encoder.categorical[columns])
    inputs = quantize((values - encoder.medians[columns]) / scale)
    # Infrequent categories share the last code. Target encoding distinguishes them.
    inputs[:, categorical] = np.minimum(values[:, categorical], MAX_CATEGORIES - 1)
    return inputs
