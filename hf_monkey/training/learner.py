"""The policy of a second stage, with what every such algorithm needs: its start, its penalties and its optimiser."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.alphabet import Encoded
from hf_monkey.models.network import keeps_shapes
from hf_monkey.models.specs import PAD
from hf_monkey.monkey import Monkey
from hf_monkey.runs.run import Run, Step
from hf_monkey.runs.settings import PolicySettings
from hf_monkey.training.losses import advantages, cross_entropy, kl_divergence
from hf_monkey.training.policy import Batch, LogProbs, Policy

WARM_UP = 10  # steps
WIDTH_GROUP = 32  # with fixed shapes, the examples of a batch are padded to a multiple of this


class Learner(Policy):
    def __init__(self, monkey: Monkey, corpus: Encoded, settings: PolicySettings, run: Run) -> None:
        super().__init__(monkey, settings.max_length, run.dtype)
        self.corpus, self.settings, self.run, self.world = corpus, settings, run, run.world
        self.batch_size = run.world.share(settings.policy_batch_size)
        self.pretrained = self.frozen()
        run.checkpoint.keep("pretrained", self.pretrained.model)
        adam = torch.optim.Adam(self.model.parameters(), betas=(settings.policy_momentum, 0.99), fused=True)
        self.optimizer = run.optimizer("policy optimizer", adam)

    def steps(self, stage: str, total: int) -> Iterator[Step]:
        """The steps of a stage, each with the learning rate set for it."""
        for step in self.run.steps(stage, total):
            rise = min((step.index + 1) / WARM_UP, 1)
            fall = min(2 * (1 - step.progress), 1) if self.settings.anneal else 1
            self.optimizer.set_rate(self.settings.policy_learning_rate * rise * fall)
            yield step

    def sample(self, n: int | None = None) -> Batch:
        return replace(super().sample(n or self.batch_size), keeps_padding=keeps_shapes(self.world.device))

    def batch_of(self, texts: Encoded, rows: np.ndarray) -> Batch:
        batch = super().batch_of(texts, rows)
        if not keeps_shapes(self.world.device):
            return batch
        width = batch.tokens.shape[1]
        padding = min(-width % WIDTH_GROUP, self.max_length + 1 - width)
        return replace(batch, tokens=F.pad(batch.tokens, (0, padding), value=PAD), keeps_padding=True)

    def examples(self, random: np.random.Generator, n: int | None = None) -> Batch:
        """A batch of the corpus."""
        return self.batch_of(self.corpus, random.integers(len(self.corpus), size=n or self.batch_size))

    def mixed_in(self, step: Step) -> Batch | None:
        """The examples for `mle_weight`, if there is any."""
        return self.examples(step.random) if self.settings.mle_weight else None

    def penalties(self, log_probs: LogProbs, mixed_in: Batch | None) -> tuple[Tensor, Tensor]:
        """What holds the policy near its start, weighted: the KL [texts, time], and the sum of the anchors."""
        settings = self.settings
        kl, anchors = log_probs.every.new_zeros(log_probs.mask.shape), log_probs.every.new_zeros(())
        if settings.kl_weight or settings.anchor_weight:
            reference = self.pretrained.log_probs(log_probs.batch, settings.anchor_temperature).only(log_probs.mask)
        if settings.kl_weight:
            kl = settings.kl_weight * kl_divergence(log_probs, reference)
        if settings.anchor_weight:
            anchors = anchors + settings.anchor_weight * cross_entropy(reference, log_probs).sum()
        if mixed_in is not None:
            anchors = anchors - settings.mle_weight * self.log_probs(mixed_in).chosen.sum()
        return kl, anchors

    def advantages(self, returns: Tensor, batch: Batch, baseline: str) -> Tensor:
        return advantages(returns, batch.mask, baseline, self.max_length + 1, self.world.mean_row)

    def descend(self, loss: Tensor, batch: Batch) -> None:
        """One step of Adam on the mean of `loss` over the texts."""
        self.optimizer.descend(loss, len(batch))

    @torch.no_grad()
    def figures(self, log_probs: LogProbs) -> dict[str, float]:
        """For the log, in nats per character."""
        terms = {
            "kl": kl_divergence(log_probs, self.pretrained.log_probs(log_probs.batch)),
            "entropy": cross_entropy(log_probs, log_probs),
        }
        return {name: self.world.mean(values.sum(), log_probs.mask.sum()) for name, values in terms.items()}
