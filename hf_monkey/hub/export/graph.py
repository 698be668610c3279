"""One step of the LSTM as an ONNX graph, made of operators that every runtime has."""

import onnx
import onnx.parser
import torch
from torch import Tensor

from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.specs import BOS

_GATES = """
from_token = Gather(token_gates, token)
from_h = MatMul(h, recurrent)
{gates} = Add(from_token, from_h)
"""
_LABEL_GATES = """
from_label = Gather(label_gates, label)
gates = Add(unlabelled_gates, from_label)
"""
_CELL = """
i, f, g, o = Split<axis = 1>(gates)
input_gate = Sigmoid(i)
forget_gate = Sigmoid(f)
candidate = Tanh(g)
output_gate = Sigmoid(o)
kept = Mul(forget_gate, c)
added = Mul(input_gate, candidate)
cell = Add(kept, added)
going = Gather(is_not_start, token)
next_c = Mul(cell, going)
squashed = Tanh(next_c)
next_h = Mul(output_gate, squashed)
opening = Gather(is_start, token)
from_start = Mul(opening, start)
{features} = Add(next_h, from_start)
"""
_LABEL_FEATURES = """
of_label = Gather(label_features, label)
x0 = Add(unlabelled_features, of_label)
"""
_LAYER = """
product{n} = MatMul(x{n}, weight{n})
{output} = Add(product{n}, bias{n})
"""
_LABEL_ROW = """
starts = Gather(start_flags, token)
label_offset = Gather(label_offsets, label)
offset = Mul(starts, label_offset)
row = Add(token, offset)
"""
_CASING = """
odds = Gather(log_odds, {row})
shift = Mul(odds, capitals)
shifted = Add(uncased, shift)
twinned = Gather<axis = 1>(shifted, twins)
swapping = Gather(swaps, {row})
staying = Gather(stays, {row})
swapped = Mul(twinned, swapping)
stayed = Mul(shifted, staying)
logits = Add(swapped, stayed)
"""


def step_graph(model: MonkeyForCausalLM) -> bytes:
    config, tables, casing = model.config, model.lstm_tables(), model.casing
    labelled, is_start = bool(config.labels), torch.arange(config.vocab_size) == BOS
    constants: dict[str, Tensor] = {
        "token_gates": tables.token_gates,
        "recurrent": tables.recurrent.T,
        "start": tables.start,
        "is_start": is_start.float()[:, None],
        "is_not_start": (~is_start).float()[:, None],
    }
    if labelled:  # the row for any label goes last, so that a label's number is its place in the list
        constants |= {
            "label_gates": tables.label_gates.roll(-1, 0),
            "label_features": tables.label_features.roll(-1, 0),
        }
        body = _GATES.format(gates="unlabelled_gates") + _LABEL_GATES
        body += _CELL.format(features="unlabelled_features") + _LABEL_FEATURES
    else:
        body = _GATES.format(gates="gates") + _CELL.format(features="x0")

    for n, (weight, bias) in enumerate(tables.layers):
        constants |= {f"weight{n}": weight.T, f"bias{n}": bias}
        if n + 1 < len(tables.layers):
            body += _LAYER.format(n=n, output=f"sum{n}") + f"x{n + 1} = Relu(sum{n})"
        else:
            body += _LAYER.format(n=n, output="uncased" if casing else "logits")

    if casing:
        constants |= {"log_odds": casing.log_odds[:, None], "capitals": casing.capitals.float(), "twins": casing.twins}
        constants |= {"swaps": casing.swaps.float()[:, None], "stays": (~casing.swaps).float()[:, None]}
        if labelled:
            offsets = [config.start_token(label) - BOS for label in (*config.labels, None)]
            constants |= {"start_flags": is_start.long(), "label_offsets": torch.tensor(offsets)}
        body += _LABEL_ROW + _CASING.format(row="row") if labelled else _CASING.format(row="token")

    state = f"float[batch, {config.hidden_size}]"
    inputs = f"int64[batch] token, {state} h, {state} c" + ", int64[batch] label" * labelled
    outputs = f"float[batch, {config.vocab_size}] logits, {state} next_h, {state} next_c"
    header = '<ir_version: 7, opset_import: ["" : 13], producer_name: "hf-monkey">'
    step = onnx.parser.parse_model(f"{header} step ({inputs}) => ({outputs}) {{ {body} }}")
    for name, tensor in constants.items():
        values = tensor.float() if tensor.is_floating_point() else tensor
        step.graph.initializer.append(onnx.numpy_helper.from_array(values.numpy(force=True), name))
    return step.SerializeToString()
