"""Wording shared by summaries and errors."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Names an option, given its keyword and a value or None, as one kind of caller knows it.
Voice = Callable[[str, object], str]
_FLAGS = {"n": "-n", "output": "-o", "rewards": "--reward", "from_model": "--from"}


def as_keyword(name: str, value: object = None) -> str:
    return name if value is None else f"{name}={value!r}"


def as_flag(name: str, value: object = None) -> str:
    flag = _FLAGS.get(name) or "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


voice: ContextVar[Voice] = ContextVar("voice", default=as_keyword)


@contextmanager
def speaking(wanted: Voice) -> Iterator[None]:
    """Within this block, messages name options in the `wanted` way."""
    token = voice.set(wanted)
    try:
        yield
    finally:
        voice.reset(token)


def named(name: str, value: object = None) -> str:
    """An option in the caller's words: `--unit word` on the command line, and `unit='word'` in Python."""
    return voice.get()(name, value)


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


def hub_reason(error: BaseException) -> str:
    """What the Hub said. Its client puts a request's id on the first line, and may wrap the error in another."""
    from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError

    cause: BaseException | None = error
    while cause and not isinstance(cause, HfHubHTTPError):
        cause = cause.__cause__
    if not isinstance(cause, HfHubHTTPError):
        return reason(error.__cause__ or error)
    if isinstance(cause, RepositoryNotFoundError) and not isinstance(cause, GatedRepoError):
        return "there is no such repository, or it is private"  # the Hub's own words here are about a password
    said = cause.server_message or re.sub(r"\([\w ]+ ID: .*?\)", "", str(cause))
    return f"{' '.join(said.split()).rstrip('.')} (HTTP {cause.response.status_code})"
