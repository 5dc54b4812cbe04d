"""Data sets and tasks of OpenML, by id, through its REST API."""

import json
from collections.abc import Callable, Collection
from hashlib import file_digest
from pathlib import Path
from typing import Any

import pandas as pd

from subsemble.experiments.data.download import download
from subsemble.files import read_table

API_URL = "https://www.openml.org/api/v1/json"
TEST_COLUMN = "openml_test"

type Reader = Callable[[Path], pd.DataFrame]


def read_dataset(
    data_id: int, target: str | int, keep: Collection[str], read: Reader, cache_directory: Path
) -> tuple[pd.DataFrame, str | int]:
    """Return the table and its target, which is OpenML's default if `target` is -1.

    Row ids, ignored columns and further default targets are dropped, unless they are in `keep`.
    """
    description = _fetch_json(f"data/{data_id}", cache_directory)["data_set_description"]
    defaults = _list_names(description.get("default_target_attribute"))
    if target == -1:
        if len(defaults) != 1:
            raise ValueError(
                f"OpenML's data set {data_id} has the default targets {defaults}, "
                "and needs exactly one. Name a column in `target`"
            )
        [target] = defaults
    with download(description["url"], cache_directory, "data.arff") as path:
        with path.open("rb") as file:
            checksum = file_digest(file, "md5").hexdigest()
        if checksum != description.get("md5_checksum", checksum):
            raise OSError(f"{description['url']} does not have the MD5 checksum that OpenML lists")
        table = read(path)
    keys = "row_id_attribute", "ignore_attribute"
    excluded = {name for key in keys for name in _list_names(description.get(key))}
    excluded |= {*defaults} if target in defaults else set()
    return table.drop(columns=list(excluded - {target, *keep}), errors="ignore"), target


def read_task(
    task_id: int, keep: Collection[str], read: Reader, cache_directory: Path
) -> tuple[pd.DataFrame, str | int]:
    """Return the rows of a task's first split, with a test indicator column, and its target."""
    task = _fetch_json(f"task/{task_id}", cache_directory)["task"]
    inputs = {item["name"]: item.get(item["name"], item.get("data_set")) for item in task["input"]}
    data, procedure = inputs["source_data"], inputs.get("estimation_procedure") or {}
    if not (data.get("target_feature") and procedure.get("data_splits_url")):
        raise ValueError(f"OpenML's task {task_id} has no target or no split: it is not supervised")
    data_id, target = data["data_set_id"], data["target_feature"]
    table, target = read_dataset(data_id, target, keep, read, cache_directory)
    with download(procedure["data_splits_url"], cache_directory, "splits.arff") as path:
        splits = read_table(path)
    first = splits[splits["repeat"].eq(0) & splits["fold"].eq(0)]
    if "sample" in first:  # A learning curve lists each size of the training set. Take the last.
        first = first[first["sample"] == first["sample"].max()]
    first = first.sort_values("rowid", kind="stable")
    table = table.iloc[first["rowid"]].copy()
    table.insert(0, TEST_COLUMN, first["type"].eq("TEST").to_numpy())
    return table, target


def _fetch_json(route: str, cache_directory: Path) -> dict[str, Any]:
    with download(f"{API_URL}/{route}", cache_directory) as path:
        return json.loads(path.read_bytes())


def _list_names(names: str | list[str] | None) -> list[str]:
    """The API returns several names as a list, or as one comma-separated string."""
    text = ",".join(names) if isinstance(names, list) else names or ""
    return [name.strip(' "') for name in text.split(",") if name.strip()]
