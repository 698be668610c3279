"""The settings that were left open, as one rule of the corpus's size and shape, and the model that they describe."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.models import MonkeyConfig, MonkeyForCausalLM
from hf_monkey.models.growing import grow
from hf_monkey.models.letter_case import give_casing
from hf_monkey.options import Options
from hf_monkey.runs.data import Data
from hf_monkey.runs.settings import (
    CharacterSettings,
    LstmSettings,
    MleSettings,
    PolicySettings,
    ReplaySettings,
    SeqganSettings,
    Settings,
)
from hf_monkey.runs.speed import operations
from hf_monkey.text.examples import MAX_LENGTH, are_words, thinned

SHAPE = ("embedding_size", "hidden_size", "dense_sizes")
DROPOUTS = ("dropout", "dense_dropout", "weight_dropout")
FEWEST_FOR_SEQGAN = 100
LARGE_ALPHABET, LARGE_CORPUS = 500, 220_000  # distinct characters, and all of them
LONGEST_LIST = 1_000_000  # characters; a longer list is seen so few times that every epoch still helps
DENSE_SIZES = {128: 256, 192: 384, 256: 256, 384: 512, 512: 512}  # by the width of the LSTM
TOKENS_A_WEIGHT = 3  # a model that cannot see so many in its time loses to a smaller one
Part = TypeVar("Part", bound=Options)


def plan(
    given: Settings, data: Data, parent: MonkeyForCausalLM | None, speed: float = math.inf, on_gpu: bool = False
) -> Settings:
    """`speed` is in operations a second, and matters only under a time limit."""
    given = replace(given, common=replace(given.common, casing=data.cased))
    lstm, mle, second = given.lstm, given.mle, given.second
    if lstm is None:
        return given
    tokens, vocab = len(data.train.ids), data.alphabet.vocab_size
    budget = speed * (lstm.max_seconds or math.inf) / (2 if second else 1)  # operations for MLE
    # A list of names or words has less to learn than lines of the same size, and less arithmetic does for it.
    light = tokens < LONGEST_LIST and are_words(data.examples.texts)
    all_time = bool(mle and mle.use_all_time)
    # Only a long corpus has more to teach than a CPU has the time to learn.
    ample = on_gpu and tokens >= LONGEST_LIST
    shape = _shape_of(parent.config, lstm) if parent else _shape(tokens, vocab, budget, light, ample, all_time)
    lstm = _filled(lstm, shape)
    if mle:
        effort = 0.75 if light else 2.0 if ample else 1.0
        chosen = _schedule(lstm, mle, tokens, vocab, budget, effort, fine_tunes=parent is not None)
        lstm, mle = _filled(lstm, chosen), _filled(mle, chosen)
    if second:
        second = _filled(second, _second_stage(second, data, parent))
    if second and not (mle or parent):  # a model that starts from nothing has no pretrained one to stay near
        second = replace(second, kl_weight=0.0, anchor_weight=0.0)
    return replace(given, lstm=lstm, mle=mle, second=second)


def build_model(settings: Settings, data: Data, parent: MonkeyForCausalLM | None) -> MonkeyForCausalLM:
    """A new LSTM, with the `parent`'s weights if there is one."""
    max_length = settings.second.max_length if settings.second else _max_length(data, parent)
    learns_ends = bool(settings.mle or (parent and not parent.config.ends_at_longest))
    longest = max(
        int(data.train.sizes.max(initial=1)) - 1,
        int(data.validation.sizes.max(initial=1)) - 1,
        parent.config.longest_text if parent else 0,
        max_length * 2 // 3,
    )
    config = MonkeyConfig(
        vocab_size=data.alphabet.vocab_size,
        longest_text=longest if learns_ends else max_length,
        ends_at_longest=not learns_ends,
        token_counts=data.token_counts(parent.config.token_counts if parent else None),
        default_temperature=_temperature(settings, data, parent),
        labels=list(data.label_counts),
        label_counts=list(data.label_counts.values()),
        **{key: getattr(settings.lstm, key) for key in SHAPE},
        **{key: getattr(settings.mle, key) for key in DROPOUTS if settings.mle},
    )
    model = grow(parent, config) if parent else MonkeyForCausalLM(config).eval()
    if (settings.mle or not model.casing) and (casing := data.casing()):
        give_casing(model, casing, parent.config.vocab_size if parent else 0)
    return model


def _temperature(settings: Settings, data: Data, parent: MonkeyForCausalLM | None) -> float:
    """The base model's heirs draw cooler the fewer their examples, since more of their spread is then mere doubt.

    A second stage trains the distribution as it is, so that is the one to draw from.
    """
    if settings.second or not parent or parent.config.default_temperature == 1:
        return 1.0
    return round(float(np.interp(len(data.examples), [60, 300, 5000], [0.6, 0.7, 1.0])), 1)


def _schedule(
    s: LstmSettings, mle: MleSettings, tokens: int, vocab: int, budget: float, effort: float, fine_tunes: bool
) -> dict[str, Any]:
    # Small corpora get 30 epochs; beyond that, the tokens seen grow with the cube root of the size.
    seen = 3.6e6 * effort * (tokens / 1.5e5) ** (1 / 3)
    epochs = min(8 if vocab > LARGE_ALPHABET else 30, seen / tokens)
    affordable = budget / (operations(s.hidden_size, vocab) * tokens)
    epochs = float(f"{affordable if mle.use_all_time else epochs:.2g}")

    # The more often a text is seen, the more must be done against learning it by heart. A large corpus does not fit
    # into the weights however often it is seen, and there much dropout only slows the learning.
    passes = min(epochs if s.epochs is None else s.epochs, affordable)
    dropout = float(np.interp(passes, [3, 8, 10, 25, 100], [0, 0.05, 0.1, 0.3, 0.5]))
    dropout = round(min(dropout, 85_000 / tokens), 2)
    # The logits of a batch stay within 32 MB.
    rows = min(8 if tokens < 1e4 else 16 if tokens < 4e4 else 32 if tokens * passes < 4e6 else 64, 2**18 // vocab)
    return {
        "epochs": epochs,
        "learning_rate": 0.005 if fine_tunes else 0.01 if vocab > LARGE_ALPHABET or s.hidden_size > 256 else 0.02,
        "weight_decay": 0.2 if tokens < 1e5 else 0.1,
        "dropout": 0.5 if vocab > LARGE_ALPHABET else dropout,
        "dense_dropout": dropout if tokens < 1e5 else 0.0,
        "weight_dropout": dropout,
        "batch_size": 2 ** max(int(math.log2(rows or 1)), 3),
    }


def _second_stage(s: PolicySettings, data: Data, parent: MonkeyForCausalLM | None) -> dict[str, Any]:
    chosen: dict[str, Any] = {"max_length": _max_length(data, parent)}
    if isinstance(s, ReplaySettings):
        rows = s.policy_batch_size or min(max(s.max_reward_calls // 100, 12), 256)
        chosen |= {"policy_batch_size": rows, "steps": math.ceil(s.max_reward_calls / rows)}
    if not isinstance(s, SeqganSettings):
        return chosen
    if (size := len(data.examples) + len(data.held_out)) < FEWEST_FOR_SEQGAN:
        raise MonkeyError(
            f"A discriminator needs at least {FEWEST_FOR_SEQGAN} examples, and the corpus has {size}. "
            f"Add examples, or leave out {named('method', 'seqgan')}."
        )
    # In lines, a word that the corpus lacks is a mistake. Among names it is the point, so the touch is lighter.
    lines = not are_words(thinned(data.examples.texts, 100_000))
    steps = min(270 if lines else 100, max(2.8e6 / (s.policy_batch_size * data.train.sizes.mean()), 30))
    word_window = lines if s.word_window is None else s.word_window
    return chosen | {
        "steps": int(steps),
        "minibatches": int(np.clip(s.policy_batch_size // 64, 1, 4)),
        "keep_better": isinstance(s, CharacterSettings) and s.steps is None,
        "anchor_weight": 0.6 if lines else 2.0,
        "anchor_temperature": 0.65 if lines else 0.9,
        "window_widths": (2,) if lines else (2, 3, 4),
        "word_window": word_window,
        "start_from_counts": word_window,
        "discriminator_steps": 20 if word_window else 100,
        "table_learning_rate": 0.02 if word_window else 0.04,
    }


def _max_length(data: Data, parent: MonkeyForCausalLM | None) -> int:
    if parent and not data.examples:
        return min(parent.config.text_limit, MAX_LENGTH)
    sizes = data.train.sizes
    return min(int(sizes.max()) * 3 // 2, 2 * int(np.quantile(sizes, 0.99)), MAX_LENGTH)


def _shape(tokens: int, vocab: int, budget: float, light: bool, ample: bool, all_time: bool) -> dict[str, Any]:
    if vocab > LARGE_ALPHABET:  # the output layer is most of the model, and a dense layer before it does harm
        return {"embedding_size": 127, "hidden_size": 128 if tokens < 2e4 else 256, "dense_sizes": ()}
    widest = 512 if ample else 128 if tokens < 1e4 else 384 if tokens >= LARGE_CORPUS else 192 if light else 256
    widths = [size for size in DENSE_SIZES if size <= widest]
    hidden = max((size for size in widths if TOKENS_A_WEIGHT * operations(size, vocab) ** 2 / 6 <= budget), default=128)
    if all_time:  # the widest that still sees the corpus 30 times
        fits = [size for size in (384, 512, 640) if 30 * tokens * operations(size, vocab) <= budget]
        hidden = max([hidden, *fits])
    # The LSTM has one more input than the embedding, which makes a power of two.
    return {"embedding_size": 31, "hidden_size": hidden, "dense_sizes": (DENSE_SIZES.get(hidden, 512),)}


def _shape_of(parent: MonkeyConfig, given: LstmSettings) -> dict[str, Any]:
    shape = {key: getattr(parent, key) for key in SHAPE} | {"dense_sizes": tuple(parent.dense_sizes)}
    for key, value in shape.items():
        if getattr(given, key) not in (None, value):
            raise MonkeyError(
                f"The model of {named('from_model')} has {key} {value}, but the settings ask for "
                f"{getattr(given, key)}. Give the model's value, or leave out {named('from_model')}."
            )
    return shape


def _filled(part: Part, chosen: dict[str, Any]) -> Part:
    """`part` with what was `chosen` in the place of its settings that are still None."""
    return replace(part, **{key: value for key, value in chosen.items() if getattr(part, key, False) is None})
