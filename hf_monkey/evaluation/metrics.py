"""Measures of a list of samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import numpy as np

from hf_monkey.rewards.chrf import ChrfReward

WORDS_COUNTED = 20_000


@dataclass(frozen=True)
class Ratio:
    """A ratio of two sums over samples. Its sampling error is the length of `pulls`, each sample's effect on it."""

    value: float
    pulls: np.ndarray

    @classmethod
    def of(cls, parts: np.ndarray, wholes: np.ndarray, if_empty: float = 0.0) -> Self:
        if not (total := wholes.sum()):
            return cls(if_empty, np.zeros(len(parts)))
        value = float(parts.sum() / total)
        return cls(value, (parts - value * wholes) / total)


def non_words(words: Sequence[Sequence[str]], lexicon: frozenset[str]) -> Ratio:
    """The share of the samples' `words` that are not in the lexicon. Writing no word at all is the worst result."""
    unknown = np.array([sum(word not in lexicon for word in sample) for sample in words])
    return Ratio.of(unknown, np.array([len(sample) for sample in words]), if_empty=1.0)


def distinct_real_words(words: Sequence[Sequence[str]], lexicon: frozenset[str]) -> int:
    return len(lexicon.intersection(islice(chain.from_iterable(words), WORDS_COUNTED)))


def mean_chrf(texts: Sequence[str], corpus: Sequence[str]) -> float:
    """The mean chrF over all pairs of a text and a line of the corpus."""
    return float(np.mean(ChrfReward(corpus)(texts)))


def self_bleu(samples: Sequence[Sequence[Hashable]], order: int = 4) -> float:
    """The mean BLEU of each sample against all the others. An order without a match counts a tenth of one."""
    log_precisions, matched = np.zeros(len(samples)), np.zeros(len(samples), bool)
    for n in range(1, order + 1):
        counts = [Counter(zip(*(sample[i:] for i in range(n)), strict=False)) for sample in samples]
        highest: dict[Hashable, list[int]] = defaultdict(lambda: [0, 0])
        for gram, count in chain.from_iterable(own.items() for own in counts):
            highest[gram] = sorted([*highest[gram], count])[1:]
        for row, own in enumerate(counts):
            # Whether or not a sample holds the highest count, its own is clipped by the second highest.
            matches = sum(min(count, highest[gram][0]) for gram, count in own.items())
            matched[row] |= matches > 0
            log_precisions[row] += math.log((matches or 0.1) / max(own.total(), 1)) / order

    lengths, penalties = Counter(map(len, samples)), {}
    for size, count in lengths.items():
        others = [other for other in lengths if other != size or count > 1]
        nearest = min(others, key=lambda other: (abs(other - size), other), default=size)
        penalties[size] = min(1 - nearest / max(size, 1), 0)
    return float(np.mean(matched * np.exp(log_precisions + [penalties[len(sample)] for sample in samples])))
