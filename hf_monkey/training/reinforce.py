"""REINFORCE (Williams 1992): make the texts that earn more than the others likelier.

    loss = -sum_t (return_t - baseline_t) log p(x_t | x_<t)  +  kl_weight sum_t KL_t

A character's return is its text's reward, less the KL penalty of the characters after it.
"""

from hf_monkey.runs.judge import Judge
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import ReinforceSettings
from hf_monkey.training.learner import Learner
from hf_monkey.training.losses import still_to_come
from hf_monkey.training.shaping import Shaping


def train_reinforce(run: Run, policy: Learner, judge: Judge, settings: ReinforceSettings) -> None:
    shaping = run.checkpoint.keep("shaping", Shaping(judge.weights, settings, run.monitor.data.examples.texts))
    for step in run.steps("reinforce", settings.steps):
        batch = policy.sample()
        judged = judge(batch.texts, batch.whole)
        rewards = shaping(judged).to(batch.tokens.device)  # [texts]

        log_probs = policy.log_probs(batch)
        kl, anchors = policy.penalties(log_probs, step)
        returns = rewards[:, None] - still_to_come(kl, settings.discount)  # [texts, time]
        advantages = policy.advantages(returns, batch, settings.baseline)
        loss = -(advantages * log_probs.chosen).sum() + kl.sum() + anchors

        if shaping.teaches:
            policy.descend(loss, batch, step)
        if step.reports:
            run.monitor.keep_unless_broken(judge.figures(judged) | policy.figures(log_probs))
    run.monitor.keep_unless_broken()
