"""What an example is: its normal form and its limits."""

import unicodedata

MAX_LENGTH = 10_000  # characters in one example
MAX_CHARACTERS = 65_536  # distinct characters in a corpus
UNITS = ("line", "word", "paragraph")


def clean(text: str) -> str:
    """Return `text` as a corpus would hold it: in NFC, without white space at either end."""
    return unicodedata.normalize("NFC", text).strip()
