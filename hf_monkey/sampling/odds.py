"""How likely a text is, and how long a monkey would have to type for it."""

import math
from collections.abc import Sequence

import numpy as np

from hf_monkey.models.alphabet import Encoded
from hf_monkey.models.configuration_monkey import FIRST_CHAR
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.sampling.scoring import text_nats


class Score(dict[str, str | float]):
    """The record of one text. Its fields can be read as keys or as attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> str | float:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def score_texts(model: MonkeyGenerator, texts: Sequence[str], encoded: Encoded) -> list[Score]:
    """Each monkey's typewriter has a key for every character of the model and one that ends the text."""
    config, nats = model.config, text_nats(model, encoded)
    counts = np.array(config.token_counts or [1] * config.vocab_size, dtype=float)
    surprise = np.log(counts.sum() / counts.clip(min=1))
    columns = [
        nats,
        nats / encoded.sizes,
        log10_tries(nats),
        log10_tries(encoded.sizes * math.log(config.vocab_size - FIRST_CHAR + 1)),
        log10_tries(np.add.reduceat(surprise[encoded.ids], encoded.starts[:-1])),
    ]
    return [
        Score(
            text=text,
            nats=total,
            nats_per_char=each,
            bits_per_char=each / math.log(2),
            log10_tries=tries,
            log10_tries_uniform=uniform,
            log10_tries_frequency=frequency,
        )
        for text, total, each, tries, uniform, frequency in zip(texts, *(c.tolist() for c in columns), strict=True)
    ]


def log10_tries(nats: np.ndarray) -> np.ndarray:
    """The n of at least 1 at which 1 - (1 - p)^n is a half, for p = exp(-nats). Past 30 nats, -ln(1 - p) is p."""
    log_rate = np.where(nats > 30, -nats, np.log(-np.log1p(-np.exp(-nats.clip(math.log(2), 30)))))
    return (math.log(math.log(2)) - log_rate) / math.log(10)
