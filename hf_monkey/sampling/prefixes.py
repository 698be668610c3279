"""Where samples start: at the beginning, after a prefix, or in the middle of given texts."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.network import State
from hf_monkey.models.specs import PAD
from hf_monkey.sampling.stepper import Stepper


@dataclass(frozen=True)
class Origin:
    """Prefixes that were read already, for samples to go on from."""

    logits: Tensor  # [prefixes, vocab]
    state: State
    lengths: Tensor  # [prefixes]
    longest: int  # no length is above it

    @classmethod
    def after(cls, stepper: Stepper, prefix: Tensor | None = None, openers: Tensor | None = None) -> Self:
        """`prefix` after each of the start tokens `openers`, or else after the plain one."""
        logits, state = stepper.start(prefix, openers)
        length = 0 if prefix is None else len(prefix)
        return cls(logits, state, torch.full((len(logits),), length, device=stepper.device), length)

    def subset(self, rows: Tensor) -> Self:
        return type(self)(self.logits[rows], tuple(part[rows] for part in self.state), self.lengths[rows], self.longest)


def opened(stepper: Stepper, tokens: Tensor, openers: Tensor | None) -> tuple[Tensor, State, Tensor]:
    """The logits and state after each distinct start token of the texts `tokens`, and which row is each text's."""
    if openers is None:
        return *stepper.start(), torch.zeros_like(tokens[:, 0])
    distinct, rows = openers.to(tokens.device).unique(return_inverse=True)
    return *stepper.start(None, distinct), rows


@torch.no_grad()
def prefixes_of(
    stepper: Stepper, tokens: Tensor, rows: Tensor, lengths: Tensor, openers: Tensor | None = None
) -> Origin:
    """The states after the first `lengths[i]` tokens of text `rows[i]`. Each text is read once."""
    logits, state, parents = opened(stepper, tokens, openers)
    wanted = [(lengths == length).nonzero()[:, 0] for length in range(int(lengths.max()) + 1)]
    found = []
    for length, these in enumerate(wanted):
        if length:
            logits, state = stepper.step(state, parents, tokens[:, length - 1])
            parents = torch.arange(len(tokens), device=tokens.device)
        found.append([part[parents[rows[these]]] for part in (logits, *state)])
    order = torch.cat(wanted).argsort()
    logits, *parts = (torch.cat(part)[order] for part in zip(*found, strict=True))
    return Origin(logits, tuple(parts), lengths, len(wanted) - 1)


def continued(tokens: Tensor, lengths: Tensor, ends: Tensor) -> Tensor:
    """The first `lengths[i]` tokens of row i of `tokens`, and then row i of `ends`."""
    steps = torch.arange(int((lengths + (ends != PAD).sum(1)).max()), device=tokens.device)
    places = torch.where(steps < lengths[:, None], steps, steps - lengths[:, None] + tokens.shape[1])
    both = F.pad(torch.cat([tokens, ends], 1), (0, 1), value=PAD)
    return both.gather(1, places.clamp(max=both.shape[1] - 1))
