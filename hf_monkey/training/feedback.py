"""The three ways in which a discriminator's verdict becomes rewards, and how it learns under each."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_monkey.models.configuration_monkey import PAD
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.adversary import Adversary
from hf_monkey.training.policy import Policy
from hf_monkey.training.returns import for_whole_texts
from hf_monkey.training.rollouts import rollout_values

WORST = -4.0


@dataclass(frozen=True)
class Rewards:
    by_token: Tensor  # [texts, time]
    choices: Tensor | None  # [tokens, vocab], as `Policy.update` takes them
    earned: Tensor  # what the texts or characters that were drawn got, for the log


class TextFeedback:
    """One reward for a whole text: the pooled head's P(real)."""

    def __init__(self, policy: Policy, adversary: Adversary) -> None:
        self.policy, self.adversary, self.settings = policy, adversary, policy.settings

    def rewards(self, tokens: Tensor) -> Rewards:
        realness = self.adversary.realness(tokens)
        return Rewards(for_whole_texts(realness, tokens != PAD, self.settings.discount), None, realness)

    def after_update(self) -> None:
        """The generator has changed."""

    def teach(self, real: Tensor, generated: Tensor, probs: Tensor | None = None) -> None:
        """One step of the head that gives the rewards. `probs` are those that drew `generated`, if they are at hand."""
        self.adversary.learn_texts(real, generated)

    def says_real(self, tokens: Tensor) -> Tensor:
        return self.adversary.realness(tokens) > 0.5


class RolloutFeedback(TextFeedback):
    """A reward for each prefix: the mean P(real) of texts that a trailing copy of the generator makes of it."""

    def __init__(self, policy: Policy, adversary: Adversary) -> None:
        super().__init__(policy, adversary)
        self.trailing = policy.run.keep("rollout policy", copy.deepcopy(policy.model).requires_grad_(False))

    def rewards(self, tokens: Tensor) -> Rewards:
        s, stepper = self.settings, stepper_for(self.trailing, self.policy.run.dtype)
        values = rollout_values(stepper, tokens, self.adversary.realness, s.rollouts, s.max_length)
        return Rewards(values, None, values[tokens != PAD])

    def after_update(self) -> None:
        for trailing, leading in zip(self.trailing.parameters(), self.policy.model.parameters(), strict=True):
            trailing.lerp_(leading.detach(), 1 - self.settings.rollout_keep)


class CharacterFeedback(TextFeedback):
    """A reward for each character that could be written: the causal head's logit. Only mistakes count."""

    def rewards(self, tokens: Tensor) -> Rewards:
        choices = self.adversary.choices(self.adversary.positions.contexts(tokens)).clamp_(WORST, 0)
        earned = choices.gather(1, tokens[tokens != PAD][:, None])
        return Rewards(torch.zeros_like(tokens, dtype=torch.float32), choices, earned)

    def teach(self, real: Tensor, generated: Tensor, probs: Tensor | None = None) -> None:
        self.adversary.learn_characters(real, generated, self.policy.probs(generated) if probs is None else probs)

    def says_real(self, tokens: Tensor) -> Tensor:
        return self.adversary.positions(tokens)[tokens != PAD] > 0


FEEDBACK = {"text": TextFeedback, "rollouts": RolloutFeedback, "characters": CharacterFeedback}
