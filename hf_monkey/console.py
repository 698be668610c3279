"""Progress and summaries on standard error. Users' text is never read as markup or as terminal commands."""

import io
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console

SILENCE = 5.0  # seconds
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False)


def visible(text: str) -> str:
    """`text` with its control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str, style: str | None = None) -> None:
    _console.print(visible(text), style=style)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Plain columns: the first flush left, the others flush right."""
    from rich.table import Column, Table

    grid = Table.grid(Column(), *(Column(justify="right") for _ in rows[0][1:]), padding=(0, 2))
    for row in rows:
        grid.add_row(*row)
    Console(file=(text := io.StringIO()), width=10_000, markup=False, emoji=False, force_jupyter=False).print(grid)
    return text.getvalue().rstrip()


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. Only a terminal gets a bar."""
    if not (shown and _console.is_terminal):
        yield lambda _: None
        return
    from rich.progress import Progress

    with Progress(console=_console, transient=True, auto_refresh=False, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=1)
        yield _now_and_then(lambda done: progress.update(task, completed=done, refresh=True))


class Display:
    """A run's progress: lines of figures and samples, over a bar if there is a terminal."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self._last_line = time.monotonic()

    def say(self, text: str) -> None:
        if self.shown:
            say(text)

    def report(self, figures: str, samples: Sequence[str]) -> None:
        self._last_line = time.monotonic()
        say(figures)
        if samples:
            say(indented(samples), "dim")

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[float], None]]:
        """Gives a function that takes the share done. With no terminal, it prints that after a long silence."""

        def break_silence(done: float) -> None:
            if time.monotonic() - self._last_line > SILENCE:
                self.report(f"{name} {done:4.0%}", ())

        with progress_bar(name, self.shown) as update:
            yield break_silence if self.shown and not _console.is_terminal else update


class NotebookDisplay(Display):
    """One output for the whole run, which is rewritten in place. It is plain text, so samples are never markup."""

    def __init__(self) -> None:
        super().__init__(shown=True)
        self._parts = {"bar": "", "figures": "", "samples": ""}
        self._output: Any = None

    def report(self, figures: str, samples: Sequence[str]) -> None:
        self._draw(figures=figures, samples=indented(samples) or self._parts["samples"])

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[float], None]]:
        def show(done: float) -> None:
            self._draw(bar=f"{name} {'━' * round(40 * done):·<40} {done:.0%}")

        yield _now_and_then(show)
        show(1)

    def _draw(self, **parts: str) -> None:
        from IPython.display import display

        self._parts |= parts
        content = {"text/plain": visible("\n".join(self._parts.values()).rstrip())}
        if self._output:
            self._output.update(content, raw=True)
        else:
            self._output = display(content, raw=True, display_id=True)


def display_for(shown: bool) -> Display:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return NotebookDisplay() if shown and hasattr(shell, "kernel") else Display(shown)


def indented(texts: Sequence[str]) -> str:
    return textwrap.indent(("\n\n" if any("\n" in text for text in texts) else "\n").join(texts), "    ")


def _now_and_then(draw: Callable[[float], None]) -> Callable[[float], None]:
    drawn = 0.0

    def update(done: float) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > 0.2:
            drawn = time.monotonic()
            draw(done)

    return update
