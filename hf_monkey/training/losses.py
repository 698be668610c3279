"""The terms of the policy-gradient losses. Each is [texts, time], and 0 where the model made no choice."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.training.policy import LogProbs


def kl_divergence(policy: LogProbs, reference: LogProbs) -> Tensor:
    """KL(policy || reference) at each character: the cost of writing what the reference would not."""
    return policy.expectation(policy.every - reference.every)


def cross_entropy(target: LogProbs, policy: LogProbs) -> Tensor:
    """The cost of not writing what the target would. Of a policy with itself, this is its entropy."""
    return target.expectation(-policy.every)


def discounted(rewards: Tensor, discount: float) -> Tensor:
    """Each reward plus those after it, discounted by distance. Each pass doubles the reach."""
    reach = 1
    while discount and reach < rewards.shape[1]:
        rewards = rewards + discount**reach * F.pad(rewards[:, reach:], (0, reach))
        reach *= 2
    return rewards


def still_to_come(rewards: Tensor, discount: float) -> Tensor:
    """The discounted rewards after each character, as constants.

    This serves rewards that are means over the alphabet. A loss differentiates such a mean itself, so the character
    that was drawn answers only for those that follow it.
    """
    return discounted(rewards.detach(), discount) - rewards.detach()


def advantages(
    returns: Tensor, mask: Tensor, baseline: str, width: int, mean_row: Callable[[Tensor], tuple[Tensor, Tensor]]
) -> Tensor:
    """The returns less the batch's mean return at the same step. A text that has ended keeps its last return.

    `mean_row` gives the mean of the whole batch's rows, which are `width` long, and their number.
    """
    if baseline == "none":
        return returns
    last = mask.sum(1, keepdim=True) - 1
    held = returns.double().gather(1, torch.arange(width, device=mask.device).minimum(last))
    mean, texts = mean_row(held)
    # R - (sum - R) / (n - 1), the leave-one-out form, is R - mean scaled by n / (n - 1).
    scale = texts / (texts - 1) if baseline == "leave-one-out" else 1
    return ((returns - mean[: mask.shape[1]]) * scale).float()
