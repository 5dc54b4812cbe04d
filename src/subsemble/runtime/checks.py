"""Parameter validation, with messages that name the parameter and the accepted values."""

from collections.abc import Collection, Hashable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


def check_number(
    name: str, value: Any, low: float, high: float = float("inf"), *, integer: bool = False
) -> None:
    if isinstance(value, Integral if integer else Real) and low <= value <= high:  # type: ignore[operator]
        return
    bounds = f"of at least {low}" if high == float("inf") else f"from {low} to {high}"
    expected = "an integer" if integer else "a number"
    raise ValueError(f"{name} must be {expected} {bounds}, not {value!r}.")


def check_optional_integers(owner: object, **minima: int) -> None:
    """Check optional integer attributes of `owner`. None means "selected from the data"."""
    for name, low in minima.items():
        if (value := getattr(owner, name)) is not None:
            check_number(name, value, low, integer=True)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if isinstance(value, Hashable) and value in choices:
        return
    nearest = get_close_matches(str(value).lower(), list(map(str, choices)), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.{hint}")
