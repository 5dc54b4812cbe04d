"""Describe a fitted ensemble: the public view that the command line and the plots use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from subsemble.cells.types import ColumnType
from subsemble.data.columns import Column
from subsemble.data.inputs import get_class_order as get_class_order  # re-exported
from subsemble.losses import Loss
from subsemble.losses.regression import Quantile
from subsemble.model.ensemble import OWN
from subsemble.model.routers import SingleSubset
from subsemble.model.tree import Partition


@dataclass
class SubsetDescription:
    label: Any  # None for all rows, in a model whose subsets are random
    rule: str | None
    n_rows: int
    mean: np.ndarray | None  # the target mean or the class fractions; None in format 1
    is_cut_by_size: bool = False

    @property
    def marked_rule(self) -> str | None:
        return f"{self.rule} (cut by size)" if self.is_cut_by_size else self.rule


def is_fitted_ensemble(model: Any) -> bool:
    return hasattr(model, "ensemble_") or hasattr(model, "curves_")


def get_loss(model: Any) -> Loss:
    return model.ensemble_.loss


def get_column_labels(model: Any) -> list | None:
    """Return the training DataFrame's column labels, or None if X was an array."""
    return model.encoder_.labels


def get_categories(model: Any) -> dict[str, list]:
    """Return the known categories of each input column, empty unless it is categorical."""
    return {column.name: column.categories for column in model.encoder_.columns}


def get_column_types(model: Any) -> dict[str, ColumnType]:
    """Return the types with which to read the input columns from a file."""
    return {column.name: _get_column_type(column) for column in model.encoder_.columns}


def _get_column_type(column: Column) -> ColumnType:
    if column.kind != "category":
        return column.text_type or ColumnType(column.kind)
    if not column.categories or any(isinstance(value, str) for value in column.categories):
        return ColumnType("text")
    is_boolean = all(isinstance(value, bool) for value in column.categories)
    return ColumnType("boolean" if is_boolean else "number")


def summarize_weights(model: Any) -> pd.DataFrame:
    """Return `model.summary()` without skipped learners, and `fitted_on` as boolean `inherited`."""
    summary = model.summary()
    if "skipped" in summary:
        summary = summary[summary.pop("skipped") == ""]
    return summary.assign(inherited=summary["fitted_on"] != OWN).drop(columns="fitted_on")


def describe_subsets(model: Any) -> list[SubsetDescription]:
    router, stacks = model.ensemble_.router, list(model.ensemble_.stacks.values())
    if isinstance(router, SingleSubset):
        return [SubsetDescription(None, None, stacks[0].n_rows, stacks[0].mean)]
    labels = getattr(model, "subset_labels_", range(len(stacks)))
    rules = (
        router.format_rules(model.encoder_)
        if isinstance(router, Partition)
        else [None] * len(stacks)
    )
    cut_by_size = getattr(model, "cut_by_size_", [False] * len(stacks))
    return [
        SubsetDescription(label, rule, stack.n_rows, stack.mean, bool(is_cut))
        for label, rule, stack, is_cut in zip(labels, rules, stacks, cut_by_size, strict=True)
    ]


def describe_forced_splits(model: Any) -> str | None:
    """Note the splits that `start_size` forced, whose rules could be mistaken for findings."""
    if (n_parts := getattr(model, "subset_counts_", [1])[0]) == 1:
        return None
    return (
        f"The rows were first cut by size into {n_parts:,} parts (start_size), "
        "whether or not they differ."
    )


def describe_risk(model: Any) -> str | None:
    """Compare the estimated risk with the best constant's. Format 1 stored neither."""
    if np.isnan(model.risk_):
        return None
    loss = get_loss(model)
    constant = "class frequencies" if loss.has_classes else "mean"
    constant = constant if loss.estimates_mean else "best constant"
    if isinstance(loss, Quantile):
        constant = "median" if loss.level == 0.5 else f"{loss.level:g} quantile"
    risk, constant_risk = format_number(model.risk_, 3), format_number(model.constant_risk_, 3)
    return f"{loss.label} {risk}, against {constant_risk} for the overall {constant}"


def describe_skipped_work(model: Any) -> list[str]:
    """Return a line for each learner that some subset skipped, and one for discarded subsets."""
    stacks = list(model.ensemble_.stacks.values())
    lines = []
    for name in dict.fromkeys(name for stack in stacks for name in stack.skip_reasons):
        skipping = [stack for stack in stacks if name in stack.skip_reasons]
        reasons = [stack.skip_reasons[name] for stack in skipping]
        subject = "subsets" if name == "(subsets)" else name
        if any(member.learner == name for stack in skipping for member in stack.members):
            subject += ", for some of its fits"  # such as that on all rows, which subsets inherit
        elif len(reasons) < len(stacks):
            subject += f", in {len(reasons):,} of {len(stacks):,} subsets"
        prefix = "" if len(set(reasons)) == 1 else "in the first, "
        lines.append(f"{subject}: {prefix}{reasons[0]}")
    return lines


def format_number(value: float, digits: int) -> str:
    """Round to significant digits, without an exponent: 2300 and 23,000, not 2.3e+03."""
    return format(float(f"{value:.{digits}g}"), ",.12g" if abs(value) >= 10_000 else "g")
