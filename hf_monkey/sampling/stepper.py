"""One step of a generator for many rows, without gradients: the inner loop of the sampling engine."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_monkey.models.configuration_monkey import BOS
from hf_monkey.models.modeling_monkey import MonkeyForCausalLM
from hf_monkey.models.modeling_recurrent import MonkeyGenerator, State

BLOCK = 2**18  # gate values worked on at once, so that they stay in a core's cache
ROW_GROUP = 16  # oneDNN compiles and keeps a kernel for each number of rows, so those come in groups


class Stepper:
    """Steps any generator through its own `read`."""

    def __init__(self, model: MonkeyGenerator) -> None:
        self.model = model
        self.config = model.config
        self.device = model.device

    @torch.no_grad()
    def start(self, prefix: Tensor | None = None) -> tuple[Tensor, State]:
        """The logits [1, vocab] and the state after the start token and the tokens `prefix`."""
        tokens = F.pad(torch.zeros(0, dtype=torch.int64) if prefix is None else prefix, (1, 0), value=BOS)
        logits, state = self.model.read(tokens[:, None].to(self.device))
        return logits[-1].float(), state

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        """Let row `parents[i]` of `state` read `tokens[i]`; give the new rows' logits and state."""
        logits, state = self.model.read(tokens[None], tuple(part[parents] for part in state))
        return logits[0], state


class LstmStepper(Stepper):
    """Steps a snapshot of the LSTM's weights, rearranged so that a step is one product and a few passes."""

    @torch.no_grad()
    def __init__(self, model: MonkeyForCausalLM, dtype: torch.dtype) -> None:
        super().__init__(model)
        body, lstm = model.model, model.model.lstm
        self.dtype, self.size = dtype, lstm.hidden_size
        # tanh(x) = 2 sigmoid(2x) - 1, so with the cell's rows doubled, one sigmoid serves all four gates.
        double = torch.tensor([1.0, 1.0, 2.0, 1.0], device=self.device).repeat_interleave(self.size)
        inputs = lstm.weight_ih.T if body.embedding is None else body.embedding.weight @ lstm.weight_ih.T
        self.input_gates = ((inputs + lstm.bias_ih + lstm.bias_hh) * double).to(dtype)
        self.recurrent = _frozen(lstm.weight_hh * double[:, None], None, dtype)
        self.dense = [_frozen(layer.weight, layer.bias, dtype) for layer in body.dense if isinstance(layer, nn.Linear)]
        self.output = _frozen(model.lm_head.weight, model.lm_head.bias, dtype)

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        wanted = len(tokens)
        rows = wanted + -wanted % ROW_GROUP
        if rows > wanted:
            parents, tokens = F.pad(parents, (0, rows - wanted)), F.pad(tokens, (0, rows - wanted))
        h, c = torch.empty(2, rows, self.size, dtype=self.dtype, device=self.device)
        logits = torch.empty(rows, self.config.vocab_size, device=self.device)
        block = max(BLOCK // (4 * self.size * ROW_GROUP), 1) * ROW_GROUP if self.device.type == "cpu" else rows
        for start in range(0, rows, block):
            part = slice(start, start + block)
            old_h, old_c = (old.index_select(0, parents[part]).to(self.dtype) for old in state)
            gates = self.recurrent(old_h).add_(self.input_gates.index_select(0, tokens[part])).sigmoid_()
            admit, forget, cell, show = gates.chunk(4, dim=1)
            torch.addcmul(old_c.mul_(forget).sub_(admit), admit, cell, value=2, out=c[part])
            torch.addcmul(show.neg(), show, (c[part] + c[part]).sigmoid_(), value=2, out=h[part])
            features = h[part]
            for layer in self.dense:
                features = layer(features).relu_()
            logits[part] = self.output(features)
        return logits[:wanted], (h[:wanted], c[:wanted])


def stepper_for(model: MonkeyGenerator, dtype: torch.dtype = torch.float32) -> Stepper:
    return LstmStepper(model, dtype) if isinstance(model, MonkeyForCausalLM) else Stepper(model)


def _frozen(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """A linear layer with fixed weights. On a CPU they are packed once for oneDNN, as `torch.compile` would."""
    weight, bias = weight.detach().to(dtype), None if bias is None else bias.detach().to(dtype)
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return lambda inputs: F.linear(inputs, weight, bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
