"""Monte Carlo search: the value of a prefix is the mean verdict on texts that go on from it (Yu et al., eq. 4)."""

from collections.abc import Callable

import torch
from torch import Tensor

from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import RolloutSettings
from hf_monkey.sampling.engine import draw, most_rows
from hf_monkey.sampling.prefixes import continued, prefixes_of
from hf_monkey.training.policy import Batch, Policy

Verdict = Callable[[Tensor], Tensor]  # tokens [texts, time] to values [texts]


class RolloutPolicy:
    """A copy of the generator that trails it, and completes its prefixes."""

    def __init__(self, policy: Policy, settings: RolloutSettings, run: Run) -> None:
        self.policy, self.rollouts, self.keep = policy.frozen(), settings.rollouts, settings.rollout_keep
        run.checkpoint.keep("rollout policy", self.policy.model)

    def values(self, batch: Batch, verdict: Verdict) -> Tensor:
        return rollout_values(self.policy, batch, verdict, self.rollouts)

    def follow(self, leader: Policy) -> None:
        for trailing, leading in zip(self.policy.model.parameters(), leader.model.parameters(), strict=True):
            trailing.lerp_(leading.detach(), 1 - self.keep)


@torch.no_grad()
def rollout_values(policy: Policy, batch: Batch, verdict: Verdict, n: int) -> Tensor:
    """[texts, time]: for each token, the mean `verdict` on `n` texts that start as this one does up to there."""
    stepper, limit, tokens, sizes = policy.stepper(), policy.max_length, batch.tokens, batch.mask.sum(1)
    values = torch.zeros_like(tokens, dtype=torch.float32).scatter_(1, sizes[:, None] - 1, verdict(tokens)[:, None])
    rows, places = (torch.arange(tokens.shape[1], device=tokens.device) < sizes[:, None] - 1).nonzero().T
    if not len(rows):
        return values
    origin = prefixes_of(stepper, tokens, rows, places + 1, batch.openers)
    for part in torch.arange(len(rows), device=rows.device).split(max(min(most_rows(stepper, limit), 4096) // n, 1)):
        ends = draw(stepper, n, limit, origin=origin.subset(part)).tokens
        each = part.repeat_interleave(n)
        completed = continued(tokens[rows[each]], places[each] + 1, ends)
        values[rows[part], places[part]] = verdict(completed).view(-1, n).mean(1)
    return values
