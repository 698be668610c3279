"""Sources to clean examples.

Importing this package is cheap: a library that one format needs is loaded when that format is first read.
"""

from hf_monkey.corpus.loading import Corpus, Rows, Source, load_columns, load_corpus, load_rows
from hf_monkey.text.examples import MAX_CHARACTERS, MAX_LENGTH, UNITS, clean

__all__ = [
    "MAX_CHARACTERS",
    "MAX_LENGTH",
    "UNITS",
    "Corpus",
    "Rows",
    "Source",
    "clean",
    "load_columns",
    "load_corpus",
    "load_rows",
]
