"""Drawing many steps at a stretch, with no look at the tokens in between.

This is how the engine goes where asking for an operation costs more than its arithmetic: on a GPU, and for a few texts.
A row that has ended writes on until the stretch is over, and what it wrote is blanked at the end.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.network import State, keeps_shapes
from hf_monkey.models.specs import EOS, PAD
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import Onward, Stepper
from hf_monkey.sampling.stopping import check_stop

STRETCHES, SHORTEST, LONGEST = 4, 4, 40  # on a GPU: how many a text's limit is cut into, and the steps of each
MOST_NOISE = 2**24  # random numbers for one stretch


def write_in_stretches(
    stepper: Stepper, n: int, limit: int, generator: torch.Generator | None, params: SamplingParams, origin: Origin
) -> tuple[Tensor, Tensor]:
    """The tokens and log-probabilities, each [texts, time], of `n` continuations of each prefix of `origin`."""
    config, device, total = stepper.config, stepper.device, n * len(origin.logits)
    longest = config.longest_text if config.ends_at_longest else math.inf
    time = int(min(limit, longest)) + 1
    stride = min(max(math.ceil(time / STRETCHES), SHORTEST), LONGEST) if keeps_shapes(device) else SHORTEST
    stride = max(min(stride, MOST_NOISE // (total * config.vocab_size)), 1)

    rows = torch.arange(total, device=device)
    parents, logits, state = rows // n, origin.logits, origin.state
    starts = origin.lengths[parents]
    parts = []
    for done in range(0, time, stride):
        check_stop()
        logits, state = logits.index_select(0, parents), tuple(part.index_select(0, parents) for part in state)
        noise = torch.rand(stride, *logits.shape, generator=generator, device=device)
        tokens, log_probs, logits, state = _stretch(stepper.onward, params, logits, state, noise)
        parts.append((rows, tokens, log_probs))
        if done + stride >= time or not len(parents := (tokens != EOS).all(1).nonzero()[:, 0]):
            break
        rows = rows[parents]

    tokens, log_probs = (_table(total, [(part[0], part[which]) for part in parts])[:, :time] for which in (1, 2))
    lengths = starts[:, None] + torch.arange(tokens.shape[1], device=device)  # of the text before each token
    if config.ends_at_longest:
        tokens, log_probs = tokens.masked_fill(lengths >= longest, EOS), log_probs.masked_fill(lengths >= longest, 0)
    blank = F.pad(((tokens == EOS) | (lengths >= limit)).cummax(1).values[:, :-1], (1, 0))
    width = tokens.shape[1] if keeps_shapes(device) else int((~blank).sum(1).max())
    return tokens.masked_fill(blank, PAD)[:, :width], log_probs.masked_fill(blank, 0)[:, :width]


def _stretch(
    onward: Onward, params: SamplingParams, logits: Tensor, state: State, noise: Tensor
) -> tuple[Tensor, Tensor, Tensor, State]:
    """A step for each row of the uniform `noise` [steps, rows, vocab]: the tokens and their log-probabilities, each
    [rows, steps], and the logits and state after them.

    The largest of the logits plus Gumbel noise is a draw from their softmax.
    """
    used, columns = [], []
    for negative_gumbel in noise.clamp_(min=1e-12).log_().neg_().log_():
        used.append(params(logits))
        columns.append((used[-1] - negative_gumbel).argmax(1))
        logits, state = onward(state, columns[-1])
    tokens = torch.stack(columns, 1)
    return tokens, torch.stack(used, 1).log_softmax(-1).gather(2, tokens[..., None])[..., 0], logits, state


def _table(total: int, parts: list[tuple[Tensor, Tensor]]) -> Tensor:
    """Stretches side by side. Each holds the values [rows, steps] of some of the `total` rows."""
    return torch.cat(
        [
            values if len(rows) == total else values.new_zeros(total, values.shape[1]).index_copy_(0, rows, values)
            for rows, values in parts
        ],
        1,
    )
