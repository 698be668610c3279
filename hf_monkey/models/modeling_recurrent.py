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


class MonkeyCache:
    """The recurrent state, in the shape in which `generate` hands it from step to step."""

    is_compileable = False

    def __init__(self, state: State, length: int) -> None:
        self.state = state
        self.length = length

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self.length

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.state = tuple(part[beam_idx.to(part.device)] for part in self.state)


@dataclass
class MonkeyCausalLMOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: MonkeyCache | None = None


def read_padded(
    read: Callable[[Tensor, State | None], tuple[Tensor, State]],
    input_ids: Tensor,
    attention_mask: Tensor | None,
    cache: MonkeyCache | None,
) -> tuple[Tensor, MonkeyCache]:
    """Call `read` on `input_ids` [batch, time] so that no state moves on padding. Outputs are [batch, time, width]."""
    time = input_ids.shape[1]
    mask = None if attention_mask is None else attention_mask[:, -time:].bool()
    if cache:  # `generate` feeds a finished row padding, under a mask of ones
        mask = (input_ids != PAD) if mask is None else mask & (input_ids != PAD)
    if mask is None or bool(mask.all()):
        outputs, state = read(input_ids.T, cache.state if cache else None)
    elif cache is None:
        # Padding moves to the front and becomes start tokens, which leave the state at zero.
        padding_first = mask.argsort(dim=1, stable=True)
        outputs, state = read(input_ids.where(mask, BOS).gather(1, padding_first).T, None)
        latest = ((~mask).sum(1, keepdim=True) + mask.cumsum(1) - 1).clamp(min=0)
        outputs = outputs[latest.T, torch.arange(len(mask), device=mask.device)]
    else:
        state, steps = cache.state, []
        for ids, real in zip(input_ids.T, mask.T, strict=True):
            rows = real.nonzero()[:, 0]
            output, moved = read(ids[None, rows], tuple(part.index_select(0, rows) for part in state))
            state = tuple(old.index_copy(0, rows, new.to(old.dtype)) for new, old in zip(moved, state, strict=True))
            steps.append(output.new_zeros(1, len(ids), output.shape[2]).index_copy_(1, rows, output))
        outputs = torch.cat(steps)
    return outputs.transpose(0, 1).contiguous(), MonkeyCache(state, time + (cache.length if cache else 0))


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
