"""SeqGAN (Yu et al. 2017, algorithm 1): the generator's reward is the verdict of a discriminator that learns too.

`feedback.py` says what the verdict is on: each character (the default), the whole text, or each prefix, by rollouts.
"""

from functools import partial

import numpy as np
from torch import Tensor

from hf_monkey.models.configuration_monkey import PAD
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.training.adversary import Adversary
from hf_monkey.training.feedback import FEEDBACK
from hf_monkey.training.policy import Policy
from hf_monkey.training.probes import fresh_samples, held_out_loss, preview
from hf_monkey.training.returns import for_whole_texts

SOUND = 1.0  # nats that the held-out loss may rise by before the run counts as diverged


def train_seqgan(policy: Policy, extra: WeightedRewards) -> Adversary:
    """`extra` rewards for whole texts, such as chrF, are added to the discriminator's."""
    run, data, s, team = policy.run, policy.data, policy.settings, policy.run.team
    adversary = Adversary(run, data.alphabet)
    feedback = FEEDBACK[s.feedback](policy, adversary)
    held_out = data.alphabet.encode(data.held_out[:1000])
    unseen = held_out.padded(np.arange(len(held_out)), s.max_length + 1).to(team.device)

    def accuracies(generated: Tensor) -> dict[str, float]:
        real, fake = (team.mean(said.sum(), len(said)) for said in map(feedback.says_real, (unseen, generated)))
        return {"discriminator_accuracy": (real + 1 - fake) / 2, "accuracy_on_real": real}

    # Pretrain both heads of the discriminator against the MLE model.
    with run.surviving():
        for step in run.steps("discriminator", s.discriminator_steps, share=0.2):
            if s.discriminator_pool:  # the same seed draws the same batch again
                run.random = run.seed(2, 0, step.index % s.discriminator_pool)
            real, generated = policy.real(), policy.sample().tokens
            if step.reports:
                run.log(accuracies(generated))
            adversary.learn_texts(real, generated)
            adversary.learn_characters(real, generated, policy.probs(generated))

    tolerated = held_out_loss(run, policy.pretrained, data) + SOUND
    with run.surviving():
        for step in run.steps("seqgan", s.steps):
            # The generator's turn: sample, be judged, and follow the policy gradient.
            tokens = policy.sample().tokens
            rewards = feedback.rewards(tokens)
            by_token, figures = rewards.by_token, {}
            if step.reports:
                figures = {"reward": team.mean(rewards.earned.sum(), len(rewards.earned)), **accuracies(tokens)}
            if extra.functions:
                shares = team.each(partial(extra, data.alphabet.decode(tokens)))
                centred = (shares[team.rank] - np.concatenate(shares).mean(0)) @ extra.weights
                by_token = by_token + for_whole_texts(centred, tokens != PAD, s.discount)
                figures |= extra.means(np.concatenate(shares))
            update = policy.update(step, tokens, by_token, rewards.choices)
            feedback.after_update()

            # The discriminator's turn. The samples above serve as its first batch.
            for batch in range(s.discriminator_batches):
                real = policy.real()
                generated, probs = (policy.sample().tokens, None) if batch else (tokens, update.probs)
                for _ in range(s.discriminator_epochs):
                    feedback.teach(real, generated, probs)

            if step.reports:
                figures |= update.figures | {"held_out_loss": held_out_loss(run, policy.model, data)}
                run.log(figures, lambda: preview(policy.model, data))
                run.approve_unless_broken(figures["held_out_loss"], tolerated)
        run.approve_unless_broken(held_out_loss(run, policy.model, data), tolerated)

    adversary.calibrate(unseen, fresh_samples(policy.pretrained, 1000, s.max_length).tokens)
    return adversary
