"""A per-thread deadline for cooperative cancellation. Long loops call `check_deadline`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=float("inf"))


class DeadlineExceeded(Exception):
    """The deadline passed before the task finished."""


@contextmanager
def set_deadline(deadline: float) -> Iterator[None]:
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_past_deadline() -> bool:
    return time.time() > _deadline.get()


def check_deadline() -> None:
    if is_past_deadline():
        raise DeadlineExceeded
