"""SeqGAN (Yu et al. 2017, algorithm 1): the generator's reward is the verdict of a discriminator that learns too.

`feedback` says what the verdict is on: each character (the default), the whole text, or each prefix, by rollouts.
"""

import copy

import numpy as np
import torch
from torch import Tensor

from hf_monkey.models.configuration_monkey import PAD
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.sampling.scoring import next_log_probs
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.adversary import Adversary
from hf_monkey.training.policy import Policy
from hf_monkey.training.probes import fresh_samples, held_out_loss, preview
from hf_monkey.training.returns import for_whole_texts
from hf_monkey.training.rollouts import rollout_values

WORST = -4.0  # a character's reward is the head's logit, cut off here and at 0: only mistakes count
SOUND = 1.0  # nats that the held-out loss may rise by before the run counts as diverged


def train_seqgan(policy: Policy, extra: WeightedRewards) -> Adversary:
    run, data, s = policy.run, policy.data, policy.settings
    adversary = Adversary(run, data.alphabet)
    held_out = data.alphabet.encode(data.held_out[:1000])
    unseen = held_out.padded(np.arange(len(held_out)), s.max_length + 1).to(run.team.device)

    def accuracies(generated: Tensor) -> dict[str, float]:
        real, fake = adversary.accuracy(unseen, real=True), adversary.accuracy(generated, real=False)
        return {"discriminator_accuracy": (real + fake) / 2, "accuracy_on_real": real}

    def teach_characters(real: Tensor, generated: Tensor) -> None:
        with run.autocast(), torch.no_grad():
            probs = next_log_probs(policy.model, generated).softmax(-1)
        contexts = adversary.positions.contexts(generated)
        adversary.learn_characters(real, contexts, probs, adversary.choices(contexts))

    # Pretrain both heads against the MLE model.
    with run.surviving():
        for step in run.steps("discriminator", s.discriminator_steps, share=0.2):
            random = run.seed(2, 0, step.index % s.discriminator_pool) if s.discriminator_pool else run.random
            real, generated = policy.real(random), policy.sample().tokens
            if step.reports:
                run.log(accuracies(generated))
            adversary.learn_texts(real, generated)
            teach_characters(real, generated)

    rollout_policy = run.keep("rollout policy", copy.deepcopy(policy.model)) if s.feedback == "rollouts" else None
    tolerated = held_out_loss(run, policy.pretrained, data) + SOUND
    with run.surviving():
        for step in run.steps("seqgan", s.steps):
            # The generator's turn.
            tokens = policy.sample().tokens
            real = tokens != PAD
            rewards, choices = torch.zeros_like(tokens, dtype=torch.float32), None
            if s.feedback == "characters":
                contexts = adversary.positions.contexts(tokens)
                logits = adversary.choices(contexts)
                choices = logits.clamp(WORST, 0)
                earned = choices.gather(1, tokens[real][:, None])
            elif rollout_policy:
                stepper = stepper_for(rollout_policy, run.dtype)
                rewards = rollout_values(stepper, tokens, adversary.realness, s.rollouts, s.max_length)
                earned = rewards[real]
            else:
                earned = adversary.realness(tokens)
                rewards = for_whole_texts(earned, real, s.discount)
            figures = {"reward": run.team.mean(earned.sum(), len(earned)), **accuracies(tokens)} if step.reports else {}
            if extra.functions:
                shares = run.team.each(lambda: extra(data.alphabet.decode(tokens)))  # noqa: B023
                totals = np.concatenate(shares) @ extra.weights
                rewards += for_whole_texts(shares[run.team.rank] @ extra.weights - totals.mean(), real, s.discount)
                figures |= extra.means(np.concatenate(shares))
            update = policy.update(step, tokens, rewards, choices)

            # The discriminator's turn. The samples above serve as its first batch.
            for batch in range(s.discriminator_batches):
                examples, generated = policy.real(), policy.sample().tokens if batch else tokens
                for epoch in range(s.discriminator_epochs):
                    if s.feedback != "characters":
                        adversary.learn_texts(examples, generated)
                    elif batch or epoch:
                        teach_characters(examples, generated)
                    else:
                        adversary.learn_characters(examples, contexts, update.probs, logits)
            if rollout_policy:
                for trailing, leading in zip(rollout_policy.parameters(), policy.model.parameters(), strict=True):
                    trailing.detach().lerp_(leading.detach(), 1 - s.rollout_keep)

            if step.reports:
                figures |= update.figures | {"held_out_loss": held_out_loss(run, policy.model, data)}
                run.log(figures, lambda: preview(policy.model, data))
                run.approve_unless_broken(figures["held_out_loss"], tolerated)
        run.approve_unless_broken(held_out_loss(run, policy.model, data), tolerated)

    adversary.calibrate(unseen, fresh_samples(policy.pretrained, 1000, s.max_length).tokens)
    return adversary
