"""Real words only: a stepper that walks the trie of a word list, and penalises each token that leaves it."""

import math
from collections.abc import Iterable

import numpy as np
import regex
import torch
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import quote
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import FIRST_CHAR
from hf_monkey.sampling.stepper import Stepper
from hf_monkey.sampling.wrapper import Wrapper

ROOT, OUTSIDE = 0, 1  # the nodes between words, and in a word that the list lacks
GAP, APOSTROPHE = 0, 1  # the symbols of what parts words, and of an apostrophe; letters have those after them

_LETTERS = regex.compile(r"[\p{L}\p{M}\p{Join_Control}]+")
_WORD = regex.compile(f"{_LETTERS.pattern}(?:'{_LETTERS.pattern})*")


def folded(text: str) -> str:
    """`text` in the form in which words are compared: one case, one apostrophe, and as many characters as before."""
    return text.replace("’", "'").replace("İ", "i").lower().replace("ς", "σ")


class Lexicon:
    """The words of `texts` that `alphabet` can spell, in either case, as a trie.

    A word is a run of letters. Where any listed word holds an apostrophe, as "o'er" does, apostrophes join letters into
    one word. An edge has the key `parent * width + symbol`, and edge i of the sorted `keys` leads to node i + 2.
    """

    def __init__(self, texts: Iterable[str], alphabet: Alphabet) -> None:
        listed = set(_WORD.findall(folded("\n".join(texts))))
        joins = any("'" in word for word in listed)
        self._word = _WORD if joins else _LETTERS
        chars = [folded(char) for char in alphabet.chars]
        letters = sorted({char for char in chars if _LETTERS.fullmatch(char)})
        symbols = {letter: symbol for symbol, letter in enumerate(letters, APOSTROPHE + 1)}
        if joins and "'" in chars:
            symbols["'"] = APOSTROPHE
        self.words = frozenset(filter(frozenset(symbols).issuperset, listed))
        if not self.words:
            raise MonkeyError("The lexicon has no word that this model can spell. Give a list in the model's letters.")

        self.width = len(letters) + 2
        self.symbols = np.array([GAP] * FIRST_CHAR + [symbols.get(char, GAP) for char in chars])  # by token
        words = list(self.words)
        self.keys, ends = _trie(words, Alphabet(["'", *letters]), self.width)
        self.nodes = dict(zip(words, ends.tolist(), strict=True))
        self.whole = np.zeros(len(self.keys) + 2, dtype=bool)  # whether a word may end at each node
        self.whole[ROOT] = self.whole[OUTSIDE] = self.whole[ends] = True

    def holds(self, text: str) -> bool:
        """Whether every word of `text` is listed."""
        return self.words.issuperset(self._word.findall(folded(text)))

    def check_prefix(self, prefix: str) -> None:
        """A prefix may hold any words, since the user wrote them, but it must not stop where no word goes on."""
        prefix = folded(prefix)
        last = "".join(self._word.findall(prefix)[-1:])
        if last and prefix.endswith(last) and not any(word.startswith(last) for word in self.words):
            raise MonkeyError(
                f"No word of the lexicon starts with {quote(last)}. Change the prefix, or end it with a space."
            )


def _trie(words: list[str], spelling: Alphabet, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of the edges, and the node at which each word ends. It is built a level at a time."""
    encoded = spelling.encode(words)
    symbols = encoded.ids.astype(np.int64) - FIRST_CHAR + APOSTROPHE
    nodes, rows = np.full(len(words), ROOT), np.arange(len(words))
    levels, count = [], 2
    for depth in range(encoded.sizes.max() - 1):
        rows = rows[encoded.sizes[rows] > depth + 1]
        keys, edges = np.unique(nodes[rows] * width + symbols[encoded.starts[rows] + depth], return_inverse=True)
        nodes[rows], count = count + edges, count + len(keys)
        levels.append(keys)
    return np.concatenate(levels), nodes


class LexiconStepper(Wrapper):
    """Takes `penalty` off the logit of each token that leaves the trie. A word that has left it pays no more."""

    def __init__(self, inner: Stepper, lexicon: Lexicon, penalty: float = math.inf) -> None:
        super().__init__(inner)
        self.penalty, self.width = penalty, lexicon.width
        self.symbols, self.keys, self.whole = (
            torch.from_numpy(array).to(self.device) for array in (lexicon.symbols, lexicon.keys, lexicon.whole)
        )
        self.first_edges = torch.searchsorted(
            self.keys, torch.arange(len(self.whole) + 1, device=self.device) * self.width
        )
        # An apostrophe after a whole word may close a quotation, so whatever parts words may follow it.
        parents, symbols = self.keys // self.width, self.keys % self.width
        self.may_end = self.whole.clone()
        self.may_end[2:] |= (symbols == APOSTROPHE) & self.whole[parents]

    def move(self, places: Tensor, tokens: Tensor) -> Tensor:
        symbols = self.symbols[tokens]
        keys = places * self.width + symbols
        edges = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        moved = torch.where(self.keys[edges] == keys, edges + 2, OUTSIDE)
        return moved.masked_fill_((symbols == GAP) | ((symbols == APOSTROPHE) & (places == ROOT)), ROOT)

    def bend(self, logits: Tensor, places: Tensor) -> Tensor:
        first = self.first_edges[places]
        counts = self.first_edges[places + 1] - first
        rows = torch.repeat_interleave(counts)
        edges = torch.arange(len(rows), device=self.device) + (first - counts.cumsum(0) + counts)[rows]

        costs = logits.new_full((len(places), self.width), self.penalty)
        costs[:, GAP].masked_fill_(self.may_end[places], 0)
        costs[:, APOSTROPHE].masked_fill_(self.whole[places], 0)
        costs[rows, self.keys[edges] % self.width] = 0
        if self.penalty < math.inf:
            costs[places == OUTSIDE] = 0
        return logits - costs[:, self.symbols]
