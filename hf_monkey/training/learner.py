"""The policy of a second stage, with what every such algorithm needs: its start, its penalties and its optimiser."""

import numpy as np
import torch
from torch import Tensor

from hf_monkey.models.alphabet import Encoded
from hf_monkey.monkey import Monkey
from hf_monkey.runs.run import Run, Step
from hf_monkey.runs.settings import PolicySettings
from hf_monkey.training.losses import advantages, cross_entropy, kl_divergence
from hf_monkey.training.policy import Batch, LogProbs, Policy

WARM_UP = 10  # steps


class Learner(Policy):
    def __init__(self, monkey: Monkey, corpus: Encoded, settings: PolicySettings, run: Run) -> None:
        super().__init__(monkey, settings.max_length, run.dtype)
        self.corpus, self.settings, self.world = corpus, settings, run.world
        self.batch_size = run.world.share(settings.policy_batch_size)
        self.pretrained = self.frozen()
        run.checkpoint.keep("pretrained", self.pretrained.model)
        adam = torch.optim.Adam(self.model.parameters(), betas=(settings.policy_momentum, 0.99), fused=True)
        self.optimizer = run.optimizer("policy optimizer", adam)

    def sample(self, n: int | None = None) -> Batch:
        return super().sample(n or self.batch_size)

    def examples(self, random: np.random.Generator, n: int | None = None) -> Batch:
        """A batch of the corpus."""
        return self.batch_of(self.corpus, random.integers(len(self.corpus), size=n or self.batch_size))

    def penalties(self, log_probs: LogProbs, step: Step) -> tuple[Tensor, Tensor]:
        """What holds the policy near its start, weighted: the KL [texts, time], and the sum of the anchors."""
        settings = self.settings
        kl, anchors = log_probs.every.new_zeros(log_probs.mask.shape), log_probs.every.new_zeros(())
        if settings.kl_weight or settings.anchor_weight:
            reference = self.pretrained.log_probs(log_probs.batch, settings.anchor_temperature).only(log_probs.mask)
        if settings.kl_weight:
            kl = settings.kl_weight * kl_divergence(log_probs, reference)
        if settings.anchor_weight:
            anchors = anchors + settings.anchor_weight * cross_entropy(reference, log_probs).sum()
        if settings.mle_weight:
            anchors = anchors - settings.mle_weight * self.log_probs(self.examples(step.random)).chosen.sum()
        return kl, anchors

    def advantages(self, returns: Tensor, batch: Batch, baseline: str) -> Tensor:
        return advantages(returns, batch.mask, baseline, self.max_length + 1, self.world.mean_row)

    def descend(self, loss: Tensor, batch: Batch, step: Step) -> None:
        """One step of Adam on the mean of `loss` over the texts."""
        rise = min((step.index + 1) / WARM_UP, 1)
        fall = min(2 * (1 - step.progress), 1) if self.settings.anneal else 1
        self.optimizer.set_rate(self.settings.policy_learning_rate * rise * fall)
        self.optimizer.descend(loss, len(batch))

    @torch.no_grad()
    def figures(self, log_probs: LogProbs) -> dict[str, float]:
        """For the log, in nats per character."""
        terms = {
            "kl": kl_divergence(log_probs, self.pretrained.log_probs(log_probs.batch)),
            "entropy": cross_entropy(log_probs, log_probs),
        }
        return {name: self.world.mean(values.sum(), log_probs.mask.sum()) for name, values in terms.items()}
