"""What an example is: its normal form and its limits."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain

MAX_LENGTH = 10_000  # characters in one example
MAX_CHARACTERS = 65_536  # distinct characters in a corpus
UNITS = ("line", "word", "paragraph")
_LETTERS = re.compile(r"[^\W\d_]+")


def clean(text: str) -> str:
    """Return `text` as a corpus would hold it: in NFC, without white space at either end."""
    return unicodedata.normalize("NFC", text).strip()


def words_of(text: str) -> list[str]:
    """The lower-cased runs of letters in `text`."""
    return _LETTERS.findall(text.lower())


def lexicon_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(chain.from_iterable(map(words_of, texts)))


def are_words(texts: Sequence[str]) -> bool:
    """Whether the examples are single words or names, of which new ones are wanted, rather than lines of real words."""
    return sum(len(text.split()) for text in texts) < 2.5 * len(texts)


def thinned(texts: Sequence[str], characters: int = 5_000_000) -> Sequence[str]:
    """All the texts or, where they hold more `characters`, evenly spaced ones that hold at most about so many."""
    return texts[:: sum(map(len, texts)) // characters + 1]
