"""Files of each released format, written without the package, so that a change of the format cannot pass unseen."""

import json
import math

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support import plain_log_prob
from xxhash import xxh3_64_intdigest

from hf_monkey import Monkey, TooFewSamples
from hf_monkey.hub.files import load_model


def waves(shapes):
    return {name: torch.arange(1.0, np.prod(shape) + 1).sin().view(shape) for name, shape in shapes.items()}


def write(folder, tensors, **config):
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"format_version": 1, "vocab_size": 6, **config}))
    vocab = {token: number for number, token in enumerate(["<pad>", "<s>", "</s>", "<unk>", "a", "b"])}
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocab}}))


def test_an_lstm_of_format_1(tmp_path):
    shapes = {
        "model.start": [3],
        "model.embedding.weight": [6, 2],
        "model.lstm.weight_ih": [12, 2],
        "model.lstm.weight_hh": [12, 3],
        "model.lstm.bias_ih": [12],
        "model.lstm.bias_hh": [12],
        "model.dense.0.weight": [4, 3],
        "model.dense.0.bias": [4],
        "lm_head.weight": [6, 4],
    }
    tensors = waves(shapes) | {"lm_head.bias": torch.tensor([-1e4, -1e4, 0, -1e4, 0, 0])}
    write(tmp_path, tensors, model_type="monkey", longest_text=2, embedding_size=2, hidden_size=3, dense_sizes=[4])
    np.save(tmp_path / "fingerprints.npy", np.array([xxh3_64_intdigest(b"ab")], np.uint64))

    monkey = Monkey.from_pretrained(tmp_path)
    assert monkey.score("abba")[0].nats == pytest.approx(7.52334, abs=1e-4) == -plain_log_prob(monkey, "abba").item()
    with pytest.raises(TooFewSamples) as caught:
        monkey.sample(2, pattern="a[ab]")
    assert caught.value.texts == ["aa"]


def test_a_markov_model_of_format_1(tmp_path):
    """Its one context is "a", after which "b" has half of the weight and the unigrams have the rest."""
    tensors = {
        "keys": torch.tensor([-1, 4]),
        "offsets": torch.tensor([0, 0, 1]),
        "tokens": torch.tensor([5], dtype=torch.int32),
        "weights": torch.tensor([0.5]),
        "backoffs": torch.tensor([1.0, 0.5]),
        "unigrams": torch.tensor([0, 0, 0.2, 0, 0.5, 0.3]),
    }
    write(tmp_path, tensors, model_type="monkey_markov", order=2, num_contexts=2, num_ngrams=1)
    assert Monkey.from_pretrained(tmp_path).score("ab")[0].nats == pytest.approx(-math.log(0.5 * 0.65 * 0.2))


def test_a_discriminator_of_format_1(tmp_path):
    shapes = {
        "pooled.embedding.weight": [6, 2],
        "pooled.filters.0.weight": [3, 2, 2],
        "pooled.filters.0.bias": [3],
        "pooled.highway.weight": [6, 3],
        "pooled.highway.bias": [6],
        "pooled.output.weight": [1, 3],
        "pooled.output.bias": [1],
        "positions.tables": [2, 64 + 6],
        "verdict.weight": [1, 2],
        "verdict.bias": [1],
    }
    tensors = waves(shapes) | {"positions.letters": torch.tensor([0, 0, 0, 0, 4, 5])}
    shape = {"embedding_size": 2, "filter_widths": [2], "filter_counts": [3], "highway": True, "window_widths": [3]}
    write(tmp_path, tensors, model_type="monkey_discriminator", table_size=64, **shape)
    logits = load_model(tmp_path)[0](torch.tensor([[1, 4, 5, 5, 4]])).logits
    assert logits[0].tolist() == pytest.approx([0, 1.38407], abs=1e-4)
