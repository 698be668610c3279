"""A run's examples: the split, and the batches of MLE."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import torch
from torch import Tensor
from xxhash import xxh3_128

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named, quote
from hf_monkey.models.alphabet import Alphabet, Encoded
from hf_monkey.models.configuration_monkey import MonkeyGeneratorConfig
from hf_monkey.models.letter_case import count_casing, has_capitals, needs_casing, with_both_cases
from hf_monkey.models.network import Casing
from hf_monkey.models.specs import BOS, EOS
from hf_monkey.monkey import Monkey
from hf_monkey.text.fingerprints import Fingerprints, hashes

FEWEST = 10
HELD_OUT_SHARE, HELD_OUT_CHARACTERS = 0.04, 30_000
UNLABELLED = 0.2  # the share of labelled examples that get the plain start token, which so learns their mix


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str] = ()
    labels: Sequence[str] | None = None  # one for each text

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def size(self) -> int:
        """In characters."""
        return sum(map(len, self.texts))

    def where(self, kept: Sequence[bool] | np.ndarray) -> Self:
        return type(self)(list(compress(self.texts, kept)), self.labels and list(compress(self.labels, kept)))


@dataclass(frozen=True)
class Data:
    examples: Examples  # to train on
    held_out: Examples
    alphabet: Alphabet
    label_counts: dict[str, int]  # all the labels of the model, in order
    fingerprints: Fingerprints | None
    note: str
    cased: bool = False

    @cached_property
    def train(self) -> Encoded:
        return self.encode(self.examples)

    @cached_property
    def validation(self) -> Encoded:
        return self.encode(self.held_out)

    def encode(self, examples: Examples) -> Encoded:
        openers = {label: token for token, label in enumerate(self.label_counts, self.alphabet.vocab_size)}
        return self.alphabet.encode(examples.texts, [openers[label] for label in examples.labels or ()] or None)

    def casing(self) -> Casing | None:
        return count_casing(self.train, self.alphabet, len(self.label_counts)) if self.cased else None

    @cached_property
    def digest(self) -> str:
        digest = xxh3_128(self.train.ids.tobytes())
        digest.update("\n".join([*self.alphabet.chars, *self.held_out.texts, *(self.examples.labels or ())]).encode())
        return digest.hexdigest()

    def token_counts(self, inherited: list[int] | None = None) -> list[int]:
        counts = torch.bincount(torch.from_numpy(self.train.ids.astype(np.int32)), minlength=self.alphabet.vocab_size)
        counts[: len(inherited or [])] += torch.tensor(inherited or [], dtype=torch.int64)
        return counts.tolist()


def split(
    corpus: Examples,
    evaluation: Examples | None,
    parent: Monkey | None,
    learns: bool,
    casing: bool | None = None,
    hold_out: bool = True,
) -> Data:
    """Hold out the `evaluation` examples, or else those with the lowest hashes, which are the same under any seed.

    A `parent` keeps its characters' ids and its labels, unless it `learns` a corpus that has none.
    """
    texts = corpus.texts
    if 0 < len(texts) < FEWEST:
        raise MonkeyError(
            f"The corpus has {count(len(texts), 'distinct example')}, too few to learn from. "
            f"Give at least {FEWEST}, one a line; {named('unit', 'word')} splits prose into words."
        )
    alphabet = (parent.alphabet if parent else Alphabet()).extended(texts)
    if cased := _is_cased(casing, texts, parent, learns):
        alphabet = with_both_cases(alphabet)
    inherited = parent.fingerprints if parent else None
    fingerprints = Fingerprints.of(texts, inherited) if texts else inherited
    labels = _label_counts(corpus, parent.model.config if parent and (corpus.labels or not learns) else None)
    if evaluation is not None:
        held_out, note = _usable(evaluation, corpus, alphabet, labels)
        return Data(corpus, held_out, alphabet, labels, Fingerprints.of(evaluation.texts, fingerprints), note, cased)
    if not (texts and hold_out):
        note = "Learning from every example." if texts else "There is no corpus."
        return Data(corpus, Examples(), alphabet, labels, fingerprints, note, cased)
    fitting = HELD_OUT_CHARACTERS * len(texts) // corpus.size
    size = max(min(round(HELD_OUT_SHARE * len(texts)), fitting), min(len(texts) // 10, 50))
    order = hashes(texts)
    held = order <= np.partition(order, size - 1)[size - 1]
    note = f"Holding out {held.sum():,}."
    return Data(corpus.where(~held), corpus.where(held), alphabet, labels, fingerprints, note, cased)


def _is_cased(asked: bool | None, texts: Sequence[str], parent: Monkey | None, learns: bool) -> bool:
    """A parent that knows capitals has learned them either with a casing or without one, and stays so."""
    if not (parent and has_capitals(parent.alphabet.chars)):
        return learns and needs_casing(texts) if asked is None else asked
    if asked not in (None, cased := parent.model.config.cased):
        raise MonkeyError(
            f"The model of {named('from_model')} has {'a' if cased else 'no'} casing. Leave out {named('casing')}."
        )
    return cased


def _label_counts(corpus: Examples, parent: MonkeyGeneratorConfig | None) -> dict[str, int]:
    inherited = dict(zip(parent.labels, parent.label_counts, strict=True)) if parent else {}
    return dict.fromkeys(inherited, 0) | Counter(corpus.labels) if corpus.labels else inherited


def _usable(evaluation: Examples, corpus: Examples, alphabet: Alphabet, labels: dict[str, int]) -> tuple[Examples, str]:
    source = named("eval_data")
    for label in set(evaluation.labels or ()) - labels.keys():
        raise MonkeyError(f"{source} has the label {quote(label)}, and the corpus has not. Give both the same labels.")
    trained, chars = set(corpus.texts), frozenset(alphabet.chars)
    unseen = evaluation.where([text not in trained for text in evaluation.texts])
    held_out = unseen.where([chars.issuperset(text) for text in unseen.texts])
    left_out = (
        f"{len(evaluation) - len(unseen):,} are in the corpus, "
        f"and {len(unseen) - len(held_out):,} have characters that it lacks"
    )
    if not held_out:
        raise MonkeyError(f"No example of {source} is usable: {left_out}. Give other examples of the same kind.")
    return held_out, f"Holding out {len(held_out):,} of the {len(evaluation):,} of {source}; {left_out}."


def random_openers(config: MonkeyGeneratorConfig, n: int, device: torch.device) -> Tensor | None:
    """Start tokens as MLE gives them: each label by its count, and now and then the plain one."""
    if not config.labels:
        return None
    counts = torch.tensor(config.label_counts, dtype=torch.float32, device=device)
    labels = config.vocab_size + torch.multinomial(counts, n, replacement=True)
    return labels.masked_fill(torch.rand(n, device=device) < UNLABELLED, BOS)


class Stream:
    """Shuffled examples laid end to end in parallel rows, and cut into windows: batches without any padding."""

    LAP = 2**21  # tokens laid out at once

    def __init__(self, texts: Encoded, rows: int, window: int, epochs: float, seed: int, device: torch.device) -> None:
        """With infinite `epochs`, `steps` is None."""
        self.texts, self.rows, self.window, self.seed, self.device = texts, rows, window, seed, device
        self.steps_per_epoch = len(texts.ids) / (rows * window)
        self.steps = None if epochs == math.inf else math.ceil(epochs * len(texts.ids) / (rows * window))
        per_lap = min(epochs * len(texts.ids), self.LAP)
        self.steps_per_lap = max(round(per_lap / (rows * window)), 1)
        self.examples_per_lap = -(-self.steps_per_lap * rows * window * len(texts) // len(texts.ids))
        self._lap = -1

    def batch(self, step: int) -> tuple[Tensor, Tensor]:
        """Inputs and targets, each [window, rows]."""
        lap, at = divmod(step, self.steps_per_lap)
        if lap != self._lap:
            self._lap, self._tokens = lap, self._lay_out(lap)
        inputs, targets = self._tokens[:, at * self.window : (at + 1) * self.window]
        return inputs, targets

    def _lay_out(self, lap: int) -> Tensor:
        size, first, last = len(self.texts), lap * self.examples_per_lap, (lap + 1) * self.examples_per_lap
        epochs = range(first // size, -(-last // size))
        order = np.concatenate([np.random.default_rng([self.seed, epoch]).permutation(size) for epoch in epochs])
        order = order[first % size :][: last - first]
        targets = np.resize(self.texts.joined(order), self.steps_per_lap * self.window * self.rows).astype(np.int64)
        inputs = np.append(EOS, targets[:-1])
        openers = np.resize(self.texts.openers[order], np.count_nonzero(inputs == EOS))
        plain = np.random.default_rng([self.seed, lap, 1]).random(len(openers)) < UNLABELLED
        inputs[inputs == EOS] = np.where(plain, BOS, openers)
        return torch.from_numpy(np.stack([inputs, targets])).view(2, self.rows, -1).mT.contiguous().to(self.device)
