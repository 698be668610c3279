"""The character LSTM."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_monkey import BOS, NEVER, PAD, UNK, MonkeyConfig
from .modeling_recurrent import MonkeyCache, MonkeyGenerator, State, read_padded

# cuDNN copies weights that are not in one block. They are rebuilt for each call, so that copy is intended.
warnings.filterwarnings("ignore", message="RNN module weights are not part of single contiguous", module=__name__)


class Dropout(nn.Dropout):
    """Dropout that cuts each random number into eight, since drawing them is most of its cost on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = min(round(self.p * 256), 255)
        if not self.training or not dropped:
            return input
        words = torch.empty(-(-input.numel() // 8), dtype=torch.int64, device=input.device).random_(-(2**63), None)
        noise = words.view(torch.uint8)[: input.numel()].view(input.shape)
        kept = noise.clamp_(dropped - 1, dropped).sub_(dropped - 1)
        return input * kept.to(input.dtype).mul_(256 / (256 - dropped))


@dataclass
class MonkeyOutput(ModelOutput):
    last_hidden_state: Tensor | None = None
    cache: MonkeyCache | None = None


class MonkeyPreTrainedModel(PreTrainedModel):
    config: MonkeyConfig
    base_model_prefix = "model"

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding | nn.Linear | nn.LSTMCell):
            module.reset_parameters()
        elif isinstance(module, MonkeyModel):
            nn.init.zeros_(module.start)
        if isinstance(module, nn.Linear) and module is getattr(self, "lm_head", None):
            # The mask lives in the weights, so that it also holds for trainers that call `lm_head` themselves.
            module.bias[[PAD, BOS, UNK]] = NEVER


class MonkeyModel(MonkeyPreTrainedModel):
    """Characters to features: an embedding, one LSTM layer and some dense layers.

    The start token sets the LSTM's state to zero, and the learned vector `start` stands in for its output there.
    """

    def __init__(self, config: MonkeyConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size) if config.embedding_size else None
        self.lstm = nn.LSTMCell(config.embedding_size or config.vocab_size, config.hidden_size)
        self.start = nn.Parameter(torch.zeros(config.hidden_size))
        self.dense = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([config.hidden_size, *config.dense_sizes]))
        self.dropout = Dropout(config.dropout)
        self.dense_dropout = Dropout(config.dense_dropout)
        self.weight_dropout = Dropout(config.weight_dropout)
        self.post_init()

    def get_input_embeddings(self) -> Any:  # None for one-hot input
        return self.embedding

    def embed(self, tokens: Tensor) -> Tensor:
        if self.embedding is None:
            return F.one_hot(tokens, self.config.vocab_size).to(self.start.dtype)
        return self.embedding(tokens)

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """`tokens` [time, batch] to features [time, batch, width] and the state (h, c), each [batch, hidden]."""
        lstm, size = self.lstm, self.config.hidden_size
        h, c = state or (self.start.new_zeros(tokens.shape[1], size),) * 2
        inputs = self.embed(tokens)
        starts = (tokens == BOS)[..., None].to(inputs.dtype)
        if len(tokens) == 1 and len(h) < 256:  # too little work to repay the fused kernel for setting itself up
            h, c = (part * (1 - starts[0]) for part in lstm(inputs[0], (h, c)))
            outputs = h[None]
        else:
            # One more input, on at a start token, shuts the input and forget gates: the fused kernel clears the state.
            shut = F.pad(lstm.weight_ih.new_full((2 * size, 1), NEVER), (0, 0, 0, 2 * size))
            weights = [torch.cat([lstm.weight_ih, shut], 1), self.weight_dropout(lstm.weight_hh)]
            outputs, h, c = torch.lstm(
                torch.cat([inputs, starts], -1),
                (h[None], c[None]),
                [*weights, lstm.bias_ih, lstm.bias_hh],
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),  # cuDNN has no backward pass otherwise, even with dropout off
                bidirectional=False,
                batch_first=False,
            )
            h, c = h[0], c[0]
        outputs = outputs + starts.to(outputs.dtype) * self.start.to(outputs.dtype)
        features = self.dropout(outputs)
        for layer in self.dense:
            features = self.dense_dropout(layer(features).relu_())
        return features, (h, c)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, cache: MonkeyCache | None = None, **kwargs: Any
    ) -> MonkeyOutput:
        features, cache = read_padded(self.read, input_ids, attention_mask, cache)
        return MonkeyOutput(last_hidden_state=features, cache=cache)


class MonkeyForCausalLM(MonkeyPreTrainedModel, MonkeyGenerator):
    """The LSTM with a linear output over the characters and the end token."""

    config: MonkeyConfig

    def __init__(self, config: MonkeyConfig) -> None:
        super().__init__(config)
        self.model = MonkeyModel(config)
        self.lm_head = nn.Linear([config.hidden_size, *config.dense_sizes][-1], config.vocab_size)
        self.post_init()

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        features, state = self.model.read(tokens, state)
        return self.lm_head(features), state


MonkeyForCausalLM.register_for_auto_class("AutoModelForCausalLM")
