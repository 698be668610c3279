"""The one sampling engine. Rows with the same prefix share a state, and finished rows cost nothing."""

from dataclasses import dataclass
from typing import Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.specs import EOS, PAD
from hf_monkey.sampling.params import UNCHANGED, SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import Stepper
from hf_monkey.sampling.stopping import check_stop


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


@torch.no_grad()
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
    config, device, vocab = stepper.config, stepper.device, stepper.config.vocab_size
    origin = origin or Origin.after(stepper)
    logits, state, lengths = origin.logits, origin.state, origin.lengths
    total, furthest = n * len(lengths), int(lengths.max())
    rows = torch.arange(total, device=device)
    nodes = rows // n
    columns: list[tuple[Tensor, Tensor]] = []
    heirs: dict[int, tuple[Tensor, Tensor]] = {}  # at these steps, rows took over the pasts of other rows
    while True:
        check_stop()
        probs = params(logits).softmax(-1)
        if config.ends_at_longest and furthest >= config.longest_text:
            probs[lengths >= config.longest_text] = F.one_hot(torch.tensor(EOS, device=device), vocab).float()
        if guide:
            probs, ancestors = guide.steer(probs, rows, nodes)
            if ancestors is not None:
                nodes = nodes[ancestors]
                heirs[len(columns)] = (rows, rows[ancestors])

        totals = probs.cumsum(-1).index_select(0, nodes)
        points = _spaced(nodes, generator) if guide else torch.rand(len(rows), 1, generator=generator, device=device)
        tokens = torch.searchsorted(totals, points * totals[:, -1:], right=True)[:, 0]
        keys = nodes * vocab + tokens
        columns.append((_spread(tokens, rows, total), _spread(probs.take(keys).log_(), rows, total)))

        going = tokens != EOS
        if furthest >= limit:
            going &= lengths[nodes] < limit
        shared = len(probs) < 0.95 * len(rows)
        kept = going.nonzero()[:, 0]
        if not len(kept):
            columns = _traced(columns, heirs) if heirs else columns
            return Samples(*(torch.stack(part, 1) for part in zip(*columns, strict=True)))
        rows, keys = rows[kept], keys[kept]
        keys, nodes = keys.unique(return_inverse=True) if shared else (keys, torch.arange(len(rows), device=device))
        parents, tokens = keys // vocab, keys % vocab
        logits, state = stepper.step(state, parents, tokens)
        lengths, furthest = lengths[parents] + 1, furthest + 1
        if guide:
            guide.advance(parents, tokens)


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


def _traced(
    columns: list[tuple[Tensor, Tensor]], heirs: dict[int, tuple[Tensor, Tensor]]
) -> list[tuple[Tensor, Tensor]]:
    """The columns with each row's own line of ancestors in it, followed back from the last step."""
    everyone = torch.arange(len(columns[0][0]), device=columns[0][0].device)
    lines, traced = everyone, []
    for step, (tokens, log_probs) in reversed(list(enumerate(columns))):
        traced.append((tokens[lines], log_probs[lines]))
        if step in heirs:
            lines = everyone.index_copy(0, *heirs[step])[lines]
    return traced[::-1]


def _spread(values: Tensor, rows: Tensor, total: int) -> Tensor:
    return values if len(rows) == total else values.new_zeros(total).index_copy_(0, rows, values)
