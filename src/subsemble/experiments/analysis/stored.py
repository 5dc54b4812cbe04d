"""Published or stored scores, for peers that the pipeline does not run."""

from pathlib import Path

import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, get_swept_columns
from subsemble.experiments.config.view import View
from subsemble.files import read_table


def read_stored_scores(view: View) -> pd.DataFrame:
    """Read the file `peer_scores`, with the column names of the trials."""
    path, renamed = Path(str(view.peer_scores)), view.peer_columns or {}
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    names = [old for old, new in renamed.items() if new == "dataset"] or ["dataset"]
    scores = read_table(path, text=names).rename(columns=renamed)
    if "peer" in scores:
        scores["method"] = scores["peer"]
    for column in ("method", view.compare_by):
        if column not in scores:
            raise ValueError(f"{path} has no column {column!r}. `peer_columns` can rename one")
    if "fold" in scores:
        scores["trial"] = scores["fold"] + 1
    keys = [name for name in ("method", "dataset", "trial", "train_rows") if name in scores]
    measured = [name for name in scores if name in (*view.metrics, "cpu_seconds")]
    for column in measured:
        if scores[column].dtype.kind not in "iuf":
            raise ValueError(f"the column {column!r} of {path} is not numeric")
    if len(repeated := scores[scores.duplicated(keys)]):
        method, dataset = repeated[keys[:2]].iloc[0]
        raise ValueError(f"{path} has several scores of {method} on one split of {dataset}")
    return scores[keys + measured].astype({"method": str, "dataset": str})


def add_stored_scores(trials: pd.DataFrame, view: View) -> pd.DataFrame:
    """Add the stored scores of the methods that did not run here, on the splits that did."""
    if view.peer_scores is None:
        return trials
    scores = read_stored_scores(view)
    scores = scores[~scores["method"].isin(list(view.method_labels))]
    if "trial" in scores:
        _check_duplicates(trials[trials["dataset"].isin(scores["dataset"])])
    splits = trials[[*case_columns(trials), "trial", "train_rows", "task"]].drop_duplicates()
    stored = splits.merge(scores)
    if len(scores) and stored.empty:
        raise ValueError(f"{view.peer_scores} has no scores on this experiment's splits")
    unswept = dict.fromkeys(get_swept_columns(trials, "method."), "")
    return pd.concat([trials, stored.assign(**unswept)], ignore_index=True)


def _check_duplicates(trials: pd.DataFrame) -> None:
    """The rows of a fold depend on whether duplicates are kept together."""
    for row in trials[trials["has_duplicates"]].to_dict("records"):
        if "split_copies" not in row["dataset_settings"]:
            raise ValueError(
                f"{row['dataset']} has duplicate rows. Set its `split_copies` to true if the folds "
                "of `peer_scores` separated them, or to false if they kept them together"
            )
