"""How much each character of a typed text surprises a model."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from hf_monkey.monkey import Monkey
from hf_monkey.sampling.labels import opener_of
from hf_monkey.sampling.odds import UNKNOWN_NATS, Score
from hf_monkey.sampling.respelling import Respelling
from hf_monkey.sampling.scoring import token_log_probs

END = "¶"


@dataclass(frozen=True)
class Surprise:
    """A text's score, and the bits of each of its characters and of its end, which add up to that score."""

    score: Score
    bits: list[tuple[str, float]]


def surprises(monkey: Monkey, texts: list[str], label: str | None) -> list[Surprise]:
    return [Surprise(score, _bits(monkey, str(score["text"]), label)) for score in monkey.score(texts, label)]


def _bits(monkey: Monkey, text: str, label: str | None) -> list[tuple[str, float]]:
    model, alphabet = monkey.model, monkey.alphabet
    opener, chars = opener_of(model.config, label), set(alphabet.chars)
    read = Respelling(model, alphabet, opener)(text)
    tokens = alphabet.encode(["".join(char for char in read if char in chars)]).padded(np.arange(1))
    log_probs = token_log_probs(model, tokens.to(model.device), openers=torch.tensor([opener]))

    known = np.array([*(char in chars for char in read), True])
    nats = np.full(len(known), UNKNOWN_NATS)
    nats[known] = -log_probs[0].cpu().numpy()
    return list(zip(text + END, (nats / math.log(2)).tolist(), strict=True))
