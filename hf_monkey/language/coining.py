"""New words for a meaning.

1. Find real words near the meaning.
2. Draw from the generator as it leans toward them, and leave out what is a real word or nearly one.
3. Order the rest by how near their own vectors are to the meaning's, and by how well they read.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.language.awkwardness import awkwardness
from hf_monkey.language.dictionary import Dictionary, Sense
from hf_monkey.language.english import RealWords, is_negative
from hf_monkey.language.meanings import RoughIndex, load_encoder
from hf_monkey.sampling.assembly import sampler_for
from hf_monkey.sampling.filters import Filter
from hf_monkey.sampling.labels import opener_of
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.respelling import Respelling
from hf_monkey.text.examples import words_of

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

SENSES, TOKENS = 60, 15  # the nearest senses of the dictionary and words of the encoder, among which examples are found
EXAMPLES = 18
WORD_WEIGHT = 2.0  # how much a word's own vector counts in choosing it, beside its sense's
ROUGH_COSTS = 0.7  # awkwardness counts for less beside rough vectors, which only make the shortlist
OPENING = 4  # letters
ECHO, ROUGH_ECHO = 0.06, 0.3  # what a word loses for each better one with its opening


@dataclass(frozen=True)
class Query:
    """A meaning as a unit vector of the encoder's, and as one to compare with rough vectors."""

    careful: Tensor
    rough: Tensor


class Coiner:
    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, self.encoder = dictionary, load_encoder()
        self.real = RealWords(dictionary.senses_of)
        self.senses = [sense for sense in dictionary.senses if any(map(_is_plain, sense.words))] or dictionary.senses
        self.index = RoughIndex(self.encoder, list(map(str, self.senses)))
        self.parts = np.array([sense.part_of_speech for sense in self.senses])
        self.tokens = sorted(token for token in self.encoder.tokenizer.get_vocab() if self._is_real(token))
        self.token_vectors = self.index.embed(self.tokens)

    def query(self, texts: Sequence[str], weights: Sequence[float] = (1.0,)) -> Query:
        careful, rough = (
            F.normalize(torch.tensor(weights) @ vectors, dim=0)
            for vectors in (self.encoder.embed(texts), self.index.embed(texts))
        )
        return Query(careful, F.normalize(careful + rough, dim=0))

    def examples(self, query: Query, sense: Sense, count: int = EXAMPLES) -> list[str]:
        """Real words near `query`: of like senses, of the encoder's vocabulary, and from the meaning of `sense`."""
        nearness = self.index.vectors @ query.rough
        if sense.part_of_speech:
            nearness[torch.from_numpy(self.parts != sense.part_of_speech)] -= 1
        nearest = nearness.topk(min(SENSES, len(nearness)))
        found: dict[str, float] = {}
        for value, row in zip(nearest.values.tolist(), nearest.indices.tolist(), strict=True):
            found = dict.fromkeys(filter(_is_plain, self.senses[row].words), value) | found
        tokens = (self.token_vectors @ query.rough).argsort(descending=True)[:TOKENS].tolist()
        others = [*(self.tokens[row] for row in tokens), *filter(self._is_real, words_of(sense.meaning))]
        found = dict.fromkeys(others, float(nearest.values[:6][-1].clamp(min=0))) | found
        words = [word for word in found if is_negative(str(sense)) or not is_negative(word)]
        merits = torch.tensor([found[word] for word in words]) + WORD_WEIGHT * self.index.embed(words) @ query.rough
        synonyms = list(filter(_is_plain, sense.words))
        words = list(dict.fromkeys(synonyms + _varied(words, merits, ROUGH_ECHO)[: 2 * count]))
        merits = self.encoder.embed(words) @ query.careful + torch.tensor([word in synonyms for word in words])
        return _varied(words, merits, ECHO)[:count]

    def coin(
        self,
        monkey: "Monkey",
        request: Request,
        query: Query,
        examples: list[str],
        filters: list[Filter],
        pool: int,
        shortlist: int,
        kept: int,
    ) -> Iterator[list[str]]:
        """The best `kept` of `pool` new words, best first and in one batch. Only `shortlist` more are encoded."""
        opener = opener_of(monkey.network.config, request.label)
        examples = monkey.alphabet.known(map(Respelling(monkey.network, monkey.alphabet, opener), examples))
        if not examples:
            raise MonkeyError(
                "This model cannot spell the words near that meaning. Give one of Latin letters, or base."
            )
        request = replace(request, like=(*request.like, *examples), temperature=request.temperature or 1.0)
        sampler = sampler_for(monkey, request)
        if not request.lexicon:
            filters = [*filters, Filter("are too near a real word", self._are_new, "allow longer words")]
        sampler.filters.filters += filters

        words: list[str] = []
        shortage = None
        try:
            for batch in sampler.batches(max(pool, kept), needed=request.n):
                words += batch
        except TooFewSamples as error:
            shortage = error
        if words:
            yield self._ranked(words, awkwardness(words, monkey, opener, self.real), query, kept + shortlist)[:kept]
        if shortage:
            raise shortage

    def _ranked(self, words: list[str], costs: Tensor, query: Query, shortlist: int) -> list[str]:
        rows = (self.index.embed(words) @ query.rough - ROUGH_COSTS * costs).argsort(descending=True)[:shortlist]
        words = [words[row] for row in rows.tolist()]
        return _varied(words, self.encoder.embed(words) @ query.careful - costs[rows], ECHO)

    def _is_real(self, word: str) -> bool:
        return len(word) > 3 and word in self.real.words

    def _are_new(self, texts: list[str]) -> Iterator[bool]:
        return (not self.real.are_near(text) for text in texts)


@cache
def wordnet_coiner() -> Coiner:
    return Coiner(Dictionary.wordnet())


def english_label(monkey: "Monkey", part_of_speech: str = "") -> str | None:
    """The base model's label for such English words, if the model has it."""
    wanted = (f"english-{part_of_speech}s", "english-words")
    return next((label for label in wanted if label in monkey.network.config.labels), None)


def _is_plain(word: str) -> bool:
    return word.isalpha() and word.islower()


def _varied(words: list[str], merits: Tensor, echo: float) -> list[str]:
    """The words, best first, where each loses `echo` for every better one that opens alike."""
    openings: Counter[str] = Counter()
    merit_of = {}
    for merit, word in sorted(zip(merits.tolist(), words, strict=True), reverse=True):
        merit_of[word] = merit - echo * openings[word[:OPENING]]
        openings[word[:OPENING]] += 1
    return sorted(words, key=merit_of.__getitem__, reverse=True)
