"""The methods that describe a fitted ensemble."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from subsemble.data.sample import Features
from subsemble.data.tables import Table, as_table
from subsemble.learners.external import EstimatorModel
from subsemble.learners.models import unwrap_model
from subsemble.model.combiners import Combiner, EstimatorCombiner, Shrunk
from subsemble.model.ensemble import OWN, Ensemble, Member, Stack
from subsemble.model.routers import SingleSubset
from subsemble.preprocessing.encoding import Encoder
from subsemble.runtime.threads import limit_native_threads
from subsemble.training.subsets import TrainingState


class Inspection:
    """The methods that describe any fitted ensemble."""

    ensemble_: Ensemble
    encoder_: Encoder
    _training_state: TrainingState | None

    def _get_stacks(self) -> list[Stack]:
        check_is_fitted(self, "encoder_")
        return list(self.ensemble_.stacks.values())

    def _select_columns(self, X: Any) -> Table:
        check_is_fitted(self, "encoder_")
        return self.encoder_.select_columns(as_table(X), type(self).__name__)

    def _encode_features(self, X: Any) -> Features:
        table = self._select_columns(X)
        return Features.from_table(self.encoder_, table)

    def _get_training_state(self) -> TrainingState:
        check_is_fitted(self, "encoder_")
        if self._training_state is None:
            raise ValueError("This method needs the level-one data: fit with keep_level_one=True.")
        return self._training_state

    def summary(self) -> pd.DataFrame:
        """Each learner's cross-validated risk and its weight, in each subset.

        Returns
        -------
        DataFrame
            With the columns `subset`, `rows`, `learner`, `fitted_on`, `risk` and `weight`. Where
            they apply: `brier`, `intercept`, SRT's `cut_by_size`, and `skipped`, the reason
            why a learner or the subsets were skipped.
        """
        stacks = self._get_stacks()
        labels = getattr(self, "subset_labels_", range(len(stacks)))
        is_pooled = isinstance(self.ensemble_.router, SingleSubset)
        pairs = zip(labels, stacks, strict=True)
        table = pd.DataFrame(row for pair in pairs for row in _iter_summary_rows(*pair, is_pooled))
        if np.any(cut_by_size := getattr(self, "cut_by_size_", [])):
            table.insert(2, "cut_by_size", np.take(cut_by_size, table["subset"]))
        is_applicable = {
            "brier": self.ensemble_.loss.has_classes,
            "intercept": table["intercept"].any(),
            "skipped": table["skipped"].ne("").any(),
        }
        return table.drop(columns=[name for name in is_applicable if not is_applicable[name]])

    def fitted_learners(self) -> list[dict[str, Any]]:
        """The fitted models, except those that were discarded for a weight of 0.

        Returns
        -------
        list of dict
            For each subset with a metalearner, its models by their level-one names.
        """
        return [_collect_models(stack) for stack in self._get_stacks()]

    def fitted_metalearners(self) -> list[Any]:
        """The fitted metalearners.

        Returns
        -------
        list
            For each subset: your estimator, or a rule with its `weights`.
        """
        return [_unwrap_metalearner(stack.combiner) for stack in self._get_stacks()]

    def learners_keeping_rows(self) -> list[str]:
        """The built-in learners that store training rows, which matters if you share the model.

        Returns
        -------
        list of str
            Empty by default. It ends with "keep_level_one" if that parameter stores the rows.
        """
        members = [member for stack in self._get_stacks() for member in stack.members]
        models = [(m.learner, unwrap_model(m.model)) for m in members if m.model is not None]
        names = {name for name, model in models if getattr(model, "holds_rows", False)}
        return sorted(names) + ["keep_level_one"] * (self._training_state is not None)

    def level_one(self) -> pd.DataFrame:
        """The held-out predictions for the training rows. It needs `keep_level_one=True`.

        Returns
        -------
        DataFrame
            A row for each training row, and a column for each learner, or for each learner and
            class. NaN where a row was not held out from that model, or lies in another subset.
        """
        state = self._get_training_state()
        blocks = (
            (stack, data.sample.ids[data.held_out_rows], data.stack_predictions())
            for stack, data in zip(self._get_stacks(), state.subsets.level_one, strict=True)
        )
        table = _make_level_one_frame(blocks, state.n_rows, getattr(self, "classes_", None))
        return table.reindex(state.row_ids).reset_index(drop=True)

    def predict_learners(self, X: Any) -> pd.DataFrame:
        """Each learner's predictions for new rows. It needs `keep_level_one=True`.

        Returns
        -------
        DataFrame
            In the columns of `level_one`.
        """
        self._get_training_state()
        features = self._encode_features(X)
        with limit_native_threads():
            blocks = self.ensemble_.predict_members(features, self.ensemble_.router.apply(features))
        return _make_level_one_frame(blocks, len(features), getattr(self, "classes_", None))

    def folds(self) -> pd.DataFrame:
        """The fold and the subset of each training row. It needs `keep_level_one=True`.

        Returns
        -------
        DataFrame
            With the columns `fold`, the first that held the row out, and `subset`. Both count
            from 0, and are -1 for a row that has none, such as one of weight 0.
        """
        state = self._get_training_state()
        table = np.full((state.n_rows + 1, 2), -1)
        for subset, data in enumerate(state.subsets.level_one):
            if data.sample.folds is None:
                raise ValueError("This model is from a release that stored no folds. Refit it.")
            table[data.sample.ids, 0] = data.sample.folds.labels
            table[data.sample.ids, 1] = subset if state.row_subsets is None else state.row_subsets
        return pd.DataFrame(table[state.row_ids], columns=["fold", "subset"])


def _iter_summary_rows(label: Any, stack: Stack, is_pooled: bool) -> Iterator[dict[str, Any]]:
    defaults = {
        "subset": label,
        "rows": stack.n_rows,
        "learner": "",
        "fitted_on": "",
        "risk": np.nan,
        "brier": np.nan,
        "weight": 0.0,
        "intercept": getattr(stack.combiner, "intercept", 0.0),
        "skipped": "",
    }
    for member, weight in zip(stack.members, stack.combiner.weights, strict=True):
        row = defaults | {"learner": member.learner, "weight": weight}
        row |= {"risk": member.risk, "brier": member.squared_error}
        # A random Subsemble has one stack, whose members come from all of its subsets.
        if is_pooled and member.origin != OWN:
            yield row | {"subset": member.origin, "rows": member.n_rows, "fitted_on": OWN}
        else:
            yield row | {"fitted_on": member.origin}
    for name, reason in stack.skip_reasons.items():
        yield defaults | {"learner": name, "skipped": reason}


def _collect_models(stack: Stack) -> dict[str, Any]:
    models = {_format_name(m): unwrap_model(m.model) for m in stack.members if m.model is not None}
    return {name: m.estimator if isinstance(m, EstimatorModel) else m for name, m in models.items()}


def _unwrap_metalearner(combiner: Combiner) -> Any:
    own = combiner.own if isinstance(combiner, Shrunk) else combiner
    return own.model.estimator if isinstance(own, EstimatorCombiner) else combiner


def _format_name(member: Member) -> str:
    return member.learner if member.origin == OWN else f"{member.learner}@{member.origin}"


def _make_level_one_frame(
    blocks: Iterable[tuple[Stack, np.ndarray, np.ndarray]], n_rows: int, classes: np.ndarray | None
) -> pd.DataFrame:
    """From each stack's (rows, level-one data). Classes make a second level of columns."""
    n_outputs = 1 if classes is None else len(classes)
    columns: dict[str, np.ndarray] = {}
    for stack, rows, level_one in blocks:
        for position, name in enumerate(map(_format_name, stack.members)):
            if name not in columns:
                columns[name] = np.full((n_rows, n_outputs), np.nan)
            columns[name][rows] = level_one[:, position]
    names = list(columns)
    header = names if classes is None else pd.MultiIndex.from_product([names, classes])
    return pd.DataFrame(np.hstack(list(columns.values())), columns=header)
