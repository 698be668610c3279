"""One step of a generator for many rows, without gradients: the inner loop of the sampling engine."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.network import GeneratorNetwork, LstmTables, State
from hf_monkey.models.network_lstm import has_bfloat16_kernels
from hf_monkey.models.specs import BOS

BLOCK = 2**18  # gate values worked on at once, so that they stay in a core's cache
ROW_GROUP = 16  # oneDNN compiles and keeps a kernel for each number of rows, so those come in groups


class Stepper:
    """Steps any generator through its own `read`."""

    def __init__(self, model: GeneratorNetwork) -> None:
        self.model = model
        self.config = model.config
        self.device = model.device

    @torch.no_grad()
    def start(self, prefix: Tensor | None = None, openers: Tensor | None = None) -> tuple[Tensor, State]:
        """The logits [rows, vocab] and the state after a start token and the tokens `prefix`.

        There is a row for each start token of `openers`, or else one for the plain start token.
        """
        tokens = (torch.tensor([BOS]) if openers is None else openers).to(self.device)[None]
        if prefix is not None:
            tokens = torch.cat([tokens, prefix.to(self.device)[:, None].expand(-1, tokens.shape[1])])
        logits, state = self.model.read(tokens)
        return logits[-1].float(), state

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        """Let row `parents[i]` of `state` read `tokens[i]`; give the new rows' logits and state."""
        logits, state = self.model.read(tokens[None], tuple(part[parents] for part in state))
        return logits[0], state


class LstmStepper(Stepper):
    """Steps a snapshot of the LSTM's weights, rearranged so that a step is one product and a few passes."""

    def __init__(self, model: GeneratorNetwork, tables: LstmTables, dtype: torch.dtype) -> None:
        super().__init__(model)
        self.dtype, self.size = dtype, len(tables.start)
        # tanh(x) = 2 sigmoid(2x) - 1, so with the cell's rows doubled, one sigmoid serves all four gates.
        double = torch.tensor([1.0, 1.0, 2.0, 1.0], device=self.device).repeat_interleave(self.size)
        self.token_gates = (tables.token_gates * double).to(dtype)
        self.label_gates = (tables.label_gates * double).to(dtype)
        self.label_features = tables.label_features.to(dtype)
        self.recurrent = _frozen(tables.recurrent * double[:, None], None, dtype)
        *self.dense, self.output = (_frozen(weight, bias, dtype) for weight, bias in tables.layers)

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        wanted = len(tokens)
        rows = wanted + -wanted % ROW_GROUP
        if rows > wanted:
            parents, tokens = F.pad(parents, (0, rows - wanted)), F.pad(tokens, (0, rows - wanted))
        labels = state[2].index_select(0, parents) if self.config.labels else None
        h, c = torch.empty(2, rows, self.size, dtype=self.dtype, device=self.device)
        logits = torch.empty(rows, self.config.vocab_size, device=self.device)
        block = max(BLOCK // (4 * self.size * ROW_GROUP), 1) * ROW_GROUP if self.device.type == "cpu" else rows
        for start in range(0, rows, block):
            part = slice(start, start + block)
            old_h, old_c = (old.index_select(0, parents[part]).to(self.dtype) for old in state[:2])
            gates = self.recurrent(old_h).add_(self.token_gates.index_select(0, tokens[part]))
            if labels is not None:
                gates += self.label_gates.index_select(0, labels[part])
            admit, forget, cell, show = gates.sigmoid_().chunk(4, dim=1)
            torch.addcmul(old_c.mul_(forget).sub_(admit), admit, cell, value=2, out=c[part])
            torch.addcmul(show.neg(), show, (c[part] + c[part]).sigmoid_(), value=2, out=h[part])
            features = h[part] if labels is None else h[part] + self.label_features.index_select(0, labels[part])
            for layer in self.dense:
                features = layer(features).relu_()
            logits[part] = self.output(features)
        if self.model.casing:
            logits = self.model.casing(logits, tokens)
        state = (h, c) if labels is None else (h, c, labels)
        return logits[:wanted], tuple(part[:wanted] for part in state)


def stepper_for(model: GeneratorNetwork, dtype: torch.dtype = torch.float32) -> Stepper:
    tables = model.lstm_tables()
    return LstmStepper(model, tables, dtype) if tables else Stepper(model)


def _frozen(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """A linear layer with fixed weights. On a CPU they are packed once for oneDNN, as `torch.compile` would."""
    weight, bias = weight.to(dtype), None if bias is None else bias.to(dtype)
    onednn = weight.is_cpu and torch.backends.mkldnn.is_available()
    if not onednn or (dtype == torch.bfloat16 and not has_bfloat16_kernels()):
        return lambda inputs: F.linear(inputs, weight, bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
