"""Decide which of two labels means yes, for a treatment, a binary outcome or an event."""

import re

import numpy as np
import pandas as pd

_NEGATIVE = {"0", "false", "f", "no", "n", "none", "alive", "censored"}
_NEGATIVE |= {"control", "placebo", "untreated", "unexposed"}
_POSITIVE = {"1", "true", "t", "yes", "y", "dead", "died", "event", "treated", "exposed"}
_CENSORING_NAME = re.compile(r"censor|(?<![a-z])(cens|cnsr)(?![a-z])", re.IGNORECASE)


def is_named_for_censoring(name: object) -> bool:
    """In such a column, 1 means censoring in some studies, and an event in others."""
    return bool(_CENSORING_NAME.search(str(name)))


def to_indicator(cells: pd.Series, positive: object = None) -> np.ndarray | None:
    """Mark the cells that equal `positive`, ignoring case. None if that is absent or ambiguous.

    Without `positive`, it is the label that is not a usual word for no, such as 0 or "control".
    """
    codes, distinct = pd.factorize(cells)
    labels = pd.Index([_normalize(label) for label in distinct])
    if positive is not None:
        is_positive = labels == _normalize(positive)
        return np.append(is_positive, False)[codes] if is_positive.any() else None
    is_positive = ~labels.isin(_NEGATIVE)
    # Beside 0, a negative number is the lower value, but some databases store true as -1.
    is_clear = labels[is_positive].isin(_POSITIVE).all() or (
        labels.nunique() == 2 > labels[is_positive].nunique()
        and not any(label.startswith("-") for label in labels)
    )
    return np.append(is_positive, False)[codes] if is_clear else None


def _normalize(label: object) -> str:
    return str(label).strip().lower().removesuffix(".0")
