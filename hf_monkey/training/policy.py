"""A generator as a policy: it draws samples, and gives their log-probabilities with gradients."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.models.alphabet import Alphabet, Encoded
from hf_monkey.models.specs import EOS, PAD
from hf_monkey.monkey import Monkey
from hf_monkey.runs.data import random_openers
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.scoring import chosen, next_log_probs, written_places
from hf_monkey.sampling.stepper import Stepper, stepper_for


@dataclass(frozen=True)
class Batch:
    tokens: Tensor  # [texts, time]: characters, the end token unless the text was cut off, then padding
    openers: Tensor | None  # [texts]: the start tokens, which say the labels
    alphabet: Alphabet

    def __len__(self) -> int:
        return len(self.tokens)

    def split(self, parts: int) -> list["Batch"]:
        openers = [None] * parts if self.openers is None else self.openers.tensor_split(parts)
        return [Batch(*part, self.alphabet) for part in zip(self.tokens.tensor_split(parts), openers, strict=True)]

    @cached_property
    def mask(self) -> Tensor:
        return self.tokens != PAD

    @cached_property
    def written(self) -> Tensor:
        return written_places(self.tokens)

    def unpadded(self, table: Tensor) -> Tensor:
        """[texts, time, ...] to [tokens, ...]. Unlike `table[mask]`, this waits for a GPU only once for each batch."""
        return table.flatten(0, 1).index_select(0, self.written)

    @cached_property
    def texts(self) -> list[str]:
        return self.alphabet.decode(self.tokens)

    @cached_property
    def whole(self) -> list[bool]:
        """Whether each text has ended, and is not blank."""
        ended = (self.tokens == EOS).any(1).tolist()
        return [end and bool(text.strip()) for text, end in zip(self.texts, ended, strict=True)]


@dataclass(frozen=True)
class LogProbs:
    """What a model says at each character of a batch. Padding has no row in `every`."""

    batch: Batch
    every: Tensor  # [tokens, vocab]: the log-probability of every character that could stand there
    mask: Tensor  # [texts, time]: the places that count

    @cached_property
    def chosen(self) -> Tensor:
        """[texts, time]: the log-probability of the character that does stand there."""
        return self._placed(self.every.gather(1, self.batch.unpadded(self.batch.tokens)[:, None])[:, 0])

    @cached_property
    def probs(self) -> Tensor:
        return self.every.softmax(-1)

    def expectation(self, values: Tensor) -> Tensor:
        """[texts, time]: the mean of `values` [tokens, vocab] over the characters that could stand at each place."""
        return self._placed((self.probs * values).sum(1))

    def only(self, mask: Tensor) -> Self:
        return replace(self, mask=self.mask & mask)

    def _placed(self, values: Tensor) -> Tensor:
        placed = values.new_zeros(self.mask.numel()).index_copy(0, self.batch.written, values)
        return placed.view_as(self.mask) * self.mask


class Policy:
    """Dropout is off and samples are not tempered, so they come from the distribution that is differentiated."""

    def __init__(self, monkey: Monkey, max_length: int | None = None, dtype: torch.dtype = torch.float32) -> None:
        if not monkey.model.config.trainable:
            raise MonkeyError(f"A {monkey.model.config.kind} has no gradients to follow. Use an LSTM.")
        self.model, self.alphabet, self.dtype = monkey.model.eval(), monkey.alphabet, dtype
        self.max_length = max_length or self.model.config.text_limit

    def sample(self, n: int) -> Batch:
        """`n` unfiltered texts, by torch's global random numbers. Labels are drawn as often as the corpus has them."""
        stepper, openers = self.stepper(), random_openers(self.model.config, n, self.model.device)
        origin = Origin.after(stepper, openers=openers)
        tokens = draw(stepper, n if openers is None else 1, self.max_length, origin=origin).tokens
        return Batch(tokens, openers, self.alphabet)

    def batch_of(self, texts: Encoded, rows: np.ndarray) -> Batch:
        """Given texts, cut off where samples are."""
        tokens = texts.padded(rows, self.max_length + 1).to(self.model.device, non_blocking=True)
        openers = torch.from_numpy(texts.openers[rows]).to(tokens.device, non_blocking=True)
        return Batch(tokens, openers, self.alphabet)

    def log_probs(self, batch: Batch, temperature: float = 1.0) -> LogProbs:
        learns = torch.is_grad_enabled() and any(weights.requires_grad for weights in self.model.parameters())
        autocast = torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)
        with torch.set_grad_enabled(learns), autocast:
            every = next_log_probs(self.model, batch.tokens, batch.openers, batch.written)
        every = every if temperature == 1 else (every / temperature).log_softmax(-1)
        return LogProbs(batch, every, chosen(self.model, batch.tokens))

    def frozen(self) -> "Policy":
        """A copy of the policy as it now is, which no gradient reaches."""
        model = copy.deepcopy(self.model).requires_grad_(False)
        return Policy(Monkey(model, self.alphabet), self.max_length, self.dtype)

    def stepper(self) -> Stepper:
        return stepper_for(self.model, self.dtype)
