"""What an example is: its normal form and its limits."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain

import regex

MAX_LENGTH = 10_000  # characters in one example
MAX_CHARACTERS = 65_536  # distinct characters in a corpus
UNITS = ("line", "word", "paragraph", "passage")
# A word goes on across combining marks, and across the joiners that Persian and Indic scripts write inside words.
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:[\u200c\u200d][\p{L}\p{M}]+)*")
_ASCII_WORD = re.compile("[a-z]+")  # the same for ASCII, and quicker


def clean(text: str) -> str:
    """Return `text` as a corpus would hold it: in NFC, without white space at either end."""
    return unicodedata.normalize("NFC", text).strip()


def words_of(text: str) -> list[str]:
    """The lower-cased runs of letters in `text`, with their marks."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text.lower())


def lexicon_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(chain.from_iterable(map(words_of, texts)))


def are_words(texts: Sequence[str]) -> bool:
    """Whether the examples are single words or names, of which new ones are wanted, rather than lines of real words."""
    return sum(len(text.split()) for text in texts) < 2.5 * len(texts)


def thinned(texts: Sequence[str], characters: int = 5_000_000) -> Sequence[str]:
    """All the texts or, where they hold more `characters`, evenly spaced ones that hold at most about so many."""
    return texts[:: sum(map(len, texts)) // characters + 1]
