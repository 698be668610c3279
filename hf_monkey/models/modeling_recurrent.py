"""What makes a recurrent reader of characters a causal language model of `transformers`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationMixin, PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_monkey import BOS, PAD, UNK, MonkeyGeneratorConfig

# Each tensor has one row for each text. All zeros is the state before anything was read.
State = tuple[Tensor, ...]
Read = Callable[[Tensor, State | None], tuple[list[Tensor], State]]

TOKEN_BOUND = 2**21  # more than there are characters
UNSEEN_CASE = -10.0  # the log-odds of a letter in a case that never followed the token before it


class Casing(nn.Module):
    """Lets a model write a letter in its usual case as if it were small, and one in the other case as a capital.

    To the model, "Anna" is then "anna", "McDonald" is "mcDonald", and "de Vries" is "De vries". Which case is usual
    depends on the token before, a label's start token included.
    """

    twins: Tensor  # [vocab]: the id of the same letter in the other case, or the token's own
    capitals: Tensor  # [vocab]: whether a token is a capital
    swaps: Tensor  # [vocab + labels]: whether capitals are usual after a token
    log_odds: Tensor  # [vocab + labels]: of the other case after a token

    def __init__(self, vocab_size: int, labels: int) -> None:
        super().__init__()
        self.register_buffer("twins", torch.arange(vocab_size))
        self.register_buffer("capitals", torch.zeros(vocab_size, dtype=torch.bool))
        self.register_buffer("swaps", torch.zeros(vocab_size + labels, dtype=torch.bool))
        self.register_buffer("log_odds", torch.zeros(vocab_size + labels))

    def forward(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """The model's own `logits` [..., vocab] after `tokens` [...], to those of the characters as written."""
        logits = torch.addcmul(logits, self.log_odds[tokens][..., None], self.capitals.to(logits.dtype))
        return torch.where(self.swaps[tokens][..., None], logits[..., self.twins], logits)

    def swapped(self, tokens: Tensor, before: Tensor) -> Tensor:
        """`tokens` as the model has them, given the token `before` each."""
        return torch.where(self.swaps[before], self.twins[tokens], tokens)

    def usual(self, tokens: Tensor, opener: int = BOS) -> Tensor:
        """The `tokens` [time] of one text, with every letter in its usual case."""
        written = [opener]
        for token in tokens.tolist():
            written.append(token if self.capitals[token] == self.swaps[written[-1]] else int(self.twins[token]))
        return tokens.new_tensor(written[1:])

    def resized(self, vocab_size: int) -> "Casing":
        """The casing for a vocabulary that was lengthened or cut at its end."""
        old_size = len(self.twins)
        casing, kept = Casing(vocab_size, len(self.swaps) - old_size), min(vocab_size, old_size)
        casing.to(self.log_odds.device, self.log_odds.dtype)
        casing.twins[:kept] = self.twins[:kept].where(self.twins[:kept] < kept, casing.twins[:kept])
        casing.capitals[:kept] = self.capitals[:kept]
        casing.log_odds.fill_(UNSEEN_CASE)
        for new, old in ((casing.swaps, self.swaps), (casing.log_odds, self.log_odds)):
            new[:kept], new[vocab_size:] = old[:kept], old[old_size:]
        return casing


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


@dataclass(frozen=True)
class LstmTables:
    """An LSTM's weights with every product that can be worked out beforehand. Label 0 is the plain start token's.

    gates = token_gates[token] + label_gates[label] + recurrent @ h, in the order input, forget, cell, output
    features = h + label_features[label], with `start` in the place of h at a start token, where h and c become 0
    logits = layers[-1](... relu(layers[0](features))), each layer being a weight [out, in] and a bias

    A model with a `Casing` passes these logits through it.
    """

    token_gates: Tensor  # [vocab, 4 * hidden]
    label_gates: Tensor  # [1 + labels, 4 * hidden]
    recurrent: Tensor  # [4 * hidden, hidden]
    start: Tensor  # [hidden]
    label_features: Tensor  # [1 + labels, hidden]
    layers: list[tuple[Tensor, Tensor]]


def labels_in_force(tokens: Tensor, before: Tensor | None, vocab_size: int) -> tuple[Tensor, Tensor]:
    """`tokens` [time, batch] with every start token made the plain one, and the label that holds at each of them.

    Label 0 is none, and i + 1 is `config.labels[i]`. The labels `before` [batch] hold until the first start token.
    """
    plain = tokens.where(tokens < vocab_size, BOS)
    named = (tokens - vocab_size + 1).clamp(min=0)
    steps = torch.arange(1, len(tokens) + 1, device=tokens.device)[:, None]
    latest_start = (steps * (plain == BOS)).cummax(0).values
    before = torch.zeros_like(tokens[0]) if before is None else before
    return plain, torch.cat([before[None], named]).gather(0, latest_start)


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


class MonkeyGenerator(PreTrainedModel, GenerationMixin):
    """The base of the LSTM and the Markov model."""

    config: MonkeyGeneratorConfig
    _is_stateful = True

    def __init__(self, config: MonkeyGeneratorConfig) -> None:
        super().__init__(config)
        self.casing = Casing(config.vocab_size, len(config.labels)) if config.cased else None

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Read `tokens` [time, batch]; give the logits [time, batch, vocab] of the token after each, and the state.

        A start token clears the state and sets the label, so a row may hold many texts with no padding between.
        """
        raise NotImplementedError

    def lstm_tables(self) -> LstmTables | None:
        """What a faster stepper or a port needs, if the model is an LSTM."""
        return None

    def read_layers(self, tokens: Tensor, state: State | None = None) -> tuple[list[Tensor], State]:
        """Like `read`, but gives the output of each layer. The last is the logits."""
        logits, state = self.read(tokens, state)
        return [logits], state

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
