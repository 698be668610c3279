"""What a user asks of every sample."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

from hf_monkey.corpus import MAX_LENGTH
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named

BLANK_LINE = re.compile(r"\n\s*\n")


@dataclass(frozen=True)
class Wish:
    """Conditions that a text must meet all at once. False when there are none.

    Attributes:
        prefix, suffix: literal text that it starts and ends with.
        contains: literal text, or several, that it holds; a tuple once the wish is made. These, the prefix and the
            suffix may overlap each other.
        pattern: a regular expression that matches the whole of it, as in `re.fullmatch`.
        min_length, max_length: in characters, prefix and suffix included.
    """

    prefix: str = ""
    suffix: str = ""
    contains: str | Sequence[str] = ()
    pattern: str | None = None
    min_length: int | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        several = isinstance(self.contains, Iterable) and not isinstance(self.contains, str | bytes)
        parts = [_text("contains", part) for part in (self.contains if several else [self.contains])]
        cleaned = {
            "prefix": _text("prefix", self.prefix),
            "suffix": _text("suffix", self.suffix),
            "contains": tuple(dict.fromkeys(filter(None, parts))),
            "pattern": None if self.pattern is None else _text("pattern", self.pattern),
            "min_length": _length("min_length", self.min_length, least=0),
            "max_length": _length("max_length", self.max_length, least=1),
        }
        for name, value in cleaned.items():
            object.__setattr__(self, name, value)
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise MonkeyError(
                f"{named('min_length', self.min_length)} is more than {named('max_length', self.max_length)}. "
                "Change one of them."
            )

    def __bool__(self) -> bool:
        texts = self.prefix or self.suffix or self.contains or self.pattern is not None
        return bool(texts or self.min_length or self.max_length)


def _text(name: str, value: object) -> str:
    """The text in NFC, as the examples are. None counts as no text."""
    if value is not None and not isinstance(value, str):
        raise MonkeyError(f"{named(name)} must be text, not {type(value).__name__}. Pass a string.")
    if name != "pattern" and BLANK_LINE.search(value or ""):
        raise MonkeyError(f"{named(name)} holds a blank line, which would end a passage. Remove it.")
    return unicodedata.normalize("NFC", value or "")


def _length(name: str, value: object, least: int) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= MAX_LENGTH:
        raise MonkeyError(f"{named(name)} cannot be {value!r}. Give a whole number from {least} to {MAX_LENGTH:,}.")
    return int(value)
