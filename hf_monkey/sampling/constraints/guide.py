"""Sequential Monte Carlo toward a wish.

Masking what an automaton forbids is not enough: the model would ramble on until it met the wish by luck. So each
character is drawn in proportion to its probability times the chance that the wish can still be met after it, as
estimated by a bigram model. Importance weights then undo that estimate, which leaves the model's own distribution
given the wish.
"""

import numpy as np
import torch
from torch import Tensor

from hf_monkey.models.configuration_monkey import EOS, FIRST_CHAR, PAD
from hf_monkey.sampling.constraints.tracker import Tracker

OWN_GROUPS = 48  # the commonest characters get a row of the bigram model each; the rest share one with their class
MOST_CELLS = 2**24
FLOOR = 1e-200  # what can happen at all keeps a chance above zero


class LookAhead:
    """`chances[t][state, context]`: how likely the wish is met from there, after t characters."""

    def __init__(self, tracker: Tracker, pilot: Tensor) -> None:
        """`pilot` [texts, time] are free samples of the model, to which the bigram model is fitted."""
        self.tracker, device = tracker, pilot.device
        vocab, (states, kinds) = len(tracker.classes), tracker.table.shape
        counts = torch.bincount(pilot.flatten(), minlength=vocab)[FIRST_CHAR:].double() + 0.1
        rank = counts.argsort(descending=True).argsort()
        bigram = (tracker.most + 2) * (states + kinds) * (OWN_GROUPS + kinds) <= MOST_CELLS  # else one context for all
        keys = tracker.classes[FIRST_CHAR:] * (OWN_GROUPS + 1) + rank.clamp(max=OWN_GROUPS if bigram else 0)
        keys, groups = keys.unique(return_inverse=True)
        size = len(keys)
        self.groups = torch.cat([groups.new_full((FIRST_CHAR,), size), groups])  # one more group stands for the end
        self.targets = tracker.table[:, keys // (OWN_GROUPS + 1)]  # [states, groups]
        self.contexts = torch.arange(size, device=device) * bigram  # [groups]

        # Rows are contexts; columns are the groups and then the end.
        unigram = torch.cat([torch.bincount(groups, counts), (pilot == EOS).sum()[None] + 0.1])
        pairs = unigram.new_zeros(size if bigram else 1, size + 1)
        seen = pilot[:, 1:] != PAD
        before, after = self.contexts[self.groups[pilot[:, :-1][seen]]], self.groups[pilot[:, 1:][seen]]
        pairs.index_put_((before, after), pairs.new_ones(()), accumulate=True)
        pairs += unigram / unigram.sum()

        # A bigram model does not know that long texts are likelier to end, so its odds of ending are scaled by step.
        steps = torch.arange(tracker.most + 1, device=device).clamp(max=pilot.shape[1] - 1)
        ending, running = (pilot == EOS).sum(0).double(), (pilot != PAD).sum(0).double()
        usual = unigram[-1] / unigram.sum()
        hazard = (ending + 4 * usual.sqrt()) / (running + 4)
        odds = (hazard / (1 - hazard) / (usual / (1 - usual)))[steps]

        self.chances = pairs.new_zeros(tracker.most + 2, states, len(pairs))
        for step in range(tracker.most, -1, -1):
            ends = pairs[:, -1] * odds[step]
            chance = self.chances[step + 1, self.targets, self.contexts] @ pairs[:, :-1].T
            chance += (tracker.accepting & (step >= tracker.fewest))[:, None] * ends
            chance /= pairs[:, :-1].sum(1) + ends
            self.chances[step] = chance.clamp(min=FLOOR).where(chance > 0, 0)

    def after(self, step: int, states: Tensor) -> Tensor:
        """The chance [states, vocab] of meeting the wish once each token is written in each state at `step`."""
        states, inverse = states.unique(return_inverse=True)
        by_group = self.chances[step + 1, self.targets[states], self.contexts]
        ends = self.tracker.accepting[states] & (step >= self.tracker.fewest)
        return torch.cat([by_group, ends[:, None]], 1)[:, self.groups][inverse]


class WishGuide:
    """Steers one batch of `n` particles through the engine, and then picks the samples among them."""

    def __init__(self, look_ahead: LookAhead, n: int, generator: torch.Generator) -> None:
        self.look_ahead, self.tracker, self.generator = look_ahead, look_ahead.tracker, generator
        self.log_weights = look_ahead.chances.new_zeros(n)
        self.states = torch.tensor([self.tracker.start], device=self.log_weights.device)
        self.promised = self.log_weights.new_ones(1)  # the chance by which each node's last token was favoured
        self.step, self.effective = 0, float(n)

    def steer(self, probs: Tensor, rows: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor | None]:
        self.ahead = self.look_ahead.after(self.step, self.states)
        proposal = self.ahead * probs
        mass = proposal.sum(1)
        self.log_weights[rows] += (mass / self.promised).log()[nodes]
        proposal[:, EOS] += mass == 0  # a particle with no way on ends here, with no weight
        probs = (proposal / mass.where(mass > 0, 1)[:, None]).float()

        log_weights = self.log_weights[rows]
        if not 0 < _effective(log_weights) < len(rows) / 3:
            return probs, None
        self.effective = min(self.effective, _effective(self.log_weights))
        self.log_weights[rows] = log_weights.logsumexp(0) - np.log(len(rows))
        return probs, self._resample(log_weights, len(rows))

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        self.promised = self.ahead[parents, tokens]
        self.states = self.tracker.table[self.states[parents], self.tracker.classes[tokens]]
        self.step += 1

    def pick(self) -> Tensor:
        """Rows in proportion to their weights, and few enough of them to be nearly independent."""
        if not (effective := _effective(self.log_weights)):
            return self.states.new_zeros(0)
        without_twins = float((self.log_weights - self.log_weights.max()).exp().sum())
        rows = self._resample(self.log_weights, round(min(max(without_twins, effective / 3), self.effective)))
        return rows[torch.randperm(len(rows), generator=self.generator, device=rows.device)]

    def _resample(self, log_weights: Tensor, n: int) -> Tensor:
        """Systematic resampling: `n` evenly spaced points on the line of summed weights."""
        totals = log_weights.softmax(0).cumsum(0)
        offset = torch.rand((), generator=self.generator, device=totals.device).double()
        return torch.searchsorted(totals, (torch.arange(n, device=totals.device) + offset) / n * totals[-1], right=True)


def _effective(log_weights: Tensor) -> float:
    """How many equally weighted particles these are worth; 0 if none has any weight."""
    return float(log_weights.softmax(0).square().sum().reciprocal().nan_to_num(0))
