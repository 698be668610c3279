"""What makes a recurrent reader of characters a causal language model of `transformers`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import GenerationMixin, PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_monkey import BOS, PAD, UNK, MonkeyGeneratorConfig

# Each tensor has one row for each text. All zeros is the state before anything was read.
State = tuple[Tensor, ...]
Read = Callable[[Tensor, State | None], tuple[Tensor, State]]

TOKEN_BOUND = 2**21  # more than there are characters


class MonkeyCache:
    """What `generate` hands from step to step. Text i has row `rows[i]` of the state, which equal texts share."""

    is_compileable = False

    def __init__(self, state: State, rows: Tensor, length: int) -> None:
        self.state = state
        self.rows = rows
        self.length = length

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self.length

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.rows = self.rows[beam_idx.to(self.rows.device)]


@dataclass
class MonkeyCausalLMOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: MonkeyCache | None = None


def read_padded(
    read: Read, input_ids: Tensor, attention_mask: Tensor | None, cache: MonkeyCache | None
) -> tuple[Tensor, MonkeyCache]:
    """Call `read` on `input_ids` [batch, time] so that no state moves on padding. Outputs are [batch, time, width].

    The padding token counts as padding under any mask: `generate` feeds it to finished rows under a mask of ones.
    """
    time = input_ids.shape[1]
    ids = input_ids if attention_mask is None else input_ids.where(attention_mask[:, -time:].bool(), PAD)
    return _read_on(read, ids, cache) if cache else _read_afresh(read, ids)


def _read_afresh(read: Read, ids: Tensor) -> tuple[Tensor, MonkeyCache]:
    """Equal neighbours, such as `num_return_sequences` makes, are read once."""
    new = F.pad((ids[1:] != ids[:-1]).any(1), (1, 0), value=True)
    ids, rows = ids[new], new.cumsum(0) - 1
    mask = ids != PAD
    # Padding moves to the front and becomes start tokens, which leave the state at zero.
    outputs, state = read(ids.where(mask, BOS).gather(1, mask.argsort(dim=1, stable=True)).T, None)
    latest = ((~mask).sum(1, keepdim=True) + mask.cumsum(1) - 1).clamp(min=0)
    return outputs[latest[rows], rows[:, None]], MonkeyCache(state, rows, ids.shape[1])


def _read_on(read: Read, ids: Tensor, cache: MonkeyCache) -> tuple[Tensor, MonkeyCache]:
    state, rows, steps = cache.state, cache.rows, []
    for column in ids.T:
        keys, rows = (rows * TOKEN_BOUND + column).unique(return_inverse=True)
        parents, tokens = keys // TOKEN_BOUND, keys % TOKEN_BOUND
        moving = (tokens != PAD).nonzero()[:, 0]
        output, moved = read(tokens[None, moving], tuple(part.index_select(0, parents[moving]) for part in state))
        state = tuple(
            old.index_select(0, parents).index_copy_(0, moving, new.to(old.dtype))
            for old, new in zip(state, moved, strict=True)
        )
        steps.append(output.new_zeros(len(keys), output.shape[2]).index_copy_(0, moving, output[0])[rows])
    return torch.stack(steps, 1), MonkeyCache(state, rows, cache.length + ids.shape[1])


class MonkeyGenerator(PreTrainedModel, GenerationMixin):
    """The base of the LSTM and the Markov model."""

    config: MonkeyGeneratorConfig
    _is_stateful = True

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Read `tokens` [time, batch]; give the logits [time, batch, vocab] of the token after each, and the state.

        A start token clears the state, so a row may hold many texts, one after the other, with no padding.
        """
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        cache: MonkeyCache | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> MonkeyCausalLMOutput:
        """`labels` [batch, time] are shifted here. Those of -100, and tokens that are never written, are left out."""
        logits, cache = read_padded(self.read, input_ids, attention_mask, cache)
        loss = None
        if labels is not None:
            targets = labels[:, 1:].flatten()
            targets = targets.masked_fill((targets == PAD) | (targets == BOS) | (targets == UNK), -100)
            loss = F.cross_entropy(logits[:, :-1].flatten(0, 1).float(), targets, reduction="sum")
            loss = loss / ((targets != -100).sum().clamp(min=1) if num_items_in_batch is None else num_items_in_batch)
        return MonkeyCausalLMOutput(loss=loss, logits=logits, cache=None if use_cache is False else cache)
