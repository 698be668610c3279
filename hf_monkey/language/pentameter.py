"""A guide for the sampling engine that allows only lines of real words in iambic pentameter.

A line is at a node of the words' trie, after some syllables. Each node knows after how many syllables a word below it
could stand, as the bits of a number, so a line never starts a word that it cannot finish in step.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from hf_monkey.language.prosody import SYLLABLES, fits
from hf_monkey.language.rhymes import NEVER_STRESSED
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import EOS, FIRST_CHAR
from hf_monkey.sampling.lexicon import OUTSIDE, ROOT, Lexicon

STOPS, PAUSES = ".!?", ",;:"
MARKED = OUTSIDE  # the node after a mark of punctuation


class Pentameter:
    """The tables that all lines of a poem share. `patterns` gives each word's stresses."""

    def __init__(self, patterns: dict[str, str], alphabet: Alphabet) -> None:
        lexicon = Lexicon(patterns, alphabet)
        self.nodes = {word: node for word, node in lexicon.nodes.items() if word in patterns}
        self.symbols = torch.from_numpy(lexicon.symbols)
        self.parents, symbols = np.divmod(lexicon.keys, lexicon.width)
        self.children = torch.full((len(lexicon.whole), lexicon.width), MARKED)
        self.children[self.parents, symbols] = torch.arange(2, len(lexicon.whole))

        self.sizes, self.inner = np.zeros((2, len(lexicon.whole)), dtype=np.int64)
        places = {pattern: _places(pattern) for pattern in set(patterns.values())}
        for word, node in self.nodes.items():
            self.sizes[node] = len(patterns[word])
            self.inner[node] = places[patterns[word]] & (0b0101010101 if word in NEVER_STRESSED else -1)

        def tokens(chars: Iterable[str]) -> Tensor:
            return torch.tensor([False] * FIRST_CHAR + [char in chars for char in alphabet.chars])

        self.space, self.stops, self.pauses, self.newline = map(tokens, (" ", STOPS, PAUSES, "\n"))
        self.capitals = tokens({char.upper() for char in alphabet.chars if char.islower()})
        self.patterns = patterns

    def places(self, endings: list[str]) -> tuple[Tensor, Tensor]:
        """For each node, the places of the word that ends there and of all words below. `endings` close a line."""
        own = self.inner.copy()
        for word in endings:
            before = SYLLABLES - len(self.patterns[word])
            own[self.nodes[word]] |= fits(self.patterns[word], before) << before
        below, changed = own.copy(), np.flatnonzero(own)
        while len(changed):
            parents = self.parents[changed - 2]
            np.bitwise_or.at(below, parents, below[changed])
            changed = np.unique(parents[parents != ROOT])
        return torch.from_numpy(own), torch.from_numpy(below)


def _places(pattern: str) -> int:
    """Bit i is set if a word of these stresses may follow i syllables and leave room for another."""
    return sum(fits(pattern, before) << before for before in range(SYLLABLES - len(pattern)))


class LineGuide:
    """Steers `n` lines. `log_weights` holds the log of the chance that the model would have kept each to the rules."""

    def __init__(self, rules: Pentameter, endings: list[str], ends_sentence: bool, n: int) -> None:
        self.rules, self.ends_sentence = rules, ends_sentence and bool(rules.stops.any())
        self.own, self.below = rules.places(endings)
        self.sizes = torch.from_numpy(rules.sizes)
        self.nodes, self.before = torch.tensor([ROOT]), torch.tensor([0])
        self.log_weights = torch.zeros(n)

    def steer(self, probs: Tensor, rows: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor | None]:
        probs[:, EOS] += probs[:, self.rules.newline].sum(1)
        probs = probs * self._allowed()
        mass = probs.sum(1)
        self.log_weights[rows] += mass.log()[nodes]
        probs[:, EOS] += mass == 0  # a line with no way on ends here, with no weight
        return probs / probs.sum(1, keepdim=True), None

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        nodes, before = self.nodes[parents], self.before[parents]
        children = self.rules.children[nodes, self.rules.symbols[tokens]]
        self.before = before + self.sizes[nodes] * (children == MARKED)
        self.nodes = children.masked_fill(self.rules.space[tokens], ROOT)

    def _allowed(self) -> Tensor:
        rules, nodes, before = self.rules, self.nodes[:, None], self.before[:, None]
        letters = (self.below[rules.children[self.nodes]] >> before & 1).bool()[:, rules.symbols]
        letters &= (nodes == ROOT) | ~rules.capitals
        whole, marked = (self.own[nodes] >> before & 1).bool(), nodes == MARKED
        full = before + self.sizes[nodes] == SYLLABLES
        closing = full & self.ends_sentence
        allowed = letters | (whole & rules.stops) | (whole & ~closing & rules.pauses)
        allowed |= (whole | marked) & ~full & rules.space
        allowed[:, EOS] = (full & (marked | (whole & ~closing)))[:, 0]
        return allowed
