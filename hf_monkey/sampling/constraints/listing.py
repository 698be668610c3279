"""Every answer to a wish with its exact probability, from a walk through the tree of their beginnings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hf_monkey.models.network import State
from hf_monkey.models.specs import EOS, FIRST_CHAR
from hf_monkey.sampling.constraints.tracker import Tracker
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import Stepper
from hf_monkey.sampling.stopping import check_stop

NODES = 2048  # beginnings stepped at once


class Beginnings(NamedTuple):
    """Beginnings of one length, `step`, with their states in the automaton and their log-probabilities."""

    step: int
    texts: np.ndarray
    states: Tensor
    log_probs: Tensor


@torch.no_grad()
def answers(stepper: Stepper, origin: Origin, tracker: Tracker, params: SamplingParams) -> Iterator[tuple[str, float]]:
    """What may follow the prefix, each with its log-probability. What the stepper cannot write is left out."""
    config, chars = stepper.config, np.array(list(tracker.automaton.chars), dtype=object)
    start = torch.tensor([tracker.start], device=stepper.device)
    here = Beginnings(0, np.array([""], dtype=object), start, torch.zeros_like(start))
    logits, state = origin.logits, origin.state
    waiting: list[tuple[Beginnings, State, Tensor, Tensor]] = []
    while True:
        check_stop()
        following = params(logits).log_softmax(-1).double()
        if config.ends_at_longest and tracker.skipped + here.step >= config.longest_text:
            following[:, EOS] = 0
        totals = here.log_probs[:, None] + following
        ending = tracker.may_end(here.step)[here.states] & totals[:, EOS].isfinite()
        yield from zip(here.texts[ending.cpu().numpy()], totals[ending, EOS].tolist(), strict=True)

        targets = tracker.table[here.states][:, tracker.classes]
        going = tracker.viable(here.step + 1)[targets] & totals.isfinite()
        going[:, :FIRST_CHAR] = False
        moves = going.nonzero()
        for first in range(0, len(moves), NODES):
            parents, tokens = moves[first : first + NODES].T
            texts = here.texts[parents.cpu().numpy()] + chars[tokens.cpu().numpy() - FIRST_CHAR]
            longer = Beginnings(here.step + 1, texts, targets[parents, tokens], totals[parents, tokens])
            waiting.append((longer, state, parents, tokens))
        if not waiting:
            return
        here, state, parents, tokens = waiting.pop()
        logits, state = stepper.step(state, parents, tokens)
