"""A reward is a plain function from a list of texts to one float for each."""

from hf_monkey.language.prosody import meter
from hf_monkey.rewards.builtin import discriminator, from_metric, from_pipeline, known_words, length, novelty, regex
from hf_monkey.rewards.chrf import ChrfReward

__all__ = [
    "ChrfReward",
    "discriminator",
    "from_metric",
    "from_pipeline",
    "known_words",
    "length",
    "meter",
    "novelty",
    "regex",
]
