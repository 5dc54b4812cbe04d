"""Validate the parts that all experiments have: data sets, comparisons, tables and figures."""

from functools import partial
from pathlib import Path

from subsemble.experiments.analysis.performance import TRIAL_MEASURES
from subsemble.experiments.analysis.stored import read_stored_scores
from subsemble.experiments.checks.estimation import check_estimation_methods, check_signature
from subsemble.experiments.config.datasets import has_predefined_split, is_simulation
from subsemble.experiments.config.errors import (
    ConfigError,
    add_error_context,
    check_name,
    format_unknown_name,
)
from subsemble.experiments.config.metrics import get_metric_name
from subsemble.experiments.config.plan import Experiment, Variant
from subsemble.experiments.registry import FIGURES, TABLES
from subsemble.experiments.run.simulations import simulate, simulate_table


def check_experiment(experiment: Experiment) -> None:
    for dataset in experiment.dataset_variants:
        _check_dataset(dataset, experiment)
    if experiment.view.has_estimand:
        check_estimation_methods(experiment)
    else:  # This loads scikit-learn, which a study of an estimand may not need.
        from subsemble.experiments.checks.predictions import check_prediction_methods

        check_prediction_methods(experiment)
    _check_unique_names(experiment)
    _check_comparisons(experiment)
    _check_outputs(experiment)


def _check_dataset(dataset: Variant, experiment: Experiment) -> None:
    spec, key = dataset.spec, f"datasets.{dataset.name}"
    if is_simulation(spec):
        has_one_formula = not spec.keys() & {"function", "variables", "outcome"}
        with add_error_context(f"{key}.signal" if has_one_formula else key, dataset.swept):
            draw = simulate_table if experiment.view.has_estimand else simulate
            draw(spec | {size: min(spec[size], 200) for size in ("n_train", "n_test")}, trial=1)
    if "file" in spec and not Path(spec["file"]).is_file():
        raise ConfigError(f"{key}.file", f"there is no file {spec['file']}")
    trials = experiment.settings["trials"]
    if "time" in spec and not has_predefined_split(spec) and trials > spec["folds"]:
        problem = f"with `time`, {spec['folds']} folds allow as many trials, not {trials}"
        raise ConfigError(f"{key}.folds", problem)


def _check_unique_names(experiment: Experiment) -> None:
    """Rows of two data sets or methods with the same label would be averaged together."""
    variants = experiment.method_variants
    companions = {f"{v.name}_{name}" for v in variants for name in v.spec.get("companions", [])}
    datasets, view = experiment.dataset_variants, experiment.view
    names = {
        "datasets": [view.dataset({"dataset": d.name} | d.swept) for d in datasets],
        "methods": [*view.method_labels.values()],
        "metrics": [get_metric_name(entry) for entry in experiment.settings.get("metrics", [])],
        "tables": ["trials", *(spec["name"] for spec in experiment.settings["tables"])],
    }
    if conflicts := companions & set(experiment.methods):
        raise ConfigError(f"{experiment.key}.methods", f"{min(conflicts)!r} is a companion's name")
    for section, labels in names.items():
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise ConfigError(f"{experiment.key}.{section}", f"{repeated[0]!r} occurs twice")


def _check_comparisons(experiment: Experiment) -> None:
    key, view = experiment.key, experiment.view
    check_name(f"{key}.baseline", view.baseline, view.method_labels, "method")
    comparable = [name for name in view.metrics if view.is_ranked(name)]
    if view.has_estimand:  # A paired test needs a value in each trial.
        comparable = [k for k in comparable if k in TRIAL_MEASURES or "metric" in view.metrics[k]]
    if view.compare_by not in comparable:
        problem = format_unknown_name(view.compare_by, comparable, "metric")
        raise ConfigError(f"{key}.compare_by", f"{problem}. It must be among the `metrics`")
    methods = list(view.method_labels)
    if view.peer_scores:
        with add_error_context(f"{key}.peer_scores"):
            methods += list(read_stored_scores(view)["method"].unique())
    for peer in view.peers:
        check_name(f"{key}.peers", peer, methods, "method")


def _check_outputs(experiment: Experiment) -> None:
    key, view = experiment.key, experiment.view
    for section, registry in {"tables": TABLES, "figures": FIGURES}.items():
        for spec in experiment.settings[section]:
            with add_error_context(f"{key}.{section}"):
                entry = registry.find(spec["kind"], view)
                if missing := entry.requirement(view):
                    raise ValueError(f"{spec['kind']} needs {missing}")
                settings = spec.get("settings", {})
                check_signature(spec["kind"], partial(entry.make, **settings), "trials", "view")
                if "metric" in settings and "." not in spec["kind"]:
                    check_name(f"{key}.{section}", settings["metric"], view.metrics, "metric")
                if "style" in spec and not Path(spec["style"]).is_file():
                    raise ValueError(f"style: there is no file {spec['style']}")
