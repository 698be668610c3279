"""SeqGAN (Yu et al. 2017, algorithm 1): the generator's reward is the verdict of a CNN that learns too.

    loss = -sum_t (Q_t - baseline_t) log p(x_t | x_<t)

Q_t is the mean P(real) of rollouts from x_<=t (equation 4). With `feedback="text"` there are no rollouts, and it is
the P(real) of the text itself. MLE has pretrained the generator already.
"""

from hf_monkey.runs.judge import Judge
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import RolloutSettings, SeqganSettings
from hf_monkey.training.discriminator import Discriminator, extra_rewards, pretrain, tolerated_loss
from hf_monkey.training.learner import Learner
from hf_monkey.training.losses import discounted, still_to_come
from hf_monkey.training.rollouts import RolloutPolicy


def train_seqgan(
    run: Run, policy: Learner, discriminator: Discriminator, judge: Judge, settings: SeqganSettings
) -> None:
    rollouts = RolloutPolicy(policy, settings, run) if isinstance(settings, RolloutSettings) else None
    pretrain(run, policy, discriminator, settings)
    tolerated = tolerated_loss(run, policy)

    for step in run.steps("seqgan", settings.steps):
        # The generator's step: sample, value each character, and follow the policy gradient (equations 7 and 8).
        batch = policy.sample()
        if rollouts:
            values = rollouts.values(batch, discriminator.realness)  # Q: [texts, time]
        else:
            values = discriminator.realness(batch.tokens)[:, None] * batch.mask
        extra, figures = extra_rewards(judge, batch)

        log_probs = policy.log_probs(batch)
        kl, anchors = policy.penalties(log_probs, step)
        returns = discounted(values, settings.discount) if rollouts else values
        returns = returns + extra[:, None] - still_to_come(kl, settings.discount)
        advantages = policy.advantages(returns, batch, settings.baseline)
        loss = -(advantages * log_probs.chosen).sum() + kl.sum() + anchors
        policy.descend(loss, batch, step)

        if step.reports:
            figures |= {"reward": run.world.mean(values.sum(), batch.mask.sum()), **discriminator.accuracy(batch)}
            run.monitor.keep_unless_broken(figures | policy.figures(log_probs), tolerated)

        # The discriminator's steps (equation 5). The samples above serve as its first batch.
        for number in range(settings.discriminator_batches):
            real, generated = policy.examples(step.random), policy.sample() if number else batch
            for _ in range(settings.discriminator_epochs):
                discriminator.learn_texts(real, generated)

        if rollouts:
            rollouts.follow(policy)
    run.monitor.keep_unless_broken(tolerated=tolerated)
