"""REINFORCE (Williams 1992) toward any reward, and MIXER's schedule for it (Ranzato et al. 2016)."""

import heapq
import math
from functools import partial
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from hf_monkey.models.configuration_monkey import EOS, PAD
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import continued, prefixes_of
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.checkpoint import Memo
from hf_monkey.training.policy import Policy
from hf_monkey.training.probes import held_out_loss, preview
from hf_monkey.training.returns import for_whole_texts, shaped
from hf_monkey.training.run import Step

BEST_KEPT = 100


def train_reinforce(policy: Policy, reward: WeightedRewards) -> dict[str, float]:
    """Returns the best distinct samples that were seen, with their rewards."""
    run, data, settings, team = policy.run, policy.data, policy.settings, policy.run.team
    memo = run.keep("reinforce", Memo(span=[], recent=[], best={}))

    def judge(tokens: Tensor) -> tuple[list[str], np.ndarray, np.ndarray]:
        texts = data.alphabet.decode(tokens)
        return texts, reward(texts), (tokens == EOS).any(1).cpu().numpy() & [bool(text.strip()) for text in texts]

    with run.surviving():
        for step in run.steps("reinforce", settings.steps):
            tokens, forced = handed_over(policy, step) if settings.mixer_positions else (policy.sample().tokens, None)

            # Every process sees the texts of all, since scale and repeats belong to the whole batch.
            shares = team.each(partial(judge, tokens))
            texts = [text for share in shares for text in share[0]]
            parts, whole = (np.concatenate([share[column] for share in shares]) for column in (1, 2))
            rewards = parts @ reward.weights
            values = shaped(rewards, texts, whole, memo, settings)
            mine = values[sum(len(share[0]) for share in shares[: team.rank]) :][: len(tokens)]

            # Until rewards have differed there is nothing to learn, and Adam would blow rounding errors up.
            figures = {}
            if memo["span"] or settings.mle_weight or settings.baseline == "none":
                earned = for_whole_texts(mine, tokens != PAD, settings.discount)
                figures = policy.update(step, tokens, earned, forced=forced).figures

            seen = {text: value for text, value, ok in zip(texts, rewards.tolist(), whole, strict=True) if ok}
            memo["best"] = dict(heapq.nlargest(BEST_KEPT, (seen | memo["best"]).items(), key=itemgetter(1)))
            if step.reports:
                figures = {"reward": rewards.mean(), **reward.means(parts), **figures}
                figures["distinct"] = len(set(texts)) / len(texts)
                figures["held_out_loss"] = held_out_loss(run, policy.model, data)
                run.approve_unless_broken(figures["held_out_loss"])
                run.log(figures, lambda: preview(policy.model, data))
        run.approve_unless_broken(held_out_loss(run, policy.model, data))
    return memo["best"]


def handed_over(policy: Policy, step: Step) -> tuple[Tensor, Tensor]:
    """MIXER: examples whose last characters are sampled anew, and where they were not.

    The sampled part grows by `mixer_positions` a stage, until in the last fifth of the run it is the whole example.
    """
    settings, examples = policy.settings, policy.real()
    stages = math.ceil(np.quantile(policy.data.train.sizes[:10_000], 0.95) / settings.mixer_positions)
    stage = int(step.progress / 0.8 * stages) + 1
    kept = ((examples != PAD).sum(1) - stage * settings.mixer_positions).clamp(min=0) * (stage <= stages)
    forced = torch.arange(settings.max_length + 1, device=kept.device) < kept[:, None]

    stepper = stepper_for(policy.model, policy.run.dtype)
    rows = torch.arange(len(examples), device=kept.device)
    ends = draw(stepper, 1, settings.max_length, origin=prefixes_of(stepper, examples, rows, kept))
    tokens = continued(examples, kept, ends.tokens)
    return tokens, forced[:, : tokens.shape[1]]
