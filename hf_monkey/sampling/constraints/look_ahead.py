"""The chance that a text will meet a wish, from its length and its state in the wish's automaton.

The automaton is taken for a Markov chain. Its moves are the generator's own probabilities, averaged over texts that
were seen in each state at each length. So it knows that "Ophel" goes on with "ia", and that long texts tend to end.
"""

import math
from collections import defaultdict

import torch
from torch import Tensor

from hf_monkey.models.specs import FIRST_CHAR
from hf_monkey.sampling.constraints.tracker import Tracker

EVENTS, MOST_POOLED = 2.0, 300.0  # a state's other lengths count as the texts that make a move so often, up to a limit
HOPE = 0.25  # every state is granted this share of the chance at the start
UNSEEN = 1e-12  # the tokens' plain frequencies count as this many texts, which keeps every move possible


class LookAhead:
    """A move is a class of characters or, after the last of those, the end."""

    def __init__(self, tracker: Tracker, frequencies: Tensor, usual_length: int) -> None:
        """`frequencies` [vocab] of the tokens stand in for states in which no text was seen."""
        self.tracker, self.n_moves = tracker, tracker.table.shape[1] + 1
        self.usual_length = usual_length
        self.moves = tracker.classes.clone()  # [vocab]
        self.moves[:FIRST_CHAR] = self.n_moves - 1
        usual = self.by_move(frequencies[None] + 0.1)[0]
        self._usual = usual / usual.sum()
        self._seen: defaultdict[int, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        self._log_chances = torch.zeros(0)  # [steps, states]

    def by_move(self, probs: Tensor) -> Tensor:
        """`probs` [rows, vocab] summed to [rows, moves]."""
        return probs.new_zeros(self.n_moves, len(probs)).index_add_(0, self.moves, probs.T).T.double()

    def observe(self, step: int, states: Tensor, log_weights: Tensor, shares: Tensor) -> None:
        """Note weighted texts of length `step` in `states`, and the probabilities `shares` of their moves."""
        states, members = states.unique(return_inverse=True)
        weights = (log_weights - group_max(log_weights, members, len(states))[members]).exp().nan_to_num_(0)
        sums = shares.new_zeros(len(states), self.n_moves).index_add_(0, members, shares * weights[:, None])
        self._seen[step].append((states, sums))

    def fit(self) -> None:
        """Work the chances out backwards from the longest text allowed, by what was observed so far."""
        tracker, n_states = self.tracker, len(self.tracker.table)
        everything = [part for parts in self._seen.values() for part in parts]
        pooled = _blend(self._usual.expand(n_states, -1), UNSEEN, everything)
        # The rarer a move, the more it hangs on a few contexts, which the texts of one length may have missed.
        trust = (EVENTS / pooled).clamp(max=MOST_POOLED)
        self._log_chances = torch.full((tracker.most + 2, n_states), -math.inf, device=pooled.device)
        for step in range(tracker.most, -1, -1):
            shares = _blend(pooled, trust, self._seen[step]) if step in self._seen else pooled
            self._log_chances[step] = (shares.log() + self.after(step, slice(None))).logsumexp(1)
        # A rare opening may hold much of the wish's chance, as "solilo" does for "quiz", and no particle may have met
        # it yet. So up to a usual length no state looks much worse than the start, and some particles search on.
        early = self._log_chances[: self.usual_length + 1]
        early.copy_(early.clamp(min=self.log_chance + math.log(HOPE)).where(early.isfinite(), early))

    @property
    def log_chance(self) -> float:
        """That of meeting the wish from the start."""
        return float(self._log_chances[0, self.tracker.start])

    def after(self, step: int, states: Tensor | slice) -> Tensor:
        """[states, moves]: the log of the chance once each move is made in each state at `step`."""
        onward = self._log_chances[step + 1, self.tracker.table[states]]
        return torch.column_stack([onward, self.tracker.may_end(step)[states].float().log()]).double()


def group_max(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    return values.new_full((n_groups,), -math.inf).scatter_reduce_(0, groups, values, "amax")


def _blend(prior: Tensor, trust: Tensor | float, observed: list[tuple[Tensor, Tensor]]) -> Tensor:
    """Each state's distribution over the moves, from what was observed and a `prior` worth `trust` texts."""
    counts = prior.new_zeros(prior.shape)
    for states, sums in observed:
        counts.index_add_(0, states, sums)
    shares = (counts + trust * prior) / (counts.sum(1, keepdim=True) + trust)
    return shares / shares.sum(1, keepdim=True)
