"""The character LSTM."""

import warnings
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .network import GeneratorNetwork, LstmTables, Network, State, labels_in_force
from .specs import BOS, NEVER, LstmSpec

# cuDNN copies weights that are not in one block. They are rebuilt for each call, so that copy is intended.
warnings.filterwarnings("ignore", message="RNN module weights are not part of single contiguous", module=__name__)


def has_bfloat16_kernels() -> bool:
    """Whether oneDNN can compute in bfloat16 on this CPU. With AVX2 alone it cannot."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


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


class Embedding(nn.Embedding):
    def reset_parameters(self) -> None:
        if not self.weight.is_meta:  # there `normal_` imports torch's compiler, which takes a second
            super().reset_parameters()


class LabelVectors(nn.Module):
    """A vector for each label, and row 0 for none. It joins the LSTM's input at every step, and its output."""

    def __init__(self, config: LstmSpec) -> None:
        super().__init__()
        self.vectors = Embedding(len(config.labels) + 1, config.label_size)
        self.to_gates = nn.Linear(config.label_size, 4 * config.hidden_size, bias=False)
        self.to_features = nn.Linear(config.label_size, config.hidden_size, bias=False)


class LstmBody(Network):
    """Characters to features: an embedding, one LSTM layer and some dense layers.

    The start token sets the LSTM's state to zero, and the learned vector `start` stands in for its output there.
    """

    config: LstmSpec

    def build(self) -> None:
        config = self.config
        self.embedding = Embedding(config.vocab_size, config.embedding_size) if config.embedding_size else None
        self.lstm = nn.LSTMCell(config.embedding_size or config.vocab_size, config.hidden_size)
        self.start = nn.Parameter(torch.zeros(config.hidden_size))
        self.dense = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([config.hidden_size, *config.dense_sizes]))
        self.labels = LabelVectors(config) if config.labels else None
        self.dropout = Dropout(config.dropout)
        self.dense_dropout = Dropout(config.dense_dropout)
        self.weight_dropout = Dropout(config.weight_dropout)

    def embed(self, tokens: Tensor) -> Tensor:
        if self.embedding is None:
            return F.one_hot(tokens, self.config.vocab_size).to(self.start.dtype)
        return self.embedding(tokens)

    def read_layers(self, tokens: Tensor, state: State | None = None) -> tuple[list[Tensor], State]:
        """`tokens` [time, batch] to the outputs [time, batch, width] of the embedding, the LSTM and each dense layer.

        The state is h and c, each [batch, hidden], and then, if the model has labels, the label in force [batch].
        """
        h, c, *label = state or (self.start.new_zeros(tokens.shape[1], self.config.hidden_size),) * 2
        if self.labels:
            tokens, in_force = labels_in_force(tokens, label[0] if label else None, self.config.vocab_size)
            label, vectors = [in_force[-1]], self.labels.vectors(in_force)
        inputs = embedded = self.embed(tokens)
        input_weights = self.lstm.weight_ih
        if self.labels:
            inputs = torch.cat([inputs, vectors], -1)
            input_weights = torch.cat([input_weights, self.labels.to_gates.weight], 1)

        starts = (tokens == BOS)[..., None].to(inputs.dtype)
        outputs, h, c = self._recur(inputs, input_weights, starts, h, c)
        outputs = outputs + starts.to(outputs.dtype) * self.start.to(outputs.dtype)
        features = self.dropout(outputs)
        if self.labels:
            features = features + self.labels.to_features(vectors)
        layers = [embedded, features]
        for layer in self.dense:
            layers.append(self.dense_dropout(layer(layers[-1]).relu_()))
        return layers, (h, c, *label)

    def _recur(
        self, inputs: Tensor, input_weights: Tensor, starts: Tensor, h: Tensor, c: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The LSTM's outputs and its last h and c. Its state becomes zero where `starts` is one."""
        lstm, size = self.lstm, self.config.hidden_size
        if len(inputs) == 1 and len(h) < 256:  # too little work to repay the fused kernel for setting itself up
            moved = torch.lstm_cell(inputs[0], (h, c), input_weights, lstm.weight_hh, lstm.bias_ih, lstm.bias_hh)
            h, c = (part * (1 - starts[0]) for part in moved)
            return h[None], h, c
        # Autocast would ask oneDNN for a kernel that it lacks, and would run cuDNN's in float16, which underflows.
        if torch.is_autocast_enabled(device := inputs.device.type) and not (inputs.is_cpu and has_bfloat16_kernels()):
            with torch.autocast(device, enabled=False):
                return self._recur(inputs, input_weights, starts, h.to(inputs.dtype), c.to(inputs.dtype))
        # One more input, on at a start token, shuts the input and forget gates: the fused kernel clears the state.
        shut = F.pad(input_weights.new_full((2 * size, 1), NEVER), (0, 0, 0, 2 * size))
        outputs, h, c = torch.lstm(
            torch.cat([inputs, starts], -1),
            (h[None], c[None]),
            [torch.cat([input_weights, shut], 1), self.weight_dropout(lstm.weight_hh), lstm.bias_ih, lstm.bias_hh],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),  # cuDNN has no backward pass otherwise, even with dropout off
            bidirectional=False,
            batch_first=False,
        )
        return outputs, h[0], c[0]


class LstmNetwork(GeneratorNetwork):
    """The body with a linear output over the characters and the end token."""

    config: LstmSpec

    def build(self) -> None:
        super().build()
        config = self.config
        self.model = self.new_body()
        self.lm_head = nn.Linear([config.hidden_size, *config.dense_sizes][-1], config.vocab_size)

    def new_body(self) -> LstmBody:
        return LstmBody.of(self.config)

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        layers, state = self.read_layers(tokens, state)
        return layers[-1], state

    def read_layers(self, tokens: Tensor, state: State | None = None) -> tuple[list[Tensor], State]:
        layers, state = self.model.read_layers(tokens, state)
        logits = self.lm_head(layers[-1])
        return [*layers, self.casing(logits, tokens) if self.casing else logits], state

    @torch.no_grad()
    def lstm_tables(self) -> LstmTables:
        body, lstm, labels = self.model, self.model.lstm, self.model.labels
        inputs = lstm.weight_ih.T if body.embedding is None else body.embedding.weight @ lstm.weight_ih.T
        nothing = body.start.new_zeros(1, lstm.hidden_size)
        linear = [layer for layer in (*body.dense, self.lm_head) if isinstance(layer, nn.Linear)]
        return LstmTables(
            token_gates=inputs + lstm.bias_ih + lstm.bias_hh,
            label_gates=labels.to_gates(labels.vectors.weight) if labels else nothing.repeat(1, 4),
            recurrent=lstm.weight_hh.detach(),
            start=body.start.detach(),
            label_features=labels.to_features(labels.vectors.weight) if labels else nothing,
            layers=[(layer.weight.detach(), layer.bias.detach()) for layer in linear],
        )
