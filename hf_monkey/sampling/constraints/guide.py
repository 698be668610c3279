"""Sequential Monte Carlo toward a wish.

Masking what an automaton forbids is not enough: the model would ramble on until it met the wish by luck. So each
character is drawn in proportion to its probability times the chance that the wish can still be met after it, as a
look-ahead estimates it. Importance weights then undo that estimate, which leaves the model's own distribution given
the wish. The look-ahead learns from a survey, whose particles are spread evenly over the automaton's states.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.specs import EOS
from hf_monkey.sampling.constraints.look_ahead import LookAhead, group_max


class Particles:
    """Steers `n` weighted rows through the engine, favouring each move as `favours` says."""

    uneven = (0.0, 1 / 3)  # rows are resampled when their weights are worth a share of their number in this range
    power = 0.5  # and by this power of the weights, the rest of which they keep, so that no lucky row takes all

    def __init__(self, look_ahead: LookAhead, n: int, generator: torch.Generator, observed: bool = True) -> None:
        self.look_ahead, self.tracker, self.generator = look_ahead, look_ahead.tracker, generator
        self.observed, self.step = observed, 0
        self.states = torch.tensor([self.tracker.start], device=generator.device)  # one for each node
        self.log_weights = torch.zeros(n, dtype=torch.float64, device=generator.device)  # one for each row
        self.favoured = self.log_weights.new_zeros(1)  # the log of the favour that each node's last move had
        self.effective = float(n)  # the least that the weights have been worth

    def favours(self, shares: Tensor, rows: Tensor, nodes: Tensor) -> Tensor:
        """The logs [nodes, moves] of the factors on the moves' own probabilities, `shares`."""
        raise NotImplementedError

    def steer(self, probs: Tensor, rows: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor | None]:
        shares = self.look_ahead.by_move(probs)
        if self.observed:
            self.look_ahead.observe(self.step, self.states[nodes], self.log_weights[rows], shares[nodes])
        self.offered = self.favours(shares, rows, nodes)
        log_mass = (shares.log() + self.offered).logsumexp(1)
        self.log_weights[rows] += (log_mass - self.favoured)[nodes]

        stuck = log_mass == -math.inf  # a particle with no way on ends here, with no weight
        factors = (self.offered - log_mass[:, None]).exp().where((shares > 0) & ~stuck[:, None], 0)
        probs = (probs * factors.index_select(1, self.look_ahead.moves)).float()
        probs[:, EOS] += stuck

        log_weights = self.log_weights[rows]
        if not self.uneven[0] < _effective(log_weights) / len(rows) < self.uneven[1]:
            return probs, None
        self.effective = min(self.effective, _effective(self.log_weights))
        spent = self.power * log_weights
        ancestors = self._resample(spent, len(rows))
        self.log_weights[rows] = (log_weights - spent)[ancestors] + spent.logsumexp(0) - math.log(len(rows))
        return probs, ancestors

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        moves = self.look_ahead.moves[tokens]
        self.favoured, self.states = self.offered[parents, moves], self.tracker.table[self.states[parents], moves]
        self.step += 1

    def _resample(self, log_weights: Tensor, n: int) -> Tensor:
        """Systematic resampling: `n` evenly spaced points on the line of summed weights."""
        totals = log_weights.softmax(0).cumsum(0)
        offset = torch.rand((), generator=self.generator, device=totals.device).double()
        points = (torch.arange(n, device=totals.device) + offset) / n * totals[-1]
        return torch.searchsorted(totals, points, right=True)


class Survey(Particles):
    """Sends equally many particles into each state that can come next, however unlikely, and lets none end."""

    uneven, power = (0.0, 0.9), 1.0

    def favours(self, shares: Tensor, rows: Tensor, nodes: Tensor) -> Tensor:
        targets, n_states = self.tracker.table[self.states], len(self.tracker.table)
        unfavoured = self.log_weights[rows] - self.favoured[nodes]
        log_flows, into = (unfavoured[:, None] + shares[nodes, :-1].log()).flatten(), targets[nodes].flatten()
        largest = group_max(log_flows, into, n_states)
        log_inflows = largest + torch.zeros_like(largest).index_add_(0, into, (log_flows - largest[into]).exp()).log()
        wanted = self.tracker.viable(self.step + 1) & log_inflows.isfinite()
        return F.pad((-log_inflows).where(wanted, -math.inf)[targets], (0, 1), value=-math.inf)


class WishGuide(Particles):
    """Favours each move by the chance of meeting the wish after it, and then picks the samples."""

    negligible = 1e-3  # the rows that still run are given up once they have less than this share of the weight

    def favours(self, shares: Tensor, rows: Tensor, nodes: Tensor) -> Tensor:
        if self.log_weights.softmax(0)[rows].sum() < self.negligible:
            return torch.full_like(shares, -math.inf)
        return self.look_ahead.after(self.step, self.states)

    def pick(self, fewest: int, most: int) -> Tensor:
        """Rows in proportion to their weights: within the bounds, few enough of them to be nearly independent."""
        if not (effective := _effective(self.log_weights)):
            return self.states.new_zeros(0)
        worth = min(max(math.ceil(min(effective / 3, self.effective)), fewest), most)
        rows = self._resample(self.log_weights, worth)
        return rows[torch.randperm(worth, generator=self.generator, device=rows.device)]


class DistinctGuide(WishGuide):
    """For texts that must differ. Where a few answers have nearly all the weight, the runners-up are wanted too."""

    uneven = (1 / 32, 1 / 3)  # past that, resampling would leave only twins of the few
    negligible = 1e-6

    def ranked(self) -> Tensor:
        """All rows that have any weight, as if drawn by it without replacement."""
        waits = torch.empty_like(self.log_weights).exponential_(generator=self.generator)
        keys, rows = (self.log_weights - waits.log()).sort(descending=True)
        return rows[keys > -math.inf]


def _effective(log_weights: Tensor) -> float:
    """How many equally weighted particles these are worth; 0 if none has any weight."""
    return float(log_weights.softmax(0).square().sum().reciprocal().nan_to_num(0))
