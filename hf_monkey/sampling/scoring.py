"""A generator's log-probabilities of given texts, with no arithmetic spent on padding."""

import heapq
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.alphabet import Encoded
from hf_monkey.models.network import GeneratorNetwork, keeps_shapes
from hf_monkey.models.specs import BOS, EOS, PAD
from hf_monkey.sampling.params import UNCHANGED, SamplingParams
from hf_monkey.sampling.prefixes import opened
from hf_monkey.sampling.stepper import Stepper, stepper_for

WINDOW = 4096  # positions read in one call on a CPU
MOST_ROWS = 256
SHARING = 256  # from this many texts on, sharing prefixes gains more than stepping from Python costs


def next_log_probs(
    model: GeneratorNetwork, tokens: Tensor, openers: Tensor | None = None, written: Tensor | None = None
) -> Tensor:
    """For each token of `tokens` [texts, time] but padding, the distribution it came from: [tokens, vocab].

    `openers` [texts] are the texts' start tokens, here and below. Without them, all have the plain one. A caller that
    has `written_places(tokens)` passes them as `written`.
    """
    inputs, places = _pack(tokens, openers, written)
    return torch.cat(list(_windows(model, inputs))).index_select(0, places).float().log_softmax(-1)


def written_places(tokens: Tensor) -> Tensor:
    """Where the flattened `tokens` hold no padding. To learn how many places those are, a program waits for a GPU."""
    return (tokens != PAD).flatten().nonzero()[:, 0]


@torch.no_grad()
def token_log_probs(
    model: GeneratorNetwork, tokens: Tensor, params: SamplingParams = UNCHANGED, openers: Tensor | None = None
) -> Tensor:
    """The log-probability of each token of `tokens` [texts, time], and 0 for padding."""
    if len(tokens) >= SHARING and not keeps_shapes(tokens.device):
        log_probs = stepped_log_probs(stepper_for(model), tokens, params, openers)
    else:
        log_probs = _by_row(model, tokens, params, openers)
    return log_probs.where(chosen(model, tokens), 0.0)


def chosen(model: GeneratorNetwork, tokens: Tensor) -> Tensor:
    """Where `tokens` holds a choice of the model's: neither padding nor the end that its length limit puts there."""
    mask = tokens != PAD
    if model.config.ends_at_longest and tokens.shape[1] > (limit := model.config.longest_text):
        mask[:, limit] &= tokens[:, limit] != EOS
    return mask


def text_nats(model: GeneratorNetwork, texts: Encoded, params: SamplingParams = UNCHANGED, skip: int = 0) -> np.ndarray:
    """The negative log-probability of each text, with its end, given its first `skip` characters."""
    nats = np.empty(len(texts))
    # A batch holds texts of a like length that, as far as may be, open alike.
    widths = 2 ** np.ceil(np.log2(texts.sizes.clip(min=32))).astype(int)
    openings = [texts.ids.take(texts.starts[:-1] + place, mode="clip") for place in (2, 1, 0)]
    order, done = np.lexsort([*openings, texts.openers, -widths]), 0
    while done < len(texts):
        rows = order[done : done + max(min(2**19 // widths[order[done]], 2**22 // model.config.vocab_size), 1)]
        tokens, openers = texts.padded(rows).to(model.device), torch.from_numpy(texts.openers[rows])
        log_probs = token_log_probs(model, tokens, params, openers)
        nats[rows] = -log_probs[:, skip:].cpu().double().sum(1).numpy()
        done += len(rows)
    return nats


def loss_on(model: GeneratorNetwork, texts: Encoded, params: SamplingParams = UNCHANGED) -> float:
    """Nats per character, with the end of a text counted as one."""
    return float(text_nats(model, texts, params).sum() / len(texts.ids))


@torch.no_grad()
def stepped_log_probs(
    stepper: Stepper, tokens: Tensor, params: SamplingParams, openers: Tensor | None = None
) -> Tensor:
    """Step through all texts at once, reading each distinct prefix once."""
    vocab = stepper.config.vocab_size
    logits, state, nodes = opened(stepper, tokens, openers)
    log_probs, columns = torch.zeros(tokens.T.shape), F.pad(tokens.T, (0, 0, 0, 1), value=PAD)
    rows = torch.arange(len(tokens))
    for place in range(tokens.shape[1]):
        keys = nodes * vocab + columns[place, rows]
        log_probs[place, rows] = params(logits).log_softmax(-1).take(keys)
        going = (columns[place + 1, rows] != PAD).nonzero()[:, 0]
        if not len(going):
            break
        rows, (keys, nodes) = rows[going], keys[going].unique(return_inverse=True)
        logits, state = stepper.step(state, keys // vocab, keys % vocab)
    return log_probs.T


def _by_row(model: GeneratorNetwork, tokens: Tensor, params: SamplingParams, openers: Tensor | None) -> Tensor:
    """Read the texts end to end in rows, many steps to a call."""
    inputs, places = _pack(tokens, openers)
    mask = tokens != PAD
    targets = torch.zeros_like(inputs).flatten().index_put_((places,), tokens[mask])
    packed, done = torch.empty(len(targets), device=tokens.device), 0
    for logits in _windows(model, inputs):
        part = slice(done, done := done + len(logits))
        packed[part] = F.cross_entropy(params(logits), targets[part], reduction="none")
    return torch.zeros_like(tokens, dtype=torch.float32).masked_scatter_(mask, -packed[places])


def _pack(tokens: Tensor, openers: Tensor | None, written: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The inputs [time, rows] and, for each token but padding, its place among the flattened outputs."""
    before = F.pad(tokens[:, :-1], (1, 0), value=BOS)
    if openers is not None:
        before[:, 0] = openers
    if not keeps_shapes(tokens.device):
        return _end_to_end(before, tokens != PAD)
    (texts, time), written = tokens.shape, written_places(tokens) if written is None else written
    return before.T, written % time * texts + written // time


def _end_to_end(before: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Lay the texts end to end in rows of nearly equal length."""
    sizes = mask.sum(1).tolist()
    # Each row gets enough texts to be about as long as the longest. Rows and steps are rounded up, since a kernel is
    # compiled for each shape.
    per_row = math.ceil(max(0.9 * max(sizes) * len(sizes) / sum(sizes), len(sizes) / MOST_ROWS))
    rows = math.ceil(len(sizes) / per_row)
    rows += -rows % 8 if rows > 8 else 0
    filled, firsts = [(0, row) for row in range(rows)], [0] * len(sizes)
    for text in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        used, row = filled[0]
        firsts[text] = used * rows + row
        heapq.heapreplace(filled, (used + sizes[text], row))
    places = (torch.tensor(firsts)[:, None] + torch.arange(mask.shape[1]) * rows)[mask]
    inputs = before.new_full((-(-max(filled)[0] // 4) * 4 * rows,), BOS)
    inputs[places] = before[mask]
    return inputs.view(-1, rows), places


def _windows(model: GeneratorNetwork, inputs: Tensor) -> Iterator[Tensor]:
    """The logits [positions, vocab] of `inputs` [time, rows], a few steps at a time."""
    positions = min(2**18 if keeps_shapes(inputs.device) else WINDOW, 2**24 // model.config.vocab_size)
    state = None
    for window in inputs.split(max(positions // inputs.shape[1] // 4 * 4, 2)):
        logits, state = model.read(window, state)
        yield logits.flatten(0, 1)
