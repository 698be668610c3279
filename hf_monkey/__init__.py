"""Teach a character LSTM to invent lines, words and names.

Importing this package is quick: torch and transformers load when a name that needs them is first used.
"""

from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import wrapt

from hf_monkey.errors import MonkeyError, TooFewSamples

if TYPE_CHECKING:
    from hf_monkey import rewards
    from hf_monkey.api import train
    from hf_monkey.evaluation.report import evaluate
    from hf_monkey.language.entries import thesaurus
    from hf_monkey.language.poems import verse
    from hf_monkey.models import MonkeyConfig, MonkeyForCausalLM, MonkeyForSequenceClassification
    from hf_monkey.monkey import Monkey
    from hf_monkey.training.policy import Policy

__version__ = "0.2.0"
__all__ = [
    "Monkey",
    "MonkeyConfig",
    "MonkeyError",
    "MonkeyForCausalLM",
    "MonkeyForSequenceClassification",
    "Policy",
    "TooFewSamples",
    "evaluate",
    "rewards",
    "thesaurus",
    "train",
    "verse",
]

_HOMES = {
    "Monkey": "monkey",
    "evaluate": "evaluation.report",
    "verse": "language.poems",
    "thesaurus": "language.entries",
    "Policy": "training.policy",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hf_monkey' has no attribute {name!r}")
    if name == "rewards":
        return import_module("hf_monkey.rewards")
    return getattr(import_module(f"hf_monkey.{_HOMES.get(name, 'models')}"), name)


def _import_after(earlier: str, later: str) -> None:
    wrapt.register_post_import_hook(lambda _: import_module(later), earlier)


# The Auto classes learn of our models as soon as transformers is imported, before this package or after it.
# One of these modules may be what imports it, so each is imported only once the one before it is whole.
_MODULES = [
    "configuration_monkey",
    "modeling_recurrent",
    "modeling_monkey",
    "modeling_markov",
    "modeling_discriminator",
    "auto",
]
for _pair in pairwise(["transformers", *(f"hf_monkey.models.{module}" for module in _MODULES)]):
    _import_after(*_pair)
