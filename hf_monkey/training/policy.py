"""The one policy-gradient update. REINFORCE, MIXER and SeqGAN differ only in the rewards that they hand it."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.configuration_monkey import PAD
from hf_monkey.sampling.engine import Samples, draw
from hf_monkey.sampling.scoring import chosen, next_log_probs
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.data import Data
from hf_monkey.training.returns import advantages
from hf_monkey.training.run import Run, Step


@dataclass(frozen=True)
class Update:
    probs: Tensor  # [tokens, vocab]: the distribution that each token was drawn from
    figures: dict[str, float]


class Policy:
    """The generator in a second stage. Dropout is off, so it samples from the distribution that it differentiates."""

    def __init__(self, run: Run, data: Data) -> None:
        self.run, self.data, self.settings, self.model = run, data, run.settings, run.model.eval()
        self.pretrained = run.keep("pretrained", copy.deepcopy(self.model).requires_grad_(False))
        adam = torch.optim.Adam(self.model.parameters(), betas=(self.settings.policy_momentum, 0.99), fused=True)
        self.optimizer = run.keep("policy optimizer", adam)
        self.batch_size = run.team.share(self.settings.policy_batch_size)

    def sample(self) -> Samples:
        return draw(stepper_for(self.model, self.run.dtype), self.batch_size, self.settings.max_length)

    def real(self) -> Tensor:
        """A batch of examples [texts, time], cut off where samples are."""
        rows = self.run.random.integers(len(self.data.train), size=self.batch_size)
        return self.data.train.padded(rows, self.settings.max_length + 1).to(self.run.team.device)

    @torch.no_grad()
    def probs(self, tokens: Tensor) -> Tensor:
        """[tokens, vocab]: the distribution that each of the sampled `tokens` was drawn from."""
        with self.run.autocast():
            return next_log_probs(self.model, tokens).softmax(-1)

    def update(
        self, step: Step, tokens: Tensor, rewards: Tensor, choices: Tensor | None = None, forced: Tensor | None = None
    ) -> Update:
        """Raise the expected return: the gradient is the sum of advantage * grad log p(character).

        Args:
            tokens: [texts, time], sampled from the model.
            rewards: [texts, time], what each character earned.
            choices: [tokens, vocab], what every character would have earned in each place, where that is known.
                These rewards, like the KL penalty, enter by their exact mean instead of by the one that was drawn.
            forced: [texts, time], where characters were not sampled but copied from an example; they get MLE's loss.
        """
        s, run, real = self.settings, self.run, tokens != PAD
        sampled = chosen(self.model, tokens) if forced is None else chosen(self.model, tokens) & ~forced
        with run.autocast():
            log_probs = next_log_probs(self.model, tokens)
        probs, free = log_probs.detach().softmax(-1), sampled[real]
        loss, figures = log_probs.new_zeros(()), {}

        if s.kl_weight or s.anchor_weight or step.reports:
            with run.autocast(), torch.no_grad():
                before = next_log_probs(self.pretrained, tokens)
            anchor = before if s.anchor_temperature == 1 else (before / s.anchor_temperature).log_softmax(-1)
            if s.anchor_weight:
                loss -= s.anchor_weight * (anchor.softmax(-1) * log_probs).sum(1)[free].sum()
            if step.reports:
                for name, values in {"kl": log_probs.detach() - before, "entropy": -log_probs.detach()}.items():
                    figures[name] = run.team.mean((probs * values).sum(1)[free].sum(), free.sum())
        if choices is not None:  # centred, or a text would be rewarded for its length
            choices = choices - run.team.mean((probs * choices).sum(), len(probs))
        if s.kl_weight:
            choices = (0 if choices is None else choices) - s.kl_weight * (log_probs.detach() - anchor)

        means = torch.zeros_like(rewards)
        if choices is not None:
            means[real] = mean = (probs * choices).sum(1) * free
            loss -= (probs * (choices - mean[:, None]) * log_probs).sum(1)[free].sum()
        weights = advantages(rewards, means, real, s, run.team) * sampled
        if forced is not None:
            weights += forced
        loss -= (weights[real] * log_probs.gather(1, tokens[real][:, None])[:, 0]).sum()
        if s.mle_weight:
            examples = self.real()
            with run.autocast():
                log_probs = next_log_probs(self.model, examples)
            loss += s.mle_weight * F.nll_loss(log_probs, examples[examples != PAD], reduction="sum")

        fall = min(2 * (1 - step.progress), 1) if s.anneal else 1
        self.optimizer.param_groups[0]["lr"] = s.policy_learning_rate * min((step.index + 1) / 10, 1) * fall
        run.descend(self.optimizer, loss, len(tokens))
        return Update(probs, figures)
