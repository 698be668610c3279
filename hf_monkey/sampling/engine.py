"""The one sampling engine.

Rows with the same prefix share a state, and finished rows cost nothing. That takes a look at the tokens after every
step, which does not pay on a GPU or for a few texts: those go in `stretches`.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.network import keeps_shapes
from hf_monkey.models.specs import EOS, PAD
from hf_monkey.sampling.params import UNCHANGED, SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import FEW_ROWS, Stepper
from hf_monkey.sampling.stopping import check_stop
from hf_monkey.sampling.stretches import write_in_stretches

Column = tuple[Tensor, Tensor, Tensor]  # of one step: its rows, and their tokens and probabilities, each [rows, 1]
Heirs = dict[int, tuple[Tensor, Tensor]]  # at these steps, the first rows took over the pasts of the second


@dataclass(frozen=True)
class Samples:
    tokens: Tensor  # [texts, time]: characters, the end token unless the text was cut off, then padding
    log_probs: Tensor  # [texts, time]: under the distribution that drew them, and 0 for padding

    @property
    def mask(self) -> Tensor:
        return self.tokens != PAD

    @property
    def ended(self) -> Tensor:
        return (self.tokens == EOS).any(1)

    @property
    def entropy(self) -> float:
        """The samples' loss under the distribution that drew them."""
        return float(-self.log_probs.sum() / self.mask.sum())

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(stack_rows([part.tokens for part in parts]), stack_rows([part.log_probs for part in parts]))


class Guide(Protocol):
    """Bends the draws toward a goal. A node is a distinct prefix; `nodes[i]` is that of row `rows[i]`."""

    def steer(self, probs: Tensor, rows: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor | None]:
        """The distributions [nodes, vocab] to draw from, and, if rows are resampled, which row each one becomes."""

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        """Node i is now what node `parents[i]` was, followed by `tokens[i]`."""


def draw(
    stepper: Stepper,
    n: int,
    limit: int,
    generator: torch.Generator | None = None,
    params: SamplingParams = UNCHANGED,
    origin: Origin | None = None,
    guide: Guide | None = None,
) -> Samples:
    """Draw `n` continuations of each prefix of `origin`. A text is cut off once it is longer than `limit`."""
    origin = origin or Origin.after(stepper)
    # Training has no generator. On a CPU it must use random numbers in one way only, or resuming would not be exact.
    few = generator is not None and n * len(origin.logits) <= FEW_ROWS
    if not guide and (few or keeps_shapes(stepper.device)):
        with torch.inference_mode():
            tables = write_in_stretches(stepper, n, limit, generator, params, origin)
        return Samples(*map(Tensor.clone, tables))  # as ordinary tensors, which autograd can use
    # Inference mode makes each small operation cheaper, but a guide goes on changing its tensors afterwards.
    with torch.no_grad() if guide else torch.inference_mode():
        columns, heirs = _write(stepper, n, limit, generator, params, origin, guide)
    return _assembled(columns, heirs)


def _write(
    stepper: Stepper,
    n: int,
    limit: int,
    generator: torch.Generator | None,
    params: SamplingParams,
    origin: Origin,
    guide: Guide | None,
) -> tuple[list[Column], Heirs]:
    config, device, vocab = stepper.config, stepper.device, stepper.config.vocab_size
    longest = config.longest_text if config.ends_at_longest else math.inf

    logits, state, starts, furthest = origin.logits, origin.state, origin.lengths, origin.longest
    rows = everyone = torch.arange(n * len(logits), device=device)
    nodes, shared = rows // n, True  # once nothing is shared, row i has node i
    columns: list[Column] = []
    heirs: Heirs = {}
    for step in itertools.count():
        check_stop()
        probs = params(logits).softmax(-1)
        if furthest + step >= longest:
            probs = probs.where(starts[:, None] < longest - step, torch.arange(vocab, device=device) == EOS)
        if guide:
            probs, ancestors = guide.steer(probs, rows, nodes)
            if ancestors is not None:
                nodes, shared, heirs[step] = nodes[ancestors], True, (rows, rows[ancestors])

        size = rows.numel()
        points = _spaced(nodes, generator) if guide else torch.rand(size, 1, generator=generator, device=device)
        tokens, chances = _pick(probs, nodes if shared else None, points)
        columns.append((rows, tokens, chances))

        going = tokens != EOS
        if furthest + step >= limit:
            going &= starts[nodes, None] < limit - step
        if step >= limit:
            break
        if (left := int(going.count_nonzero())) < size:
            if not left:
                break
            kept = going.view(-1).nonzero_static(size=left).view(-1)
            rows, nodes, tokens = (part.index_select(0, kept) for part in (rows, nodes, tokens))

        shared = shared and size > FEW_ROWS and len(probs) < 0.95 * size
        if shared:
            keys, nodes = (nodes * vocab + tokens.view(-1)).unique(return_inverse=True)
            parents, tokens = keys // vocab, keys % vocab
        else:
            parents, tokens, nodes = nodes, tokens.view(-1), everyone[: rows.numel()]
        logits, state = stepper.step(state, parents, tokens)
        starts = starts.index_select(0, parents)
        if guide:
            guide.advance(parents, tokens)
    return columns, heirs


def _pick(probs: Tensor, nodes: Tensor | None, points: Tensor) -> tuple[Tensor, Tensor]:
    """The token at each row's point of its node's distribution, and that token's probability: each [rows, 1]."""
    totals = probs.cumsum(-1) if nodes is None else probs.cumsum(-1).index_select(0, nodes)
    tokens = torch.searchsorted(totals, points.mul_(totals[:, -1:]), right=True)
    return tokens, probs.gather(1, tokens) if nodes is None else probs.take(nodes[:, None] * probs.shape[1] + tokens)


def draw_many(
    stepper: Stepper, n: int, limit: int, generator: torch.Generator | None = None, params: SamplingParams = UNCHANGED
) -> Samples:
    """`draw` from the start, in as many batches as memory asks for."""
    most = most_rows(stepper, limit)
    return Samples.joined([draw(stepper, min(most, n - done), limit, generator, params) for done in range(0, n, most)])


def most_rows(stepper: Stepper, limit: int) -> int:
    """The number of rows in a batch at which its tensors are still some tens of megabytes."""
    return max(min(2**15, 2**22 // stepper.config.vocab_size, 2**23 // (limit + 1)), 64)


def stack_rows(parts: list[Tensor]) -> Tensor:
    """Join [texts, time] tensors of different widths, padding on the right."""
    width = max(part.shape[1] for part in parts)
    return torch.cat([F.pad(part, (0, width - part.shape[1])) for part in parts])


def _spaced(nodes: Tensor, generator: torch.Generator | None) -> Tensor:
    """Points [rows, 1] below 1, evenly spaced for the rows of a node: no token with a row's share of it is missed."""
    sizes = nodes.bincount()
    ranks = nodes.argsort(stable=True).argsort() - (sizes.cumsum(0) - sizes)[nodes]
    offsets = torch.rand(len(sizes), generator=generator, device=nodes.device)
    return ((ranks + offsets[nodes]) / sizes[nodes]).clamp_(max=1 - 2**-24)[:, None]


def _assembled(columns: list[Column], heirs: Heirs) -> Samples:
    rows, tokens, chances = zip(*columns, strict=True)
    total, time = len(rows[0]), len(columns)
    steps = np.repeat(np.arange(time), [part.numel() for part in rows])
    places = torch.cat(rows) * time + torch.from_numpy(steps).to(rows[0].device, non_blocking=True)
    tables = [
        values.new_zeros(total * time).index_copy_(0, places, values.view(-1)).view(total, time)
        for values in (torch.cat(tokens), torch.cat(chances).log_())
    ]
    if heirs:
        lines = _lines(rows[0], time, heirs)
        tables = [table.gather(0, lines) for table in tables]
    return Samples(*tables)


def _lines(everyone: Tensor, time: int, heirs: Heirs) -> Tensor:
    """[rows, time]: each row's ancestor at each step, followed back from the last."""
    line, lines = everyone, []
    for step in reversed(range(time)):
        lines.append(line)
        if step in heirs:
            line = everyone.index_copy(0, *heirs[step])[line]
    return torch.stack(lines[::-1], 1)
