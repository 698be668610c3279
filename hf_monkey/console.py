"""Progress and summaries on standard error. Users' text is never read as markup or as terminal commands."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def visible(text: str) -> str:
    """`text` with its control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str, style: str | None = None) -> None:
    _console.print(visible(text), style=style)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Plain columns: the first flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip() for first, *rest in rows
    )


@contextmanager
def progress_bar(label: str, shown: bool) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. Only a terminal gets a bar."""
    if not (shown and _console.is_terminal):
        yield lambda _: None
        return
    from rich.progress import Progress

    with Progress(console=_console, transient=True, auto_refresh=False, redirect_stdout=False) as progress:
        task, drawn = progress.add_task(label, total=1), 0.0

        def update(done: float) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > 0.2:
                drawn = time.monotonic()
                progress.update(task, completed=done, refresh=True)

        yield update
