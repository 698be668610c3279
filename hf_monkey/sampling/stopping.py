"""Ending a search from another thread, where no Ctrl-C reaches it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_signal: ContextVar[Event | None] = ContextVar("stop signal", default=None)


class Stopped(Exception):
    """Another thread has ended the search."""


@contextmanager
def stopped_by(signal: Event) -> Iterator[None]:
    """Within this block, sampling raises `Stopped` at its next step once `signal` is set."""
    token = _signal.set(signal)
    try:
        yield
    finally:
        _signal.reset(token)


def check_stop() -> None:
    if (signal := _signal.get()) and signal.is_set():
        raise Stopped
