"""A stepper that changes another's logits by where each text stands in a finite machine."""

import torch
from torch import Tensor

from hf_monkey.models.network import State
from hf_monkey.sampling.stepper import Stepper


class Wrapper(Stepper):
    """Its state is the inner stepper's, followed by each row's place in the machine. A text starts at `origin`."""

    def __init__(self, inner: Stepper) -> None:
        super().__init__(inner.model)
        self.inner = inner
        self.origin = torch.zeros((), dtype=torch.int64, device=self.device)

    def move(self, places: Tensor, tokens: Tensor) -> Tensor:
        """The rows' places after reading `tokens` [rows]."""
        raise NotImplementedError

    def bend(self, logits: Tensor, places: Tensor) -> Tensor:
        """The logits [rows, vocab] to use at `places` instead of the inner stepper's."""
        raise NotImplementedError

    def start(self, prefix: Tensor | None = None, openers: Tensor | None = None) -> tuple[Tensor, State]:
        logits, state = self.inner.start(prefix, openers)
        places = self.origin.expand(len(logits), *self.origin.shape)
        for token in () if prefix is None else prefix.to(self.device):
            places = self.move(places, token.expand(len(places)))
        return self.bend(logits, places), (*state, places)

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        logits, inner_state = self.inner.step(state[:-1], parents, tokens)
        places = self.move(state[-1][parents], tokens)
        return self.bend(logits, places), (*inner_state, places)
