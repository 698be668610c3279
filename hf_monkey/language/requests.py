"""The options of `thesaurus` and `verse`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, quote
from hf_monkey.options import Options, option

BOOKLETS = (".md", ".html")
SONNET = "ABAB CDCD EFEF GG"
MOST_LINES = 200


@dataclass(frozen=True, kw_only=True)
class ThesaurusRequest(Options):
    model: Any = option("base", "The model of words or names that invents the synonyms.")
    label: str | None = option(None, "The model's label to write in; base has one for each part of speech.")
    dictionary: Any = option(None, "A table of words and meanings; else WordNet.")
    n: int = option(3, "How many synonyms an entry has.", 1, 100, flags=("-n",))
    senses: int | None = option(None, "The most entries for a word that is given; else 3.", 1)
    entries: int | None = option(None, "How many entries to make at random if no word is given; else 10.", 1)
    seed: int | None = option(None, "The same seed gives the same entries.", 0, 2**63 - 1)
    output: str | None = option(None, "Write a booklet to this .md or .html file.", flags=("-o", "--output"))
    encoding: str | None = option(None, "The dictionary's encoding; else it is detected.", group="Reading")
    separator: str | None = option(None, "What parts the fields of a dictionary in a text file.", group="Reading")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("encoding", "separator"):
            if getattr(self, name) and self.dictionary is None:
                raise MonkeyError(
                    f"{named(name)} says how to read a table, and none is given. Add {named('dictionary')}."
                )
        if self.output is not None and Path(self.output).suffix.lower() not in BOOKLETS:
            raise MonkeyError(f"A booklet cannot be written to {quote(self.output)}. Give a .md or .html file.")

    def check_words(self, words: tuple[str, ...]) -> None:
        if not all(isinstance(word, str) for word in words):
            raise MonkeyError("Only text can be looked up. Give each word as an argument of its own.")
        if words and self.entries:
            raise MonkeyError(f"{named('entries')} picks words at random. Leave it out, or give no words.")
        if not words and self.senses:
            raise MonkeyError(f"{named('senses')} is for words that are given. Leave it out, or give words.")


@dataclass(frozen=True, kw_only=True)
class VerseRequest(Options):
    rhyme: str = option(SONNET, "A letter for each line: the same letters rhyme, and a space parts stanzas.")
    label: str | None = option(None, "Write in the manner of this label.")
    temperature: float = option(0.8, "Below 1 is safer, above 1 is wilder.", 0.1, 2)
    seed: int | None = option(None, "The same seed gives the same poem.", 0, 2**63 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"\s*[A-Za-z][A-Za-z\s]*", self.rhyme):
            raise MonkeyError(f'{quote(self.rhyme)} is no rhyme scheme. Give letters and spaces, as in "ABAB CC".')
        if (lines := len("".join(self.stanzas))) > MOST_LINES:
            raise MonkeyError(f"The scheme has {lines:,} lines. Give at most {MOST_LINES}.")

    @property
    def stanzas(self) -> list[str]:
        return self.rhyme.upper().split()
