"""From rewards to advantages."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.training.settings import Settings
from hf_monkey.training.team import Team

REMEMBERED = 768  # the latest samples, among which repeats are counted


def for_whole_texts(values: np.ndarray | Tensor, real: Tensor, discount: float) -> Tensor:
    """Rewards [texts, time] under which every character's return is its text's value.

    Without a discount, the last token earns it all.
    """
    values = torch.as_tensor(values, dtype=torch.float32, device=real.device)
    return values[:, None] * (real.float() - discount * F.pad(real[:, 1:], (0, 1)))


def advantages(rewards: Tensor, means: Tensor, real: Tensor, settings: Settings, team: Team) -> Tensor:
    """Each character's discounted return less the baseline, all [texts, time].

    `means` are rewards that are averaged over the character, which so earns only those that come after it.
    The baseline at a step is the mean return of the texts of all processes; one that has ended keeps its last.
    """
    returns = discounted(rewards.double() + means, settings.discount) - means
    if settings.baseline == "none":
        return returns.float()
    steps = torch.arange(settings.max_length + 1, device=real.device)
    held = returns.gather(1, steps.minimum(real.sum(1, keepdim=True) - 1))
    sums = team.sum(F.pad(held.sum(0), (0, 1), value=len(held)))
    texts = float(sums[-1])
    # R - (sum - R) / (n - 1), the leave-one-out form, is R - mean scaled by n / (n - 1).
    scale = texts / (texts - 1) if settings.baseline == "leave-one-out" else 1
    return ((returns - sums[: real.shape[1]] / texts) * scale).float()


def discounted(rewards: Tensor, discount: float) -> Tensor:
    """The sum of each reward and those after it, discounted by distance. Each pass doubles the reach."""
    reach = 1
    while discount and reach < rewards.shape[1]:
        rewards = rewards + discount**reach * F.pad(rewards[:, reach:], (0, reach))
        reach *= 2
    return rewards


def shaped(
    rewards: np.ndarray, texts: Sequence[str], whole: np.ndarray, memo: dict[str, Any], settings: Settings
) -> np.ndarray:
    """Rewards from 0 to 1 whatever their scale, with none for a text that is not `whole` and less for repeats.

    `memo` keeps the `recent` texts, and the `span` of the rewards in the last batch in which they differed.
    """
    span, texts = memo["span"], [text.strip() for text in texts]
    memo["recent"] = (texts + memo["recent"])[: max(REMEMBERED, len(texts))]
    if np.ptp(rewards) > 1e-12 * np.abs(rewards).max():
        span[:] = float(rewards.min()), float(rewards.max())
    if settings.scale_rewards:
        rewards = ((rewards - span[0]) / (span[1] - span[0])).clip(0, 1) * whole if span else 0 * rewards
    if settings.repeat_penalty and span:
        counts, least = Counter(memo["recent"]), 0 if settings.scale_rewards else span[0]
        rewards = least + (rewards - least) / [counts[text] for text in texts]
    return rewards
