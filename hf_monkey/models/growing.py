"""Grow a trained LSTM into the start of another: more characters, and other labels."""

import torch

from hf_monkey.models.configuration_monkey import MonkeyConfig
from hf_monkey.models.modeling_monkey import MonkeyForCausalLM
from hf_monkey.models.specs import BOS, FIRST_CHAR


@torch.no_grad()
def grow(parent: MonkeyForCausalLM, config: MonkeyConfig) -> MonkeyForCausalLM:
    """An LSTM of `config` that writes what `parent` does. The config has the parent's widths, and its ids come first.

    New characters start out unlikely. A label that the parent has keeps its vector, and a new one starts as the plain
    one. If `config` has no labels, the model writes what the parent does without one.
    """
    config.label_size, config.cased = parent.config.label_size, parent.config.cased
    model = MonkeyForCausalLM(config)
    model.lm_head.weight[:] = parent.lm_head.weight[FIRST_CHAR:].mean(0)
    model.lm_head.bias[:] = parent.new_character_bias()
    inherited = dict(parent.named_parameters())
    for name, new in model.named_parameters():
        if name in inherited and name != "model.labels.vectors.weight":
            new[tuple(map(slice, inherited[name].shape))] = inherited[name]
    known = list(parent.config.labels)
    rows = [0, *(known.index(label) + 1 if label in known else 0 for label in config.labels)]
    _inherit_labels(model, parent, rows)
    if model.casing and parent.casing:
        # A label's start token follows the vocabulary, and row 0 stands for the plain one.
        sources = [*range(config.vocab_size), *(config.vocab_size + row - 1 if row else BOS for row in rows[1:])]
        model.casing = casing = parent.casing.resized(config.vocab_size)
        casing.swaps, casing.log_odds = casing.swaps[sources], casing.log_odds[sources]
    return model.eval()


def _inherit_labels(model: MonkeyForCausalLM, parent: MonkeyForCausalLM, rows: list[int]) -> None:
    body = model.model
    if parent.model.labels is None:
        return
    if body.labels:
        body.labels.vectors.weight[:] = parent.model.labels.vectors.weight[rows]
        return
    # What a vector that never changes adds is a bias.
    tables = parent.lstm_tables()
    body.lstm.bias_ih += tables.label_gates[0]
    after_lstm = body.dense[0] if body.dense else model.lm_head
    after_lstm.get_parameter("bias").add_(after_lstm.get_parameter("weight") @ tables.label_features[0])
