"""How likely a text is, and how long a monkey would have to type for it."""

import math
from collections.abc import Sequence

import numpy as np

from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.network import GeneratorNetwork
from hf_monkey.models.specs import FIRST_CHAR
from hf_monkey.sampling.labels import likeliest_labels, opener_of
from hf_monkey.sampling.respelling import Respelling
from hf_monkey.sampling.scoring import text_nats

UNKNOWN_NATS = 12.0  # the cost of a character that the model lacks: a chance of 1 in 160,000


class Score(dict[str, str | float]):
    """The record of one text. Its fields can be read as keys or as attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> str | float:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def log_probs_of(model: GeneratorNetwork, alphabet: Alphabet, texts: Sequence[str], label: str | None) -> list[float]:
    """For texts that the model can spell, such as its own."""
    return (-text_nats(model, alphabet.encode(texts, opener_of(model.config, label)))).tolist()


def score_texts(model: GeneratorNetwork, alphabet: Alphabet, texts: Sequence[str], label: str | None) -> list[Score]:
    """The model reads each text in the letter case that it knows, and without the characters that it lacks.

    Each monkey's typewriter has a key for every character of the model and one that ends the text.
    """
    config, opener = model.config, opener_of(model.config, label)
    cased = list(map(Respelling(model, alphabet, opener), texts))
    lacking = dict.fromkeys(map(ord, set("".join(cased)).difference(alphabet.chars)))
    encoded = alphabet.encode([text.translate(lacking) for text in cased] if lacking else cased, opener)
    sizes = np.array([len(text) + 1 for text in texts])
    unknown = sizes - encoded.sizes
    extra = UNKNOWN_NATS * unknown

    nats = text_nats(model, encoded) + extra
    counts = np.array(config.token_counts or [1] * config.vocab_size, dtype=float)
    surprise = np.log(counts.sum() / counts.clip(min=1))
    columns = {
        "nats": nats,
        "nats_per_char": nats / sizes,
        "bits_per_char": nats / sizes / math.log(2),
        "log10_tries": log10_tries(nats),
        "log10_tries_uniform": log10_tries(encoded.sizes * math.log(config.vocab_size - FIRST_CHAR + 1) + extra),
        "log10_tries_frequency": log10_tries(np.add.reduceat(surprise[encoded.ids], encoded.starts[:-1]) + extra),
        "unknown": unknown,
    }
    fields = {"text": texts} | {name: column.tolist() for name, column in columns.items()}
    if config.labels:
        fields["label"] = likeliest_labels(model, encoded)
    return [Score(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def log10_tries(nats: np.ndarray) -> np.ndarray:
    """The n of at least 1 at which 1 - (1 - p)^n is a half, for p = exp(-nats). Past 30 nats, -ln(1 - p) is p."""
    log_rate = np.where(nats > 30, -nats, np.log(-np.log1p(-np.exp(-nats.clip(math.log(2), 30)))))
    return (math.log(math.log(2)) - log_rate) / math.log(10)
