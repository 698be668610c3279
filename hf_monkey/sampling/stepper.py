"""One step of a generator for many rows, without gradients: the inner loop of the sampling engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import functional as F
from xxhash import xxh3_128

from hf_monkey.models.network import Casing, GeneratorNetwork, State, keeps_shapes
from hf_monkey.models.network_lstm import LstmNetwork, has_bfloat16_kernels
from hf_monkey.models.specs import BOS

BLOCK = 2**18  # gate values worked on at once, so that they stay in a core's cache
ROW_GROUP = 16  # oneDNN compiles and keeps a kernel for each number of rows, so those come in groups
FEW_ROWS = 32  # but not so few, for which filling a group costs as much as the step

Onward = Callable[[State, Tensor], tuple[Tensor, State]]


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
        tokens = (torch.tensor([BOS]) if openers is None else openers).to(self.device, non_blocking=True)[None]
        if prefix is not None:
            tokens = torch.cat([tokens, prefix.to(self.device)[:, None].expand(-1, tokens.shape[1])])
        logits, state = self.model.read(tokens)
        return logits[-1].float(), state

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        """Let row `parents[i]` of `state` read `tokens[i]`; give the new rows' logits and state."""
        logits, state = self.model.read(tokens[None], tuple(part[parents] for part in state))
        return logits[0], state

    @property
    def onward(self) -> Onward:
        """`step` where every row is its own parent. The state that it is given may be overwritten."""
        return lambda state, tokens: self.step(state, torch.arange(len(tokens), device=self.device), tokens)


@dataclass(frozen=True)
class FrozenLinear:
    """A linear layer with fixed weights. On a CPU they are packed once for oneDNN, as `torch.compile` would."""

    weight: Tensor
    bias: Tensor | None
    relu: bool

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, relu: bool = False) -> Self:
        weight, bias = weight.to(dtype, copy=True), None if bias is None else bias.to(dtype, copy=True)
        onednn = weight.is_cpu and torch.backends.mkldnn.is_available()
        if onednn and (dtype != torch.bfloat16 or has_bfloat16_kernels()):
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        return cls(weight, bias, relu)

    def __call__(self, inputs: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            activation = "relu" if self.relu else "none"
            return torch.ops.mkldnn._linear_pointwise.default(inputs, self.weight, self.bias, activation, [], "")
        outputs = F.linear(inputs, self.weight, self.bias)
        return outputs.relu_() if self.relu else outputs


@dataclass(frozen=True)
class PackedLstm:
    """A snapshot of the LSTM's weights, rearranged so that a step is one product and a few passes."""

    token_gates: Tensor
    label_gates: Tensor
    label_features: Tensor
    recurrent: FrozenLinear
    layers: tuple[FrozenLinear, ...]
    casing: Casing | None

    @classmethod
    def of(cls, model: LstmNetwork, dtype: torch.dtype) -> Self:
        tables = model.lstm_tables()
        # tanh(x) = 2 sigmoid(2x) - 1, so with the cell's rows doubled, one sigmoid serves all four gates.
        size = len(tables.start)
        double = tables.start.new_ones(4 * size, dtype=torch.float32)
        double[2 * size : 3 * size] = 2
        *dense, output = tables.layers
        return cls(
            (tables.token_gates * double).to(dtype),
            (tables.label_gates * double).to(dtype),
            tables.label_features.to(dtype),
            FrozenLinear.of(tables.recurrent * double[:, None], None, dtype),
            (*(FrozenLinear.of(*layer, dtype, relu=True) for layer in dense), FrozenLinear.of(*output, dtype)),
            model.casing,
        )

    def __call__(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        """`Stepper.onward`."""
        h, c, *label = state
        if h.dtype != (dtype := self.token_gates.dtype):
            h, c = h.to(dtype), c.to(dtype)
        gates = self.recurrent(h).add_(self.token_gates.index_select(0, tokens))
        if label:
            gates += self.label_gates.index_select(0, label[0])
        admit, forget, cell, show = gates.sigmoid_().chunk(4, dim=1)
        c.mul_(forget).sub_(admit).addcmul_(admit, cell, value=2)
        h = show.neg().addcmul_(show, (c + c).sigmoid_(), value=2)
        features = h + self.label_features.index_select(0, label[0]) if label else h
        for layer in self.layers:
            features = layer(features)
        return self.casing(features.float(), tokens) if self.casing else features.float(), (h, c, *label)


class LstmStepper(Stepper):
    """Steps a `PackedLstm`, on a CPU in blocks of the sizes that suit it."""

    def __init__(self, model: GeneratorNetwork, packed: PackedLstm) -> None:
        super().__init__(model)
        self.packed = packed
        self.block = max(BLOCK // (packed.token_gates.shape[1] * ROW_GROUP), 1) * ROW_GROUP

    @property
    def onward(self) -> Onward:
        return self.packed

    def step(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, State]:
        whole = tokens.numel() <= FEW_ROWS or keeps_shapes(self.device)
        outputs = (self._at_once if whole else self._in_blocks)(state, parents, tokens)
        return outputs[0], outputs[1:]

    def _at_once(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
        """The logits, and then the parts of the new state."""
        logits, state = self.packed(tuple(part.index_select(0, parents) for part in state), tokens)
        return logits, *state

    def _in_blocks(self, state: State, parents: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
        rows = len(tokens)
        parents, tokens = (F.pad(part, (0, -rows % ROW_GROUP)) for part in (parents, tokens))
        if rows <= self.block:
            return tuple(part[:rows] for part in self._at_once(state, parents, tokens))
        blocks = map(partial(self._at_once, state), parents.split(self.block), tokens.split(self.block))
        return tuple(torch.cat(parts)[:rows] for parts in zip(*blocks, strict=True))


_latest: WeakKeyDictionary[GeneratorNetwork, tuple[object, PackedLstm]] = WeakKeyDictionary()


def stepper_for(model: GeneratorNetwork, dtype: torch.dtype = torch.float32) -> Stepper:
    """Packing costs as much as drawing a few texts, so on a CPU it is kept for as long as the weights are the same."""
    if not isinstance(model, LstmNetwork):
        return Stepper(model)
    key = object() if keeps_shapes(model.device) else (dtype, _digest(model), model.casing)
    packed_for, packed = _latest.get(model, (None, None))
    if packed is None or packed_for != key:
        _latest[model] = key, (packed := PackedLstm.of(model, dtype))
    return LstmStepper(model, packed)


def _digest(model: GeneratorNetwork) -> bytes:
    """Of the weights' own bytes, since a tensor's version misses what is written through `.data`."""
    digest = xxh3_128()
    for weights in model.parameters():
        digest.update(weights.detach().contiguous().view(torch.uint8).numpy().data)
    return digest.digest()
