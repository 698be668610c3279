"""The default SeqGAN: the position head, not the CNN, rewards every character that could have been written.

    reward_t = sum_c p(c | x_<t) clamp(D(c | x_<t), -4, 0)
    loss = -sum_t reward_t  -  sum_t return_t log p(x_t | x_<t)  +  anchor_weight sum_t H(pretrained_t, p_t)

The first sum is exact, so it needs no rollouts. The second blames a character for the rewards after it. Only
mistakes count: with the logit cut off at 0, copying the corpus earns nothing.
"""

from hf_monkey.runs.judge import Judge
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import CharacterSettings
from hf_monkey.training.discriminator import Discriminator, extra_rewards, pretrain, tolerated_loss
from hf_monkey.training.learner import Learner
from hf_monkey.training.losses import still_to_come

WORST = -4.0


def train_seqgan_by_character(
    run: Run, policy: Learner, discriminator: Discriminator, judge: Judge, settings: CharacterSettings
) -> None:
    if settings.start_from_counts and not run.clock.has_begun("discriminator"):
        discriminator.start_from_counts(policy)
    pretrain(run, policy, discriminator, settings)
    tolerated = tolerated_loss(run, policy)

    for step in run.steps("seqgan", settings.steps):
        # Sampling has a cost for each character of the longest text, so one draw serves several updates.
        for number, batch in enumerate(policy.sample().split(settings.minibatches)):
            # The generator's step.
            log_probs = policy.log_probs(batch)
            rewards = log_probs.expectation(discriminator.position_logits(batch).clamp(WORST, 0))  # [texts, time]
            mean = run.world.ratio(rewards.detach().sum(1).sum(), log_probs.mask.sum())
            rewards = rewards - mean * log_probs.mask  # centred, or a text would be punished for its length
            extra, figures = extra_rewards(judge, batch)

            kl, anchors = policy.penalties(log_probs, step)
            returns = still_to_come(rewards - kl, settings.discount) + extra[:, None]
            advantages = policy.advantages(returns, batch, settings.baseline)
            loss = -rewards.sum() - (advantages * log_probs.chosen).sum() + kl.sum() + anchors
            policy.descend(loss, batch, step)

            if step.reports and number == 0:
                figures |= {"reward": float(mean), **discriminator.accuracy(batch)}
                run.monitor.keep_unless_broken(figures | policy.figures(log_probs), tolerated)

            # The discriminator's steps. The samples above serve as its first batch.
            for again in range(settings.discriminator_batches):
                real = policy.examples(step.random, len(batch))
                generated = policy.log_probs(policy.sample(len(batch))) if again else log_probs
                for _ in range(settings.discriminator_epochs):
                    discriminator.learn_characters(real, generated)
    run.monitor.keep_unless_broken(tolerated=tolerated)
