"""Write results to standard output or to a file, never overwriting an input."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subsemble.cli.messages import logger

if TYPE_CHECKING:
    import pandas as pd

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
CSV_SUFFIXES = (".csv", ".txt", "")


def check_output(path: Path | None, *inputs: Path, suffixes: tuple[str, ...] = ()) -> None:
    """Reject an invalid output path before any slow work starts."""
    if path is None:
        return
    if any(source.is_dir() and source.resolve() == path.resolve().parent for source in inputs):
        raise click.UsageError(f"{path} is inside the input directory, which is for tables only.")
    if path.exists() and any(map(path.samefile, inputs)):
        raise click.UsageError(f"{path} is an input, and would be overwritten.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise click.UsageError(f"{path} must end in {' or '.join(filter(None, suffixes))}.")
    parent = next(filter(Path.exists, path.resolve().parents))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise click.UsageError(f"{path} cannot be written: {parent} is not a writable directory.")


def save_figure(figure: Any, path: Path) -> None:
    from subsemble.files import atomic_path

    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=150)
    logger.info(f"Saved {path}.")


def to_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Convert the rows to dicts, with None for NaN, which JSON lacks."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def print_json(*results: Any) -> None:
    """Print one JSON document per line."""
    click.echo("\n".join(map(json.JSONEncoder(allow_nan=False).encode, results)))


def print_table(frame: pd.DataFrame) -> None:
    if len(frame):
        click.echo(frame.to_string(index=False, float_format="{:.5g}".format, na_rep="-"))
