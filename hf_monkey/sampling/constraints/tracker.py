"""A wish's automaton as tensors over token ids, for texts that have read the wish's prefix already."""

import numpy as np
import torch
from torch import Tensor

from hf_monkey.models.specs import EOS, FIRST_CHAR
from hf_monkey.sampling.constraints.automaton import START, Automaton


class Tracker:
    """Steps count the characters after the prefix, of which a text has from `fewest` to `most`.

    Attributes:
        classes: [vocab], each token's class in `table`; it means nothing for the special tokens.
        table: [states, classes], the next state.
        start: The state after the prefix.
    """

    def __init__(self, automaton: Automaton, prefix: Tensor) -> None:
        device, start = prefix.device, START
        self.automaton, self.skipped = automaton, len(prefix)
        self.classes = torch.from_numpy(np.pad(automaton.classes, (FIRST_CHAR, 0))).to(device)
        self.table = torch.from_numpy(automaton.table).to(device)
        self.accepting = torch.from_numpy(automaton.accepting).to(device)
        self.fewest, self.most = automaton.min_length - len(prefix), automaton.max_length - len(prefix)
        for kind in self.classes[prefix].tolist():
            start = int(automaton.table[start, kind])
        self.start = start

    def accepts(self, tokens: Tensor) -> Tensor:
        """Which of the continuations `tokens` [texts, time] end and meet the wish."""
        states, written = torch.full_like(tokens[:, 0], self.start), tokens >= FIRST_CHAR
        for kinds, moves in zip(self.classes[tokens].T, written.T, strict=True):
            states = self.table[states, kinds].where(moves, states)
        return self.accepting[states] & (written.sum(1) >= self.fewest) & (tokens == EOS).any(1)

    def may_end(self, step: int) -> Tensor:
        """[states]: whether a text that ends there after `step` characters meets the wish."""
        return self.accepting & (step >= self.fewest)

    def viable(self, step: int) -> Tensor:
        """[states]: whether the wish can still be met from there after `step` characters."""
        shortest = self.automaton.shortest(self.skipped + step)
        return torch.from_numpy(shortest <= self.automaton.max_length).to(self.table.device)
