"""MIXER (Ranzato et al. 2016): MLE on the start of an example, and REINFORCE on an end that is sampled anew.

    loss = -sum_{t forced} log p(x_t | x_<t)  -  sum_{t sampled} (return_t - baseline_t) log p(x_t | x_<t)

The sampled part grows by `mixer_positions` a stage, until in the last fifth of the run it is the whole example.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hf_monkey.runs.judge import Judge
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import ReinforceSettings
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import continued, prefixes_of
from hf_monkey.training.learner import Learner
from hf_monkey.training.losses import still_to_come
from hf_monkey.training.policy import Batch, Policy
from hf_monkey.training.shaping import Shaping


def train_mixer(run: Run, policy: Learner, judge: Judge, settings: ReinforceSettings) -> None:
    shaping = run.checkpoint.keep("shaping", Shaping(judge.weights, settings, run.monitor.data.examples.texts))
    stages = math.ceil(np.quantile(policy.corpus.sizes[:10_000], 0.95) / settings.mixer_positions)
    for step in run.steps("reinforce", settings.steps):
        stage = int(step.progress / 0.8 * stages) + 1
        handed_over = stage * settings.mixer_positions if stage <= stages else policy.max_length + 1
        batch, forced = with_new_ends(policy, policy.examples(step.random), handed_over)
        judged = judge(batch.texts, batch.whole)
        rewards = shaping(judged).to(batch.tokens.device)

        log_probs = policy.log_probs(batch)
        sampled = log_probs.only(~forced)
        kl, anchors = policy.penalties(sampled, step)
        returns = rewards[:, None] - still_to_come(kl, settings.discount)
        advantages = policy.advantages(returns, batch, settings.baseline)
        loss = -log_probs.only(forced).chosen.sum() - (advantages * sampled.chosen).sum() + kl.sum() + anchors

        if shaping.teaches:
            policy.descend(loss, batch, step)
        if step.reports:
            run.monitor.keep_unless_broken(judge.figures(judged) | policy.figures(sampled))
    run.monitor.keep_unless_broken()


def with_new_ends(policy: Policy, examples: Batch, dropped: int) -> tuple[Batch, Tensor]:
    """The examples with their last `dropped` tokens sampled anew, and the places [texts, time] that were kept."""
    kept, stepper = (examples.mask.sum(1) - dropped).clamp(min=0), policy.stepper()
    origin = prefixes_of(stepper, examples.tokens, torch.arange(len(kept), device=kept.device), kept, examples.openers)
    tokens = continued(examples.tokens, kept, draw(stepper, 1, policy.max_length, origin=origin).tokens)
    return replace(examples, tokens=tokens), torch.arange(tokens.shape[1], device=kept.device) < kept[:, None]
