"""Raw cells to clean examples, with a count of everything that changed on the way."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import ne

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named, quote
from hf_monkey.text.examples import MAX_CHARACTERS, MAX_LENGTH

_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")  # those that `str.splitlines` knows
_BLANK_LINES = re.compile("\n\n+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FINER = {"line": "word", "paragraph": "line", "passage": "line"}
_BATCH = 65_536


class Cleaner:
    """Cuts cells into units and cleans them. It works on batches, so that the loops over texts run in C."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.tally: Counter[str] = Counter()
        self.characters: set[str] = set()

    def examples(self, cells: Iterable[str | None], where: str) -> Iterator[list[str]]:
        """The examples in `cells`, repeats included, a batch at a time."""
        cells = (cell for cell in cells if cell is not None)
        while batch := list(islice(cells, _BATCH)):
            if self.unit == "word" or _BREAK.search("".join(batch)):
                batch = [piece for cell in batch for piece in self.cut(cell)]
            texts = list(filter(None, self.clean(batch, where)))
            self.tally["blank"] += len(batch) - len(texts)
            yield texts

    def cut(self, cell: str) -> list[str]:
        """The units in a cell, or one blank."""
        if self.unit == "word":
            pieces = cell.split()
        elif self.unit == "line":
            pieces = cell.strip().splitlines() if _BREAK.search(cell) else [cell]
        else:
            pieces = _BLANK_LINES.split("\n".join(map(str.rstrip, cell.strip().splitlines())))
        if self.unit == "paragraph":
            self.tally["joined"] += sum("\n" in piece for piece in pieces)
            pieces = list(map(one_line, pieces))
        self.tally["split"] += len(pieces) > 1
        return pieces or [""]

    def clean(self, pieces: list[str], where: str) -> list[str]:
        """Each piece in its normal form. Raises if one is past a limit."""
        texts = list(map(str.strip, pieces))
        self.tally["trimmed"] += sum(map(ne, filter(None, texts), filter(str.strip, pieces)))
        joined = "\n".join(texts)
        if not joined.isascii():
            refuse_surrogates(joined)
            if not unicodedata.is_normalized("NFC", joined):
                normal = list(map(partial(unicodedata.normalize, "NFC"), texts))
                self.tally["normalised"] += sum(map(ne, normal, texts))
                texts = normal
        self._check_limits(texts, where)
        return texts

    def changes(self) -> str:
        """What was changed, as clauses that each start with a semicolon."""
        tally = self.tally
        clauses = {
            "split": f"{count(tally['split'], 'text')} split into {self.unit}s",
            "joined": f"{count(tally['joined'], 'paragraph')} joined into one line",
            "trimmed": f"{tally['trimmed']:,} trimmed",
            "normalised": f"{tally['normalised']:,} normalised to NFC",
        }
        return "".join(f"; {clause}" for change, clause in clauses.items() if tally[change])

    def _check_limits(self, texts: list[str], where: str) -> None:
        longest = max(texts, key=len, default="")
        if len(longest) > MAX_LENGTH:
            finer = f" or use {named('unit', _FINER[self.unit])}" if self.unit in _FINER else ""
            raise MonkeyError(
                f"A {self.unit} in {where} has {len(longest):,} characters, and the limit is {MAX_LENGTH:,}. "
                f"It starts {quote(longest)}. Break it up{finer}."
            )
        self.characters.update("".join(texts))
        if len(self.characters) > MAX_CHARACTERS:
            raise MonkeyError(
                f"With {where} the corpus has more than {MAX_CHARACTERS:,} distinct characters, which is the limit. "
                f"Check {named('encoding')}, or leave out the examples with the rarest characters."
            )


def one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.splitlines())))


def refuse_surrogates(text: str) -> None:
    if found := _SURROGATE.search(text):
        raise MonkeyError(
            f"The text {quote(text[max(0, found.start() - 15) : found.end() + 14])} holds a lone surrogate, which is "
            "half of a character. Remove it, or decode the original again with the right encoding."
        )
