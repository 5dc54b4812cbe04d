"""Print a model for `fit` and `show`: first its findings about the data, then its weights."""

from typing import Any

import click
import numpy as np
import pandas as pd

from subsemble import inspection
from subsemble.cli.output import print_json, print_table, to_records
from subsemble.cli.prediction import format_classes
from subsemble.cli.training import SURVIVAL_LOSS_LABEL
from subsemble.inspection import SubsetDescription, format_number
from subsemble.losses import SquaredError

MAX_CLASSES, MAX_COLUMNS = 5, 10  # to print
BAR_WIDTH = 20  # in characters, for the most important column


def print_model(model: Any, metadata: dict[str, Any], as_json: bool) -> None:
    is_survival = hasattr(model, "predict_survival")
    if as_json:
        print_json(
            (_serialize_survival_model if is_survival else _serialize_model)(model, metadata)
        )
        return
    origin = f" for {metadata['target']!r}, from {metadata['rows']:,} rows" if metadata else ""
    click.echo(f"{type(model).__name__}{origin}\n")
    if is_survival:
        _print_survival_model(model)
        return
    if note := inspection.describe_forced_splits(model):
        click.echo(f"{note}\n")
    _print_subsets(model, format_classes(model, metadata))
    if (importance := metadata.get("importance")) is not None:
        _print_importance(importance)
    if risk := inspection.describe_risk(model):
        click.echo("\nExpected error on new rows (an estimate; `subsemble evaluate` measures it):")
        click.echo(f"  {risk}")
        if isinstance(inspection.get_loss(model), SquaredError):
            rmse, baseline = (format_number(r**0.5, 3) for r in (model.risk_, model.constant_risk_))
            click.echo(f"  its square root, in the target's unit: {rmse}, against {baseline}")
        if model.validation_:
            click.echo(f"  It is the error of {model.validation_}.")
    _print_weights(model)
    if skipped := inspection.describe_skipped_work(model):
        click.echo("\n  ".join(["\nSkipped:", *skipped]))
    if holders := model.learners_keeping_rows():
        click.echo(f"\nThe model holds training rows ({', '.join(holders)}). Protect it as data.")


def _print_survival_model(model: Any) -> None:
    risk, constant_risk = format_number(model.risk_, 3), format_number(model.constant_risk_, 3)
    click.echo(f"The last event is at time {model.max_time_:g}. Beyond it, each curve is constant.")
    click.echo("\nExpected error on new rows (an estimate; `subsemble evaluate` measures it):")
    click.echo(
        f"  {SURVIVAL_LOSS_LABEL} {risk}, against {constant_risk} for the Kaplan-Meier curve"
    )
    click.echo(f"  It is the error of {model.validation_}.\n\nWeights of the learners:")
    print_table(model.summary().round({"weight": 3}))


def _serialize_survival_model(model: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    return {
        "estimator": type(model).__name__,
        **{key: metadata.get(key) for key in ("target", "rows", "left_out")},
        "columns": list(inspection.get_column_types(model)),
        "loss": SURVIVAL_LOSS_LABEL,
        **{
            key: getattr(model, f"{key}_")
            for key in ("risk", "constant_risk", "validation", "max_time")
        },
        "summary": to_records(model.summary()),
    }


def _serialize_model(model: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    subsets, has_classes = inspection.describe_subsets(model), hasattr(model, "classes_")
    risks = {"risk": model.risk_, "constant_risk": model.constant_risk_}

    def serialize_subset(subset: SubsetDescription) -> dict[str, Any]:
        record = {"subset": subset.label, "rule": subset.rule, "rows": subset.n_rows}
        record["cut_by_size"] = subset.is_cut_by_size
        if has_classes:
            return record | {"shares": None if subset.mean is None else subset.mean.tolist()}
        return record | {"mean": None if subset.mean is None else float(subset.mean[0])}

    return {
        "estimator": type(model).__name__,
        **{key: metadata.get(key) for key in ("target", "rows", "left_out")},
        "columns": list(inspection.get_column_types(model)),
        "classes": model.classes_.tolist() if has_classes else None,
        "loss": inspection.get_loss(model).label,
        **{name: float(risk) if np.isfinite(risk) else None for name, risk in risks.items()},
        "validation": model.validation_ or None,
        "rules": [subset.rule for subset in subsets if subset.rule is not None],
        "subsets": [serialize_subset(subset) for subset in subsets],
        "importance": metadata.get("importance"),
        "summary": to_records(model.summary()),
        "learners_keeping_rows": model.learners_keeping_rows(),
    }


def _print_subsets(model: Any, classes: np.ndarray | None) -> None:
    subsets = inspection.describe_subsets(model)
    for subset in subsets:
        rule = f": {subset.marked_rule}" if subset.rule else ""
        click.echo("All rows" if len(subsets) == 1 else f"Subset {subset.label}{rule}")
        mean = "" if subset.mean is None else f"; {_format_mean(subset.mean, classes, model)}"
        click.echo(f"  {subset.n_rows:,} rows{mean}")


def _format_mean(mean: np.ndarray, classes: np.ndarray | None, model: Any) -> str:
    """Format the target mean, or the fractions of the most frequent classes."""
    if classes is None:
        return f"mean {format_number(mean[0], 4)}"
    n_present = np.count_nonzero(mean)
    frequent = np.argsort(-mean, kind="stable")[: min(MAX_CLASSES, n_present)]
    fractions = [f"{mean[k]:.1%} {str(classes[k])!r}" for k in model.class_order_ if k in frequent]
    if n_present > MAX_CLASSES:
        fractions.append(f"{1 - mean[frequent].sum():.1%} others")
    return ", ".join(fractions)


def _print_importance(importance: dict[str, float]) -> None:
    if not importance:
        click.echo("\nNo single column has significant importance on held-out rows.")
        return
    click.echo("\nColumn importance (fraction of the increase in error when each is shuffled):")
    top_columns = dict(list(importance.items())[:MAX_COLUMNS])
    width, largest = max(map(len, top_columns)), max(top_columns.values())
    for name, fraction in top_columns.items():
        bar = "#" * round(BAR_WIDTH * fraction / largest)
        click.echo(f"  {name:<{width}} {fraction:6.1%} {bar}".rstrip())


def _print_weights(model: Any) -> None:
    summary = inspection.summarize_weights(model)
    if summary["subset"].nunique() == 1:
        label = inspection.get_loss(model).label
        click.echo(f"\nWeights of the learners. Each risk is a cross-validated {label}.")
        print_table(summary.drop(columns=["subset", "rows", "inherited"]).round({"weight": 3}))
        return
    weights = summary.groupby(["subset", "learner"], sort=False)["weight"].sum(min_count=1)
    table = weights.unstack(fill_value=0, sort=False)
    if summary["inherited"].any():  # the weight on models that were fitted on enclosing subsets
        inherited = summary["weight"].where(summary["inherited"], 0)
        table["(inherited)"] = inherited.groupby(summary["subset"]).sum()
    table = table.map("{:.2f}".format, na_action="ignore")
    leading = summary.groupby("subset", sort=False).first().filter(["rows", "intercept"])
    click.echo("\nWeights of the learners:")
    print_table(pd.concat([leading, table], axis=1).reset_index(allow_duplicates=True))
