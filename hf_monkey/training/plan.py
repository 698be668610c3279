"""The settings that were left open, as one rule of the corpus's size and shape, and the model that they describe."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from hf_monkey.errors import MonkeyError
from hf_monkey.models import MonkeyConfig, MonkeyForCausalLM
from hf_monkey.models.configuration_monkey import FIRST_CHAR
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.text.examples import MAX_LENGTH, are_words, thinned
from hf_monkey.training.data import Data
from hf_monkey.training.settings import Settings

SHAPE = ("embedding_size", "hidden_size", "dense_sizes")
FEWEST_FOR_SEQGAN = 100
LARGE_ALPHABET = 500
FLOPS = 3e11  # what two cores are taken to do in a second, to size a model for a time limit


def plan(given: Settings, data: Data, parent: MonkeyGenerator | None) -> Settings:
    if given.architecture == "markov":
        return given
    if given.method == "seqgan" and (size := len(data.texts) + len(data.held_out)) < FEWEST_FOR_SEQGAN:
        raise MonkeyError(
            f"A discriminator needs at least {FEWEST_FOR_SEQGAN} examples, and the corpus has {size}. "
            "Add examples, or leave out --method seqgan."
        )
    tokens, vocab = len(data.train.ids), data.alphabet.vocab_size
    s = _filled(given, _shape_of(parent, given) if parent else _shape(given, tokens, vocab))
    s = _filled(s, _schedule(s, tokens, vocab, fine_tunes=parent is not None))
    s = _filled(s, _second_stage(s, data))
    # A model that starts from nothing has no pretrained one to stay near.
    return s if s.epochs or parent else replace(s, kl_weight=0.0, anchor_weight=0.0, keep_better=False)


def build_model(settings: Settings, data: Data, parent: MonkeyGenerator | None) -> MonkeyForCausalLM:
    """A new LSTM, with the `parent`'s weights if there is one. Characters that the parent lacks start out unlikely."""
    learns_ends = bool(settings.epochs or (parent and not parent.config.ends_at_longest))
    longest = max(
        int(data.train.sizes.max()) - 1, *map(len, data.held_out), parent.config.longest_text if parent else 0
    )
    config = MonkeyConfig(
        vocab_size=data.alphabet.vocab_size,
        longest_text=max(longest, settings.max_length * 2 // 3) if learns_ends else settings.max_length,
        ends_at_longest=not learns_ends,
        token_counts=data.token_counts(parent.config.token_counts if parent else None),
        **{key: getattr(settings, key) for key in (*SHAPE, "dropout", "dense_dropout", "weight_dropout")},
    )
    model = MonkeyForCausalLM(config)
    if isinstance(parent, MonkeyForCausalLM):
        with torch.no_grad():
            model.lm_head.weight[:] = parent.lm_head.weight[FIRST_CHAR:].mean(0)
            model.lm_head.bias[:] = parent.lm_head.bias[FIRST_CHAR:].mean() - 3
            for new, old in zip(model.parameters(), parent.parameters(), strict=True):
                new[tuple(map(slice, old.shape))] = old
    return model.eval()


def _schedule(s: Settings, tokens: int, vocab: int, fine_tunes: bool) -> dict[str, Any]:
    # Small corpora get 30 epochs; beyond that, the tokens seen grow with the cube root of the size.
    epochs = min(8 if vocab > LARGE_ALPHABET else 30, 3.6e6 * (tokens / 1.5e5) ** (1 / 3) / tokens)
    affordable = (s.max_seconds or math.inf) * FLOPS / (_flops(s.hidden_size, vocab) * tokens)
    epochs = float(f"{affordable if s.use_all_time else epochs:.2g}")

    # The more often a text is seen, the more must be done against learning it by heart. A large corpus does not fit
    # into the weights however often it is seen, and there much dropout only slows the learning.
    passes = min(epochs if s.epochs is None else s.epochs, affordable)
    dropout = round(min(float(np.interp(passes, [3, 10, 25, 100], [0, 0.1, 0.3, 0.5])), 85_000 / tokens), 2)
    # Past 32 MB, the allocator would map a batch's logits afresh at every step.
    rows = min(8 if tokens < 1e4 else 16 if tokens < 4e4 else 32 if tokens * passes < 4e6 else 64, 2**18 // vocab)
    return {
        "epochs": epochs,
        "learning_rate": 0.005 if fine_tunes else 0.01 if vocab > LARGE_ALPHABET or s.hidden_size > 256 else 0.02,
        "weight_decay": 0.2 if tokens < 1e5 else 0.1,
        "dropout": 0.5 if vocab > LARGE_ALPHABET else dropout,
        "dense_dropout": dropout if tokens < 1e5 else 0.0,
        "weight_dropout": dropout,
        "batch_size": 2 ** max(int(math.log2(rows or 1)), 3),
        "window": 32,
    }


def _second_stage(s: Settings, data: Data) -> dict[str, Any]:
    sizes, by_character = data.train.sizes, s.method == "seqgan" and s.feedback == "characters"
    limit = min(int(sizes.max()) * 3 // 2, 2 * int(np.quantile(sizes, 0.99)), MAX_LENGTH)
    # In lines, a word that the corpus lacks is a mistake. Among names it is the point, so the touch is lighter.
    lines = not are_words(thinned(data.texts, 100_000))
    updates = min(800 if lines else 300, max(4e6 / (s.policy_batch_size * sizes.mean()), 100))
    return {
        "steps": {"mle": 0, "reinforce": 300, "seqgan": int(updates)}[s.method],
        "max_length": limit,
        "keep_better": by_character and s.steps is None,
        "anchor_weight": (0.6 if lines else 2.0) if by_character else 0.0,
        "anchor_temperature": (0.65 if lines else 0.9) if by_character else 1.0,
        "window_widths": (2,) if lines else (2, 3, 4),
        "word_window": lines,
    }


def _shape(s: Settings, tokens: int, vocab: int) -> dict[str, Any]:
    if vocab > LARGE_ALPHABET:  # the output layer is most of the model, and a dense layer before it does harm
        return {"embedding_size": 127, "hidden_size": 128 if tokens < 2e4 else 256, "dense_sizes": ()}
    hidden = 128 if tokens < 1e4 else 256 if tokens < 2.2e5 else 384
    if s.use_all_time and s.max_seconds:  # the widest that still sees the corpus 30 times
        fits = [size for size in (384, 512, 640) if 30 * tokens * _flops(size, vocab) <= s.max_seconds * FLOPS]
        hidden = max([hidden, *fits])
    # The LSTM has one more input than the embedding, which makes a power of two.
    return {"embedding_size": 31, "hidden_size": hidden, "dense_sizes": (512 if hidden > 256 else 256,)}


def _shape_of(parent: MonkeyGenerator, given: Settings) -> dict[str, Any]:
    if not isinstance(parent, MonkeyForCausalLM):
        raise MonkeyError("--from names a Markov model, which cannot be trained further. Start from an LSTM.")
    shape = {key: getattr(parent.config, key) for key in SHAPE} | {"dense_sizes": tuple(parent.config.dense_sizes)}
    for key, value in shape.items():
        if getattr(given, key) not in (None, value):
            raise MonkeyError(
                f"The model of --from has {key} {value}, but the flags or the recipe ask for {getattr(given, key)}. "
                "Give the model's value, or leave out --from."
            )
    return shape


def _flops(hidden: int, vocab: int) -> float:
    """Of training on one token, roughly."""
    return 6 * (4 * hidden * (hidden + 32) + 512 * hidden + 256 * vocab)


def _filled(settings: Settings, chosen: dict[str, Any]) -> Settings:
    return replace(settings, **{key: value for key, value in chosen.items() if getattr(settings, key) is None})
