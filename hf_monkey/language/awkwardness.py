"""How badly an invented word reads, as a cost on the scale of the cosine between two meanings."""

from typing import TYPE_CHECKING

import numpy as np
import regex
import torch
from torch import Tensor

from hf_monkey.language.english import RealWords
from hf_monkey.sampling.scoring import token_log_probs

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

NATS, LOSS, ENDING = 0.01, 0.1, 0.02  # for each nat of the word, of its mean character, and of its last letter and end
EASY_LENGTH, LETTER = 7, 0.02  # for each further letter
LONG_WORD, DULL = 6, 0.1  # for opening with a whole real word of so many letters, as "discussionate" does
BROKEN = 1.0  # for a stutter, or a real word that is cut short

_STUTTER = regex.compile(r"(...).*\1|(.)\2\2")


def awkwardness(words: list[str], monkey: "Monkey", opener: int, real: RealWords) -> Tensor:
    encoded, model = monkey.alphabet.encode(words), monkey.network
    tokens, lengths = encoded.padded(np.arange(len(words))), torch.from_numpy(encoded.sizes) - 1
    openers = torch.full((len(words),), opener, device=model.device)
    nats = -token_log_probs(model, tokens.to(model.device), openers=openers).cpu()
    endings = nats.gather(1, torch.stack([lengths - 1, lengths], 1)).sum(1)
    surprise = NATS * nats.sum(1) + LOSS * nats.sum(1) / (lengths + 1) + ENDING * endings
    shapes = torch.tensor([_shape_cost(word.lower(), real) for word in words])
    return surprise + LETTER * (lengths - EASY_LENGTH).clamp(min=0) + shapes


def _shape_cost(word: str, real: RealWords) -> float:
    is_dull = any(word[:end] in real.words for end in range(LONG_WORD, len(word)))
    is_broken = bool(_STUTTER.search(word)) or (word not in real.words and real.is_cut_short(word))
    return DULL * is_dull + BROKEN * is_broken
