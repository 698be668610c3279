"""Words and their meanings: WordNet, or the user's own table."""

import difflib
from dataclasses import dataclass, field
from typing import Any, Self

from hf_monkey.corpus import Source, clean, load_columns
from hf_monkey.errors import MonkeyError
from hf_monkey.language.wordnet import CREDIT, wordnet_table
from hf_monkey.messages import named, quote

HEADINGS = {
    "word": ("word", "headword", "term", "lemma", "name", "words"),
    "meaning": ("meaning", "definition", "gloss", "description", "sense", "meanings", "definitions"),
    "part of speech": ("part of speech", "pos", "word class"),
}
SHORT_PARTS = {"n": "noun", "v": "verb", "a": "adjective", "adj": "adjective", "adv": "adverb"}


@dataclass(eq=False, slots=True)
class Sense:
    part_of_speech: str  # empty where it is unknown
    meaning: str
    words: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{', '.join(self.words)}: {self.meaning}"


class Dictionary:
    """Built from a table with a row for each sense of each word. Words of one meaning are synonyms."""

    def __init__(self, table: dict[str, list[Any]], credit: str | None = None) -> None:
        self.credit = credit
        self.senses_of: dict[str, list[Sense]] = {}  # by lower-cased word, the commonest first
        self.familiar: dict[str, Sense] = {}  # the words to pick from at random, each with its commonest sense
        senses: dict[tuple[str, str], Sense] = {}
        columns = (table[name] for name in ("word", "part of speech", "meaning", "familiar"))
        for word, part, meaning, familiar in zip(*columns, strict=True):
            sense = senses.get((part, meaning)) or senses.setdefault((part, meaning), Sense(part, meaning))
            if word not in sense.words:
                sense.words.append(word)
                self.senses_of.setdefault(word.lower(), []).append(sense)
                if familiar:
                    self.familiar.setdefault(word, sense)
        self.senses = list(senses.values())

    @classmethod
    def wordnet(cls) -> Self:
        return cls(wordnet_table(), CREDIT)

    @classmethod
    def read(cls, source: Source, encoding: str | None = None, separator: str | None = None) -> Self:
        """The user's table. Rows that lack the word or the meaning are left out."""
        headings = [heading for usual in HEADINGS.values() for heading in usual]
        words, parts, meanings = _choose_columns(load_columns(source, headings, encoding, separator))
        rows = [row for row in zip(words, parts, meanings, strict=True) if row[0] and row[2]]
        if not rows:
            raise MonkeyError("No row of the dictionary has both a word and a meaning. Fill in both columns.")
        words, parts, meanings = map(list, zip(*rows, strict=True))
        words = [" ".join(word.split()) for word in words]  # as they are looked up
        parts = [SHORT_PARTS.get(part.lower().rstrip("."), part.lower()) for part in parts]
        return cls({"word": words, "part of speech": parts, "meaning": meanings, "familiar": [True] * len(rows)})

    def look_up(self, word: str) -> tuple[str, list[Sense]]:
        """The word in lower case, and its senses."""
        key = " ".join(clean(word).lower().split())
        if key not in self.senses_of:
            nearest = ", ".join(difflib.get_close_matches(key[:50], self.senses_of, n=5, cutoff=0.6))
            remedy = f"The nearest that it has: {nearest}." if nearest else f"Give another, or a {named('dictionary')}."
            raise MonkeyError(f"The dictionary lacks {quote(word)}. {remedy}")
        return key, self.senses_of[key]


def _choose_columns(columns: dict[str, list[str]]) -> tuple[list[str], list[str], list[str]]:
    """Words, parts of speech and meanings: by their headings or, in a table without any, first and last."""
    names = list(columns)
    found = {kind: next((name for name in usual if name in columns), None) for kind, usual in HEADINGS.items()}
    if len(names) in (2, 3) and all(name.isdecimal() for name in names):
        *others, meaning = sorted(names[1:], key=lambda name: len("".join(columns[name])))
        if any(char.isalpha() for cell in columns[meaning] for char in cell):
            found = {"word": names[0], "meaning": meaning, "part of speech": others[0] if others else None}
    for kind in ("meaning", "word"):
        if not found[kind]:
            has = f"its columns are {', '.join(map(quote, names[:10]))}" if len(names) > 1 else "it has one column"
            raise MonkeyError(
                f"The dictionary has no column of {kind}s: {has}. Give a table with the headings word and meaning."
            )
    words, parts, meanings = (columns.get(found[kind] or "", []) for kind in ("word", "part of speech", "meaning"))
    return words, parts or [""] * len(words), meanings
