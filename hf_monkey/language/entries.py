"""The thesaurus: real words and meanings, with invented synonyms."""

import os
import random
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypedDict

from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.language.booklet import booklet_path, write_booklet
from hf_monkey.language.coining import Coiner, english_label, wordnet_coiner
from hf_monkey.language.dictionary import Dictionary, Sense
from hf_monkey.language.english import ends_like, is_negative
from hf_monkey.language.kinds import require_words
from hf_monkey.language.requests import ThesaurusRequest
from hf_monkey.messages import count, named, quote
from hf_monkey.monkey import Monkey
from hf_monkey.sampling.filters import Filter
from hf_monkey.sampling.request import Request
from hf_monkey.text.examples import words_of
from hf_monkey.text.offensive import offensive_words, plain

POOL, SHORTLIST = 400, 45
HEADWORD = 0.5  # its weight in the query, beside the meaning's
SHORTEST, LONGEST = 5, 13


class Entry(TypedDict):
    headword: str
    part_of_speech: str | None
    meaning: str
    words: list[str]


class Thesaurus:
    """One call of `thesaurus`. Every mistake in it is found before an entry is made."""

    def __init__(self, words: tuple[str, ...], request: ThesaurusRequest) -> None:
        request.check_words(words)
        self.request, self.random = request, random.Random(request.seed)
        self.booklet = booklet_path(request.output) if request.output else None
        self.monkey = request.model if isinstance(request.model, Monkey) else Monkey.from_pretrained(request.model)
        require_words(self.monkey)
        if request.dictionary is None:
            self.coiner = wordnet_coiner()
        else:
            self.coiner = Coiner(Dictionary.read(request.dictionary, request.encoding, request.separator))
        self.coined: set[str] = set()  # no word stands in two entries
        self.heads = self._looked_up(words) if words else self._at_random()

    def entries(self) -> Iterator[Entry]:
        """The entries, as they are made. Then it writes the booklet, and says if any entry has too few words."""
        entries = []
        for headword, sense in self.heads:
            part, words = sense.part_of_speech or None, self.synonyms(headword, sense)
            self.coined.update(words)
            entries.append(Entry(headword=headword, part_of_speech=part, meaning=sense.meaning, words=words))
            yield entries[-1]
        if self.booklet:
            write_booklet(self.booklet, entries, self.coiner.dictionary.credit)
        if short := [entry["headword"] for entry in entries if len(entry["words"]) < self.request.n]:
            raise TooFewSamples(
                f"Found fewer than {count(self.request.n, 'new word')} for {', '.join(map(quote, short[:5]))}. "
                f"Lower {named('n')}, or give another {named('model')}.",
                [word for entry in entries for word in entry["words"]],
            )

    def synonyms(self, headword: str, sense: Sense) -> list[str]:
        coiner, part, n = self.coiner, sense.part_of_speech, self.request.n
        head = "".join(words_of(headword)) or headword
        may_deny = is_negative(str(sense))

        def fits(text: str) -> bool:
            word = text.lower()
            is_word = word.isalpha() and SHORTEST <= len(word) <= LONGEST
            is_new = head not in word and text not in self.coined
            return is_word and is_new and ends_like(word, part) and (may_deny or not is_negative(word))

        label = self.request.label or english_label(self.monkey, part)
        request = Request(n=n, label=label, seed=self.random.getrandbits(63))
        query = coiner.query([sense.meaning, headword], [1.0, HEADWORD])
        filters = [Filter("do not fit", lambda texts: map(fits, texts))]
        with suppress(TooFewSamples):
            return next(
                coiner.coin(self.monkey, request, query, coiner.examples(query, sense), filters, POOL, SHORTLIST, n)
            )
        return []

    def _looked_up(self, words: tuple[str, ...]) -> list[tuple[str, Sense]]:
        heads = []
        for word in words:
            key, senses = self.coiner.dictionary.look_up(word)
            for sense in senses[: self.request.senses or 3]:
                heads.append((next(one for one in sense.words if one.lower() == key), sense))
        return heads

    def _at_random(self) -> list[tuple[str, Sense]]:
        heads, wanted = list(self.coiner.dictionary.familiar.items()), self.request.entries
        if self.request.dictionary is None:
            rude = offensive_words(plain("\n".join(str(sense) for _, sense in heads)))
            heads = [(word, sense) for word, sense in heads if rude.isdisjoint(words_of(str(sense)))]
        if wanted and wanted > len(heads):
            raise MonkeyError(f"The dictionary has {count(len(heads), 'word')} to pick from. Lower {named('entries')}.")
        return sorted(self.random.sample(heads, wanted or min(10, len(heads))), key=lambda head: head[0].lower())


def thesaurus(
    *words: str,
    model: str | os.PathLike[str] | Monkey = "base",
    label: str | None = None,
    dictionary: Any = None,
    n: int = 3,
    senses: int | None = None,
    entries: int | None = None,
    seed: int | None = None,
    output: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> list[Entry]:
    """Entries for the commonest senses of `words`, or for words picked at random, each with `n` invented synonyms.

    The keywords are the flags of `hf-monkey thesaurus`.
    """
    options = {name: value for name, value in locals().items() if name != "words"}
    return list(Thesaurus(words, ThesaurusRequest.of(options)).entries())
