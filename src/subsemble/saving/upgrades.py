"""Upgrade stored objects to the current classes. Old field names appear only in this module.

Objects are restored bottom-up, so an upgrade receives parts that are already upgraded.
"""

import copy
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from subsemble.saving.schema import State, build_instance


def restore(tag: str, state: State) -> Any:
    """Build the object that a file describes. Only a class with a tag can be built."""
    import_module("subsemble.survival")  # which imports every class that a model can hold
    if tag.startswith("subsemble."):  # format 1's tags are class paths
        tag = tag.rpartition(".")[2]
        if tag in _FROM_FORMAT_1:
            return _FROM_FORMAT_1[tag](state)
    return _build_object(tag, state)


def _build_object(tag: str, state: State) -> Any:
    """Build an object from a state of format 2 or later."""
    new_names = _RENAMED_IN_FORMAT_3.get(tag, {})
    state = {new_names.get(name, name): value for name, value in state.items()}
    if tag in _WRAPPERS_OF_FORMAT_2:
        transformers = _WRAPPERS_OF_FORMAT_2[tag](state)
        return build_instance("Preprocessed", state | {"transformers": transformers})
    if tag == "Score":  # A Node held it, and no longer does.
        return None
    return build_instance(tag, _FROM_FORMAT_2[tag](state) if tag in _FROM_FORMAT_2 else state)


class _RemovedObject:
    """An instance of a removed class. The upgrade of its owner reads or discards it."""

    def __init__(self, state: State) -> None:
        vars(self).update(state)


def upgrade_metadata(metadata: State, file_format: int) -> State:
    """Upgrade the command line's metadata about the training table."""
    if file_format == 1 and isinstance(training := metadata.get("training"), dict):
        for column in training.get("columns", {}).values():
            if column["kind"] == "date":
                column["first_year"] = 1969  # Two-digit years were read as POSIX reads them.
    return metadata


def _upgrade_encoder(state: State) -> Any:
    added: State = {"cycles": [], "roundings": {}, "ranges": None, "n_added": 0}
    return _build_object("Encoder", state | added | {"flags_of_large": 63})


def _get_link(n_outputs: int) -> str:
    return "identity" if n_outputs == 1 else "softmax"


def _upgrade_linear_model(state: State) -> Any:
    return _build_object("LinearModel", state | {"link": _get_link(len(state["coefficients"]))})


def _upgrade_network(state: State) -> Any:
    mean, spread = state.pop("mean"), state.pop("spread")
    state["frequencies"] = np.empty((0, 0), np.float32)
    origin, unit = (float(mean[0]), spread) if len(mean) == 1 else (0.0, 1.0)
    state |= {"link": _get_link(len(mean)), "origin": origin, "unit": unit}
    return _build_object("NetworkModel", state)


def _upgrade_boosted_model(state: State) -> Any:
    """Convert the per-category means to target-encoding tables with the same values."""
    tables = []
    for j, means in state["level_means"].tables.items():
        table = {"factors": ((j, 1.0, 0.0),), "keys": np.arange(len(means) - 1), "numbers": means}
        tables.append(_build_object("EffectTable", table))
    n_added = sum(table.encodings.shape[1] for table in tables)
    parts = {"trees": state["trees"], "scale": np.append(state["scale"], np.ones(n_added))}
    parts["link"] = _get_link(state["n_outputs"])
    parts |= {"origin": state["mean"], "unit": state["spread"]}
    model = _build_object("BoostedModel", parts | {"columns": np.arange(len(parts["scale"]))})
    return _build_object("WithEffects", {"model": model, "tables": tables}) if tables else model


def _add_defaults(tag: str, **added: Any) -> Callable[[State], Any]:
    return lambda state: _build_object(tag, copy.deepcopy(added) | state)


def _add_learner_defaults(tag: str, **added: Any) -> Callable[[State], Any]:
    return _add_defaults(tag, task=None, random_state=None, **added)


def _upgrade_ensemble(state: State) -> Any:
    added = {"loss": state.pop("task"), "bounds": (-np.inf, np.inf), "intervals": None}
    return _build_object("Ensemble", state | added)


def _upgrade_estimator_1(tag: str, state: State) -> Any:
    """Give the new parameters the values that preserve the old behaviour."""
    state |= {"bound_predictions": False, "merge_copies": False, "pilot": False, "memory": None}
    if tag.endswith("Regressor"):
        state |= {"loss": "squared_error", "quantile": 0.5}
    if state["clip_outliers"] is None:
        listed = state["learners"] or ["ridge", "gp", "boosting", "mlp"]
        names = [each[0] if isinstance(each, list | tuple) else each for each in listed]
        state["clip_outliers"] = names == ["ridge", "gp", "boosting", "mlp"]
    if "ensemble_" in state:  # An estimator inside a grid search may be unfitted.
        state |= {"risk_": np.nan, "constant_risk_": np.nan}
        leaves = state.pop("_nodes")
        if tag.startswith("SRT"):  # It did not record which splits were forced.
            state["cut_by_size_"] = np.zeros(state["n_subsets_"], bool)
        state["_kept"] = state["_kept"] and _upgrade_training_state(state["_kept"], leaves)
    return _build_object(tag, state)


def _get_fields(instance: Any, *names: str) -> State:
    return {name: getattr(instance, name) for name in names}


def _upgrade_training_state(old: Any, leaves: list[Any]) -> Any:
    """Upgrade the level-one data. `with_metalearner` refits the nodes' stacks and scores."""
    exploration, nodes = old.exploration, {}

    def upgrade_node(old: Any, ids: np.ndarray, parent: Any = None) -> Any:
        votes = old.held_out.astype(np.float32)
        added = {"ids": ids, "votes": votes, "fold_models": {}, "left_out": ""}
        fits = []
        for fit, origin in zip(old.fits, old.origins, strict=True):
            state = _get_fields(fit, "learner", "n_rows", "level_one", "model")
            fits.append(_build_object("CrossFit", state | added | {"origin": origin}))
        state = _get_fields(old.sample, "features", "y", "given_weight", "groups")
        state |= {"loss": old.sample.task, "ids": ids, "copies": None, "folds": None}
        node = {"sample": _build_object("Sample", state), "fits": fits, "parent": parent}
        return _build_object("Node", node | {"left_out": {}})

    def upgrade_path(old: Any, positions: np.ndarray) -> Any:
        if old is not None and old not in nodes:
            parent = upgrade_path(old.parent, positions)
            nodes[old] = upgrade_node(old, positions[old.rows], parent)
        return nodes.get(old)

    leaves = [upgrade_node(leaf, np.asarray(leaf.rows)) for leaf in leaves]
    parts = {"router": exploration.router, "nodes": leaves}
    if hasattr(exploration, "root_models"):
        partitions = []
        for subset in exploration.subsets:
            tree = _get_fields(subset, "root", "splits", "forced", "steps")
            tree["nodes"] = {p: upgrade_path(n, subset.positions) for p, n in subset.nodes.items()}
            partitions.append(_build_object("SubTrees", tree | {"losses": [], "n_taken": 0}))
        parts |= {"labels": [], "splits_above": exploration.router.splits, "partitions": partitions}
        subsets = _build_object("ChosenTree", parts)
    else:
        labels = list(range(exploration.attributes["n_subsets_"]))
        subsets = _build_object("Subsets", parts | {"labels": labels})
    row_of = np.full(old.n_rows, -1)
    row_of[old.positions] = np.arange(len(old.positions))
    rest = {"subset_of": None, "seed": old.seed, "is_weighted": old.weighted}
    return _build_object("Kept", {"subsets": subsets, "row_of": row_of} | rest)


_ESTIMATORS = [
    family + kind
    for family in ("SuperLearner", "Subsemble", "SupervisedSubsemble", "SRT")
    for kind in ("Regressor", "Classifier")
]
_LEARNERS = ["Mean", "Linear", "Ridge", "Lasso", "ElasticNet", "Tree", "Forest", "Neighbours"]
_REMOVED_TAGS = [
    *("Bins", "Layout", "Targets", "LevelMeans", "Sample", "Fit", "CrossFit", "Node"),
    *("Exploration", "SplitExploration", "SubTrees", "_Kept"),
]
_FROM_FORMAT_1: dict[str, Callable[[State], Any]] = {
    **{tag: partial(_upgrade_estimator_1, tag) for tag in _ESTIMATORS},
    **{tag: _add_learner_defaults(tag) for tag in _LEARNERS},
    **dict.fromkeys(_REMOVED_TAGS, _RemovedObject),
    "Boosting": _add_learner_defaults("Boosting", column_share=None, extra_trees=False),
    "GaussianProcess": _add_learner_defaults("GaussianProcess", exact=True),
    "NeuralNetwork": _add_learner_defaults("NeuralNetwork", dropout=0.0, n_waves=0),
    "Column": lambda state: _build_object("Column", state | {"written_as": None}),
    "Encoder": _upgrade_encoder,
    "Regression": lambda state: _build_object("SquaredError", {}),
    "Classification": partial(_build_object, "ClassLogLoss"),
    "LinearModel": _upgrade_linear_model,
    "NetworkModel": _upgrade_network,
    "BoostedModel": _upgrade_boosted_model,
    "ProcessModel": _add_defaults("ProcessModel", holds_rows=True),
    "EstimatorCombiner": _add_defaults("EstimatorCombiner", shift=0.0),
    "Shrunk": _add_defaults("Shrunk", intercept=0.0),
    "Scaler": _add_defaults("Scaler", axes=np.empty((0, 0)), offsets=np.empty(0)),
    "Stack": _add_defaults("Stack", mean=None, left_out={}),
    "Ensemble": _upgrade_ensemble,
}


def _upgrade_estimator_2(state: State) -> State:
    added: State = {"validation_": ""} if "ensemble_" in state else {}
    if "classes_" in state:
        added["class_order_"] = np.arange(len(state["classes_"]))
    return added | state | {"clip_outliers": bool(state["clip_outliers"])}


def _upgrade_trend(state: State) -> State:
    return {"max_distances": np.tile(2 * (state["high"] - state["low"]), (2, 1))} | state


# Each leaves a state of format 3 unchanged. A new field that is not listed gets its default.
_FROM_FORMAT_2: dict[str, Callable[[State], State]] = {
    **dict.fromkeys(_ESTIMATORS, _upgrade_estimator_2),
    **dict.fromkeys(["Subsets", "ChosenTree"], lambda state: {"stacks": []} | state),
    "SubTrees": lambda state: {"stacks": {}} | state,
    "Trend": _upgrade_trend,
}
_WRAPPERS_OF_FORMAT_2: dict[str, Callable[[State], list]] = {
    "WithEffects": lambda state: [build_instance("TargetEncoder", state)],
    "WithSplines": lambda state: [build_instance("Splines", state)],
    "WithCombinations": lambda state: state["rounds"],
}
_CENTER_NAMES = {"centre": "center", "centres": "centers"}
_TARGET_NAMES = {"origin": "target_offset", "unit": "target_scale"}
_RENAMED_IN_FORMAT_3: dict[str, dict[str, str]] = {
    **{tag: {"_kept": "_training_state"} for tag in _ESTIMATORS},
    **{tag: {"nodes": "level_one"} for tag in ["Subsets", "ChosenTree", "SubTrees"]},
    **{tag: {"left_out": "skip_reasons"} for tag in ["Node", "Stack"]},
    **dict.fromkeys(["Rounding", "Scaler", "Centroids"], _CENTER_NAMES),
    **dict.fromkeys(["BoostedModel", "NetworkModel", "TreeModel", "WeightedScores"], _TARGET_NAMES),
    "Column": {"levels": "categories", "written_as": "text_type"},
    "Combinations": {"least": "low", "greatest": "high"},
    "CrossFit": {"level_one": "predictions", "votes": "counts", "left_out": "skip_reason"},
    "EffectTable": {"numbers": "encodings"},
    "Encoder": {"incomplete": "has_missing", "flags_of_large": "n_one_hot_large"},
    "Folds": {"free": "is_random"},
    "Intervals": {"floor": "min_size"},
    "Kept": {"row_of": "row_ids", "subset_of": "row_subsets"},
    "Ranges": {"missing_share": "missing_fraction"},
    "Sample": {"given_weight": "user_weight", "copies": "multiplicity"},
    "Shrunk": {"share": "own_fraction"},
    "Trees": {"line": "value_index"},
    "WeightedLogOdds": {"doubt": "smoothing"},
}
