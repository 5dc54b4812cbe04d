"""Errors in the config."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class ConfigError(ValueError):
    """An invalid config. `key` is the dotted path of the invalid entry."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"Error in the config, at {key}: {problem}")
        self.key = key


def format_unknown_name(name: object, known: Collection[str], noun: str) -> str:
    """Report a name that is not in `known`, with the closest match."""
    if close := get_close_matches(str(name), known, n=1):
        return f"unknown {noun} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {noun} {name!r}; choose from {', '.join(known)}"


def check_name(key: str, name: str, known: Collection[str], noun: str = "name") -> None:
    if name not in known:
        raise ConfigError(key, format_unknown_name(name, known, noun))


@contextmanager
def add_error_context(key: str, swept: dict[str, Any] | None = None) -> Iterator[None]:
    """Report any exception as a `ConfigError` at `key`, because user code runs in the block."""
    try:
        yield
    except ConfigError:
        raise
    except Exception as error:
        point = "".join(f", swept {k.partition('.')[2]} = {v}" for k, v in (swept or {}).items())
        raise ConfigError(key + point, str(error)) from error
