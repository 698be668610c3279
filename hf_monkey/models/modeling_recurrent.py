"""What makes a recurrent reader of characters a causal language model of `transformers`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import GenerationMixin, PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_monkey import MonkeyGeneratorConfig
from .network import GeneratorNetwork, State
from .specs import BOS, PAD, UNK

Read = Callable[[Tensor, State | None], tuple[list[Tensor], State]]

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
    # `generate` looks for the state under the first name up to transformers 5.23, and then under the second.
    past_key_values: MonkeyCache | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    cache: MonkeyCache | None = None


def read_padded(
    read: Read, input_ids: Tensor, attention_mask: Tensor | None, cache: MonkeyCache | None, every_layer: bool | None
) -> tuple[list[Tensor], MonkeyCache]:
    """Call `read` on `input_ids` [batch, time] so that no state moves on padding.

    Gives the output [batch, time, width] of every layer, or of the last alone. The padding token counts as padding
    under any mask: `generate` feeds it to finished rows under a mask of ones.
    """

    def read_wanted(tokens: Tensor, state: State | None) -> tuple[list[Tensor], State]:
        layers, state = read(tokens, state)
        return layers if every_layer else layers[-1:], state

    time = input_ids.shape[1]
    ids = input_ids if attention_mask is None else input_ids.where(attention_mask[:, -time:].bool(), PAD)
    return _read_on(read_wanted, ids, cache) if cache else _read_afresh(read_wanted, ids)


def _read_afresh(read: Read, ids: Tensor) -> tuple[list[Tensor], MonkeyCache]:
    """Equal neighbours, such as `num_return_sequences` makes, are read once."""
    new = F.pad((ids[1:] != ids[:-1]).any(1), (1, 0), value=True)
    ids, rows = ids[new], new.cumsum(0) - 1
    mask = ids != PAD
    # Padding moves to the front and becomes start tokens, which leave the state at zero.
    layers, state = read(ids.where(mask, BOS).gather(1, mask.argsort(dim=1, stable=True)).T, None)
    latest = ((~mask).sum(1, keepdim=True) + mask.cumsum(1) - 1).clamp(min=0)
    return [layer[latest[rows], rows[:, None]] for layer in layers], MonkeyCache(state, rows, ids.shape[1])


def _read_on(read: Read, ids: Tensor, cache: MonkeyCache) -> tuple[list[Tensor], MonkeyCache]:
    state, rows, steps = cache.state, cache.rows, []
    for column in ids.T:
        keys, rows = (rows * TOKEN_BOUND + column).unique(return_inverse=True)
        parents, tokens = keys // TOKEN_BOUND, keys % TOKEN_BOUND
        moving = (tokens != PAD).nonzero()[:, 0]
        layers, moved = read(tokens[None, moving], tuple(part.index_select(0, parents[moving]) for part in state))
        state = tuple(
            old.index_select(0, parents).index_copy_(0, moving, new.to(old.dtype))
            for old, new in zip(state, moved, strict=True)
        )
        steps.append([out.new_zeros(len(keys), out.shape[2]).index_copy_(0, moving, out[0])[rows] for out in layers])
    outputs = [torch.stack(layer, 1) for layer in zip(*steps, strict=True)]
    return outputs, MonkeyCache(state, rows, cache.length + ids.shape[1])


class MonkeyGenerator(PreTrainedModel, GenerationMixin, GeneratorNetwork):
    """The base of the LSTM and the Markov model."""

    config: MonkeyGeneratorConfig
    _is_stateful = True

    def __init__(self, config: MonkeyGeneratorConfig) -> None:
        super().__init__(config)
        self.build()
        self.post_init()

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        cache: MonkeyCache | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        past_key_values: MonkeyCache | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> MonkeyCausalLMOutput:
        """`labels` [batch, time] are shifted here. Those of -100, and tokens that are never written, are left out."""
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        (*hidden_states, logits), cache = read_padded(
            self.read_layers, input_ids, attention_mask, cache or past_key_values, output_hidden_states
        )
        loss = None
        if labels is not None:
            targets = labels[:, 1:].flatten()
            unwritten = (targets == PAD) | (targets == BOS) | (targets == UNK) | (targets >= self.config.vocab_size)
            targets = targets.masked_fill(unwritten, -100)
            loss = F.cross_entropy(logits[:, :-1].flatten(0, 1).float(), targets, reduction="sum")
            loss = loss / ((targets != -100).sum().clamp(min=1) if num_items_in_batch is None else num_items_in_batch)
        kept = None if use_cache is False else cache
        return MonkeyCausalLMOutput(
            loss=loss, logits=logits, past_key_values=kept, hidden_states=tuple(hidden_states) or None, cache=kept
        )

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        """Takes `label=NAME` beside the usual arguments."""
        if kwargs.get("max_length") is not None:  # the model's own `max_new_tokens` would override it
            kwargs.setdefault("max_new_tokens", None)
        return super().generate(*args, **kwargs)

    def prepare_inputs_for_generation(
        self, input_ids: Tensor, label: str | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        opened = input_ids.masked_fill(input_ids == BOS, self.config.start_token(label))
        return super().prepare_inputs_for_generation(opened, **kwargs)
