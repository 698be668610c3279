"""Leaning toward a few examples, with no training.

Every character of the examples votes to come next, the more loudly the more its own past is like the text so far.
This is an n-gram model in which a context may match in part, so that even one example has near variations.
"""

import numpy as np
import torch
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.models.alphabet import Encoded
from hf_monkey.models.specs import PAD
from hf_monkey.sampling.stepper import Stepper
from hf_monkey.sampling.wrapper import Wrapper

MATCHES = (3.0, 1.5, 1.0)  # the log of a vote grows by these where the last, second last and third last tokens match
DRIFT, FURTHEST = 0.6, 4  # and shrinks by this for each place that it stands earlier or later, up to so many
PRIOR = 4.0  # the votes that the generator has
LEANED, OWN = 0.65, 0.55  # the powers of the two distributions; the generator's own keeps the texts pronounceable
MOST_CHARACTERS = 5_000
BLOCK = 2**20  # votes weighed at once


class LeaningStepper(Wrapper):
    """A text's place is its length and then its last tokens, the latest first, with padding before its start."""

    def __init__(self, inner: Stepper, examples: Encoded) -> None:
        super().__init__(inner)
        if len(examples.ids) > MOST_CHARACTERS:
            raise MonkeyError(
                f"Over {MOST_CHARACTERS:,} characters are too many to lean toward. Train on them instead."
            )
        self.origin = torch.zeros(1 + len(MATCHES), dtype=torch.int64, device=self.device)
        tokens = examples.padded(np.arange(len(examples))).to(self.device)
        places = [self.origin.expand(len(tokens), -1)]
        for column in tokens.T[:-1]:
            places.append(self.move(places[-1], column))
        self.voters, self.choices = torch.stack(places, 1)[tokens != PAD], tokens[tokens != PAD]

    def move(self, places: Tensor, tokens: Tensor) -> Tensor:
        return torch.column_stack([places[:, 0] + 1, tokens, places[:, 1:-1]])

    def bend(self, logits: Tensor, places: Tensor) -> Tensor:
        own = logits.log_softmax(-1)
        votes = torch.cat([self._votes(part) for part in places.split(BLOCK // len(self.voters))])
        leaned = torch.logaddexp(votes.log(), own + np.log(PRIOR)).log_softmax(-1)
        return LEANED * leaned + OWN * own

    def _votes(self, places: Tensor) -> Tensor:
        """The votes [rows, vocab] for each token."""
        likeness = -DRIFT * (places[:, :1] - self.voters[:, 0]).abs_().clamp_(max=FURTHEST)
        for back, gain in enumerate(MATCHES, 1):
            likeness.add_(places[:, back, None] == self.voters[:, back], alpha=gain)
        return likeness.new_zeros(len(places), self.config.vocab_size).index_add_(1, self.choices, likeness.exp_())
