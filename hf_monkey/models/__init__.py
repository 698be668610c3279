"""The models. The names below import `transformers` on first use; `specs` and the `network*` modules never do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hf_monkey.models.configuration_monkey import MonkeyConfig, MonkeyDiscriminatorConfig, MonkeyMarkovConfig
    from hf_monkey.models.modeling_discriminator import MonkeyForSequenceClassification
    from hf_monkey.models.modeling_markov import MonkeyMarkovForCausalLM
    from hf_monkey.models.modeling_monkey import MonkeyForCausalLM, MonkeyModel

__all__ = [
    "MonkeyConfig",
    "MonkeyDiscriminatorConfig",
    "MonkeyForCausalLM",
    "MonkeyForSequenceClassification",
    "MonkeyMarkovConfig",
    "MonkeyMarkovForCausalLM",
    "MonkeyModel",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hf_monkey.models' has no attribute {name!r}")
    return getattr(import_module("hf_monkey.models.auto"), name)
