"""Count where a corpus puts its capitals, so that a model need not learn it. `Casing` applies the result."""

from collections.abc import Sequence

import numpy as np
import torch

from hf_monkey.models.alphabet import Alphabet, Encoded
from hf_monkey.models.network import UNSEEN_CASE, Casing
from hf_monkey.models.network_lstm import LstmNetwork
from hf_monkey.models.specs import BOS, FIRST_CHAR
from hf_monkey.text.examples import are_words, thinned

SHORT_CORPUS = 50_000  # characters


def other_case(char: str) -> str:
    """The same letter in the other case; `char` itself where there is not exactly one, as for ß."""
    other = char.swapcase()
    return other if len(other) == 1 and other.swapcase() == char else char


def has_capitals(chars: Sequence[str]) -> bool:
    return any(char.isupper() and other_case(char) != char for char in chars)


def needs_casing(texts: Sequence[str]) -> bool:
    """Whether the texts are names, words or a few lines, with capitals.

    Many lines teach their case by themselves. In formulas, such as molecules, case is meaning and follows no habit.
    """
    some = thinned(texts, 10 * SHORT_CORPUS)
    joined = "".join(some)
    is_writing = sum(char.isalpha() or char in " '-" for char in joined) >= 0.75 * len(joined)
    return is_writing and has_capitals(list(set(joined))) and (are_words(some) or len(joined) < SHORT_CORPUS)


def with_both_cases(alphabet: Alphabet) -> Alphabet:
    return alphabet.extended(map(other_case, alphabet.chars))


def count_casing(texts: Encoded, alphabet: Alphabet, labels: int = 0) -> Casing:
    """The casing of `texts`, for a model with `labels` labels and an alphabet with both cases."""
    vocab, inputs = alphabet.vocab_size, alphabet.vocab_size + labels
    ids = {char: number for number, char in enumerate(alphabet.chars, FIRST_CHAR)}
    twins = np.array([*range(FIRST_CHAR), *(ids[other_case(char)] for char in alphabet.chars)])
    letters = twins != np.arange(vocab)
    capitals = letters & np.array([False] * FIRST_CHAR + [char.isupper() for char in alphabet.chars])
    smalls = letters & ~capitals

    before = texts.before()
    upper, lower = (np.bincount(before[kind[texts.ids]], minlength=inputs) for kind in (capitals, smalls))
    for counts in (upper, lower):
        counts[BOS] += counts[vocab:].sum()
    swaps = upper > lower
    swaps[vocab:][(upper + lower)[vocab:] == 0] = swaps[BOS]
    # One letter has too few examples to go by, so all capitals decide together, as do all small letters.
    for kind in (np.flatnonzero(capitals), np.flatnonzero(smalls)):
        swaps[kind] = upper[kind].sum() > lower[kind].sum()
    usual, unusual = np.where(swaps, upper, lower), np.where(swaps, lower, upper)
    log_odds = np.log(unusual.clip(min=1) / (usual + 1)).clip(UNSEEN_CASE + 1, 0)

    casing = Casing(vocab, labels)
    tables = {
        "twins": twins,
        "capitals": capitals,
        "swaps": swaps,
        "log_odds": np.where(unusual, log_odds, UNSEEN_CASE),
    }
    casing.load_state_dict({name: torch.from_numpy(table) for name, table in tables.items()})
    return casing


@torch.no_grad()
def give_casing(model: LstmNetwork, casing: Casing, known: int = 0) -> None:
    """Set the model's casing. Capitals past the `known` ids of its parent start out as their small letters."""
    model.casing, model.config.cased = casing, True
    new = casing.capitals.nonzero()[:, 0]
    new = new[new >= known]
    body = model.model
    inputs = body.lstm.weight_ih.T if body.embedding is None else body.embedding.weight
    for rows in (inputs, model.lm_head.weight, model.lm_head.bias):
        rows[new] = rows[casing.twins[new]]
