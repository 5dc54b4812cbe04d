"""Print the scores of `evaluate`, and write its held-out predictions."""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from subsemble.cli.messages import logger
from subsemble.cli.output import print_json, print_table, to_records
from subsemble.cli.training import TrainingSetup
from subsemble.evaluation import METADATA_COLUMNS
from subsemble.files import format_label, write_csv


def print_scores(
    scores: pd.DataFrame, names: list[str], setup: TrainingSetup, folds: int, as_json: bool
) -> None:
    """Print a table for the risk, and one for each score in `names`."""
    loss, table = setup.loss_label, scores.reset_index()
    validation = scores.attrs["validation"]
    positive = scores.attrs.get("positive_class")
    positive = None if positive is None else format_label(positive, setup.metadata["labels"])
    if as_json:
        risks = to_records(table.replace([np.inf, -np.inf], np.nan))
        result = {"target": setup.y.name, "loss": loss, "folds": folds, "validation": validation}
        result |= {"horizon": scores.attrs["horizon"]} if "horizon" in scores.attrs else {}
        print_json(result | {"positive_class": positive, "risks": risks})
        return
    logger.info(f"Risk is the {loss} on held-out rows, over {folds} folds. Lower is better.")
    logger.info(f"It is the error of {validation}.")
    if any(name.startswith("calibration") for name in names):
        logger.info("Calibrated predictions have a slope of 1 and an intercept of 0.")
    if not all(name.startswith("calibration") for name in names):
        logger.info("For the other scores, higher is better.")
    logger.info("Intervals have 95% confidence. A difference is the method minus the ensemble.")
    for name in ("risk", *names):
        error = "standard_error" if name == "risk" else f"{name}_standard_error"
        columns = {
            **table[scores.index.names],
            name: table[name],
            "standard_error": table[error],
            "interval": _format_intervals(table, name, digits=4),
            "difference": table[f"{name}_difference"].map("{:.3g}".format, na_action="ignore"),
            "its_interval": _format_intervals(table, f"{name}_difference", digits=3),
        }
        if name != "risk":
            click.echo()
        print_table(pd.DataFrame(columns))
    if names and positive is not None:
        click.echo(f"\nThe positive class is {positive!r}.")


def _format_intervals(table: pd.DataFrame, name: str, digits: int) -> list[str]:
    bounds = zip(table[f"{name}_lower"], table[f"{name}_upper"], strict=True)
    template = f"[{{:.{digits}g}}, {{:.{digits}g}}]"
    return ["-" if np.isnan(low) else template.format(low, high) for low, high in bounds]


def write_held_out(held_out: pd.DataFrame, setup: TrainingSetup, path: Path) -> None:
    """The `row` column numbers the table's rows from 1, including those without a target."""
    table = held_out.reset_index(drop=True)
    if setup.has_classes:
        names = {label: format_label(label, setup.metadata["labels"]) for label in setup.y.unique()}
        table.columns = [
            name if name in METADATA_COLUMNS else f"{name}_probability_{names[label]}"
            for name, label in table.columns
        ]
        table["observed"] = table["observed"].map(names)
    table.insert(0, "row", setup.row_indices[held_out.index] + 1)
    write_csv(table, path)
    logger.info(f"Wrote {len(table):,} held-out predictions to {path}.")
