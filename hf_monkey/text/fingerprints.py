"""Hashes of a corpus's examples, by which copies are recognised without keeping the text."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from hf_monkey.text.examples import are_words
from hf_monkey.text.offensive import offensive_words, plain
from hf_monkey.text.sequences import broken_sequences, compound_emoji, is_fragile

LONG_LINE = 8  # words; a passage that holds such a line of the corpus is a copy

# No example starts with white space, so these keys are none of theirs.
_FOLDED = " folded"  # present if every example was hashed in one letter case; format 1 hashed them as they were
_HABIT = " habit "
_USUAL_FORMS: list[Callable[[str], str]] = [str.casefold, str, str.lower, str.upper, str.capitalize, str.title]


def hashes(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


@dataclass(frozen=True)
class Fingerprints:
    """Covers the examples, the long lines of passages, and the corpus's habits.

    A habit is something of the corpus's own that a filter would otherwise stop: an offensive word in lines of text, or
    an unusual sequence of marks or emoji.
    """

    values: np.ndarray  # sorted, and never empty; uint64, or uint32 once `halved`

    @classmethod
    def of(cls, texts: Sequence[str], inherited: "Fingerprints | None" = None) -> Self:
        if inherited and inherited.values.dtype == np.uint32:
            inherited = None
        keys = [*map(str.casefold, chain(texts, *map(_long_lines, _passages(texts))))]
        keys += [_HABIT + habit for habit in _habits(texts)]
        if inherited is None or inherited.folded:
            keys.append(_FOLDED)
        values = np.sort(np.concatenate([hashes(keys), inherited.values]) if inherited else hashes(keys))
        return cls(values[np.append(True, values[1:] != values[:-1])])

    def halved(self) -> "Fingerprints":
        """Only the upper 32 bits of each hash, which take a few new texts for copies and are not inherited."""
        return Fingerprints(np.unique(_upper_halves(self.values)))

    @cached_property
    def folded(self) -> bool:
        return bool(self._has([_FOLDED])[0])

    def holds(self, texts: Sequence[str]) -> np.ndarray:
        """Which of `texts` are examples, in any letter case."""
        forms = _USUAL_FORMS[:1] if self.folded else _USUAL_FORMS
        return np.any([self._has(list(map(form, texts))) for form in forms], axis=0)

    def copies(self, texts: Sequence[str]) -> np.ndarray:
        """Which of `texts` are examples, or passages with a long line of one."""
        copies = self.holds(texts)
        lines = [(row, line) for row, text in enumerate(texts) if "\n" in text for line in _long_lines(text)]
        if lines:
            rows, long_lines = zip(*lines, strict=True)
            copies[np.array(rows)[self.holds(long_lines)]] = True
        return copies

    def one_edit_from(self, text: str, chars: Iterable[str]) -> bool:
        """Whether deleting a character of `text`, or inserting or substituting one of `chars`, gives an example."""
        cuts = [(text[:at], text[at:]) for at in range(len(text) + 1)]
        edits = (head + char + rest for char in ["", *chars] for head, tail in cuts for rest in (tail, tail[1:]))
        while some := list(islice(edits, 512)):
            if self.holds(some).any():
                return True
        return False

    def foreign(self, pieces: Iterable[str]) -> set[str]:
        """Those of `pieces` that are no habit of the corpus."""
        pieces = list(pieces)
        return set(compress(pieces, ~self._has([_HABIT + piece for piece in pieces])))

    def _has(self, keys: Sequence[str]) -> np.ndarray:
        wanted = _upper_halves(hashes(keys)) if self.values.dtype == np.uint32 else hashes(keys)
        return self.values.take(np.searchsorted(self.values, wanted), mode="clip") == wanted


def _upper_halves(values: np.ndarray) -> np.ndarray:
    return values if values.dtype == np.uint32 else (values >> 32).astype(np.uint32)


def _passages(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if "\n" in text]


def _long_lines(passage: str) -> list[str]:
    return [line.strip() for line in passage.split("\n") if len(line.split()) >= LONG_LINE]


def _habits(texts: Sequence[str]) -> set[str]:
    habits: set[str] = set()
    odd: Counter[str] = Counter()
    for text in filter(is_fragile, texts):
        habits.update(compound_emoji(text))
        odd.update(set(broken_sequences(text)))
    habits.update(sequence for sequence, uses in odd.items() if uses >= max(3, len(texts) / 100))  # else it is a typo
    if not are_words(texts):
        for first in range(0, len(texts), 2**14):
            habits |= offensive_words(plain("\n".join(texts[first : first + 2**14])))
    return habits
