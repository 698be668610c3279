"""Monte Carlo search: the value of a prefix is the mean verdict on texts that go on from it (Yu et al., eq. 4)."""

from collections.abc import Callable

import torch
from torch import Tensor

from hf_monkey.models.configuration_monkey import PAD
from hf_monkey.sampling.engine import draw, most_rows
from hf_monkey.sampling.prefixes import Origin, continued, prefixes_of
from hf_monkey.sampling.stepper import Stepper


@torch.no_grad()
def rollout_values(stepper: Stepper, tokens: Tensor, judge: Callable[[Tensor], Tensor], n: int, limit: int) -> Tensor:
    """[texts, time]: for each token, the mean of `judge` over `n` texts that start as this one does up to there."""
    sizes = (tokens != PAD).sum(1)
    values = torch.zeros_like(tokens, dtype=torch.float32).scatter_(1, sizes[:, None] - 1, judge(tokens)[:, None])
    rows, places = (torch.arange(tokens.shape[1], device=tokens.device) < sizes[:, None] - 1).nonzero().T
    if not len(rows):
        return values
    origin = prefixes_of(stepper, tokens, rows, places + 1)
    for part in torch.arange(len(rows), device=rows.device).split(max(min(most_rows(stepper, limit), 4096) // n, 1)):
        start = Origin(origin.logits[part], tuple(state[part] for state in origin.state), origin.lengths[part])
        ends = draw(stepper, n, limit, origin=start).tokens
        each = part.repeat_interleave(n)
        values[rows[part], places[part]] = (
            judge(continued(tokens[rows[each]], places[each] + 1, ends)).view(-1, n).mean(1)
        )
    return values
