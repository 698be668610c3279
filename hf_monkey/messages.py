"""Wording shared by summaries and errors."""

import difflib
from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(text: str, width: int = 30) -> str:
    """A user's text, short and on one line."""
    return repr(text if len(text) <= width else text[:width] + "...")


def suggestion(typed: str, choices: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the nearest choice; empty if none is near."""
    matches = difflib.get_close_matches(typed, list(choices), n=1, cutoff=0.7)
    return f" Did you mean {matches[0]}?" if matches else ""


def reason(error: BaseException) -> str:
    """The first line of a library's complaint."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
