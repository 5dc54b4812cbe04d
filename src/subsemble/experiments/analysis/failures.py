"""Report the trials that failed or have an undefined metric, in every table and figure."""

import pandas as pd

from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.config.view import View


def describe_missing_trials(trials: pd.DataFrame, view: View) -> str:
    """Return a note for captions. Hard trials fail most often, so the others' mean is biased."""
    if trials["failure"].notna().all():
        raise ValueError(f"every trial failed:\n{format_failures(trials, view)}")
    failed, undefined, notes = [], [], []
    for key, rows in group_rows(trials, case_columns(trials) + variant_columns(trials)):
        subject = f"{view.method(key)} on {view.dataset(key)}"
        if n_failed := rows["failure"].count():
            failed.append(f"{subject} ({n_failed} of {len(rows)})")
        for metric in view.metrics:
            if 0 < (n_undefined := rows[metric].isna().sum() - n_failed) < len(rows) - n_failed:
                undefined.append(f"{metric} of {subject} ({n_undefined} of {len(rows)})")
    if failed:
        heading = "Non-convergence" if view.has_estimand else "Failed trials"
        notes.append(f"{heading}, which the results omit: {_join_some(failed, '; ', 3)}.")
    if undefined:
        notes.append(f"Undefined in some trials, which the mean omits: {'; '.join(undefined)}.")
    return " ".join(notes)


def drop_failed_trials(trials: pd.DataFrame, view: View) -> pd.DataFrame:
    """A study of an estimand keeps them, as rows without an estimate, to count them."""
    return trials if view.has_estimand else trials[trials["failure"].isna()]


def format_failures(trials: pd.DataFrame, view: View) -> str:
    """Return a line per method, data set and cause, or an empty string."""
    columns = [*case_columns(trials), *variant_columns(trials), "failure"]
    return "".join(
        f"{view.method(key)} on {view.dataset(key)}, "
        f"trial {_join_some(list(map(str, rows['trial'])), ', ', 20)}: {key['failure']}\n"
        for key, rows in group_rows(trials.dropna(subset="failure"), columns)
    )


def format_errors(trials: pd.DataFrame, view: View) -> str:
    """Return the failures that end the run in an error.

    Non-convergence is a result of a study of an estimand, unless a method never converges.
    """
    if view.has_estimand:
        trials = trials.groupby("method").filter(lambda rows: rows["failure"].notna().all())
    return format_failures(trials, view)


def _join_some(items: list[str], separator: str, count: int) -> str:
    rest = [f"and {len(items) - count} more"] if len(items) > count else []
    return separator.join(items[:count] + rest)
