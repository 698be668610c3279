"""A run's examples: the split, and the batches that the loops draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import torch
from torch import Tensor
from xxhash import xxh3_128

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count
from hf_monkey.models.alphabet import Alphabet, Encoded
from hf_monkey.models.configuration_monkey import BOS, EOS
from hf_monkey.text.fingerprints import Fingerprints, hashes

FEWEST = 20
HELD_OUT_SHARE, HELD_OUT_CHARACTERS = 0.04, 30_000


@dataclass(frozen=True)
class Data:
    texts: Sequence[str]  # to train on
    held_out: Sequence[str]
    alphabet: Alphabet
    fingerprints: Fingerprints
    note: str

    @cached_property
    def train(self) -> Encoded:
        return self.alphabet.encode(self.texts)

    @cached_property
    def digest(self) -> str:
        digest = xxh3_128(self.train.ids.tobytes())
        digest.update("\n".join([*self.alphabet.chars, *self.held_out]).encode())
        return digest.hexdigest()

    def token_counts(self, inherited: list[int] | None = None) -> list[int]:
        counts = torch.bincount(torch.from_numpy(self.train.ids.astype(np.int32)), minlength=self.alphabet.vocab_size)
        counts[: len(inherited or [])] += torch.tensor(inherited or [], dtype=torch.int64)
        return counts.tolist()


def split(texts: list[str], eval_texts: list[str] | None, known: Alphabet, inherited: Fingerprints | None) -> Data:
    """Hold out `eval_texts` or else the examples with the lowest hashes, which are the same under any seed."""
    if len(texts) < FEWEST:
        raise MonkeyError(
            f"The corpus has {count(len(texts), 'distinct example')}, too few to learn from. "
            f"Give at least {FEWEST}, one a line; --unit word splits prose into words."
        )
    alphabet, fingerprints = known.extended(texts), Fingerprints.of(texts, inherited)
    if eval_texts is None:
        fitting = HELD_OUT_CHARACTERS * len(texts) // sum(map(len, texts))
        size = max(min(round(HELD_OUT_SHARE * len(texts)), fitting), min(len(texts) // 10, 50))
        order = hashes(texts)
        held = order <= np.partition(order, size - 1)[size - 1]
        held_out = list(compress(texts, held))
        return Data(list(compress(texts, ~held)), held_out, alphabet, fingerprints, f"Holding out {len(held_out):,}.")

    unseen = list(compress(eval_texts, ~Fingerprints.of(texts).holds(eval_texts)))
    held_out = alphabet.known(unseen)
    left_out = (
        f"{len(eval_texts) - len(unseen):,} are in the corpus, "
        f"and {len(unseen) - len(held_out):,} have characters that it lacks"
    )
    if not held_out:
        raise MonkeyError(f"No example of --eval-data is usable: {left_out}. Give other examples of the same kind.")
    note = f"Holding out {len(held_out):,} of --eval-data's {len(eval_texts):,}; {left_out}."
    return Data(texts, held_out, alphabet, Fingerprints.of(eval_texts, fingerprints), note)


class Stream:
    """Shuffled examples laid end to end in parallel rows, and cut into windows: batches without any padding.

    An example that crosses the edge of a window goes on in the next, from the state that the loop carries over.
    """

    LAP = 2**21  # tokens laid out at once

    def __init__(self, texts: Encoded, rows: int, window: int, epochs: float, seed: int, device: torch.device) -> None:
        self.texts, self.rows, self.window, self.seed, self.device = texts, rows, window, seed, device
        per_lap = min(epochs * len(texts.ids), self.LAP)
        self.steps_per_lap = max(round(per_lap / (rows * window)), 1)
        self.examples_per_lap = -(-self.steps_per_lap * rows * window * len(texts) // len(texts.ids))
        self._lap = -1

    def batch(self, step: int) -> tuple[Tensor, Tensor]:
        """Inputs and targets, each [window, rows]."""
        lap, at = divmod(step, self.steps_per_lap)
        if lap != self._lap:
            self._lap, size = lap, len(self.texts)
            first, last = lap * self.examples_per_lap, (lap + 1) * self.examples_per_lap
            epochs = range(first // size, -(-last // size))
            order = np.concatenate([np.random.default_rng([self.seed, epoch]).permutation(size) for epoch in epochs])
            ids = self.texts.joined(order[first % size :][: last - first])
            targets = torch.from_numpy(np.resize(ids, self.steps_per_lap * self.window * self.rows)).long()
            inputs = torch.cat([targets.new_tensor([EOS]), targets[:-1]])
            inputs[inputs == EOS] = BOS
            self._tokens = torch.stack([inputs, targets]).view(2, self.rows, -1).mT.contiguous().to(self.device)
        inputs, targets = self._tokens[:, at * self.window : (at + 1) * self.window]
        return inputs, targets
