"""Process-wide settings for a command: Ctrl-C handling and garbage collection."""

import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


@contextmanager
def handle_interrupts() -> Iterator[None]:
    """Make Ctrl-C abort the command without a traceback, whichever code it interrupts.

    Compilers and imports convert KeyboardInterrupt to other errors, and callbacks ignore it.
    """
    interrupted = threading.Event()
    previous_handler, previous_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook

    def handle_signal(*_: Any) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def handle_unraisable(unraisable: Any) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        elif not interrupted.is_set():
            previous_hook(unraisable)

    if previous_handler is signal.default_int_handler:  # a background job ignores the signal
        signal.signal(signal.SIGINT, handle_signal)
    sys.unraisablehook = handle_unraisable
    try:
        yield
    except Exception:
        if interrupted.is_set():
            raise click.Abort from None
        raise
    finally:
        sys.unraisablehook = previous_hook
        # Temporary files are removed by now, so a second Ctrl-C need not wait for the threads.
        signal.signal(signal.SIGINT, signal.SIG_DFL if interrupted.is_set() else previous_handler)


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """For loading objects that live until exit, such as modules and the model."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
