"""The configs of the three models. Their values are declared in `specs`.

This file, `specs` and the `network*` and `modeling_*` files are copied beside every saved model, so they import nothing
of hf-monkey but each other.
"""

from typing import Any

import transformers
from transformers.utils.versions import require_version

from .specs import BOS, EOS, PAD, DiscriminatorSpec, GeneratorSpec, LstmSpec, MarkovSpec

OLDEST_TRANSFORMERS = "5.0"
require_version(f"transformers>={OLDEST_TRANSFORMERS}", "Upgrade it: pip install --upgrade transformers")


class MonkeyBaseConfig(transformers.PreTrainedConfig):
    pad_token_id: int | None = PAD
    bos_token_id: int | None = BOS
    eos_token_id: int | list[int] | None = EOS


class MonkeyGeneratorConfig(MonkeyBaseConfig, GeneratorSpec):
    use_cache: bool = True
    keys_to_ignore_at_inference = ["cache", "past_key_values"]  # noqa: RUF012


class MonkeyConfig(MonkeyGeneratorConfig, LstmSpec):
    model_type = "monkey"

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        # Saving a model lists only its own class, yet the same folder serves as the bare backbone.
        self.auto_map = {**getattr(self, "auto_map", {}), "AutoModel": "modeling_monkey.MonkeyModel"}
        super().save_pretrained(*args, **kwargs)


class MonkeyMarkovConfig(MonkeyGeneratorConfig, MarkovSpec):
    model_type = "monkey_markov"


class MonkeyDiscriminatorConfig(MonkeyBaseConfig, DiscriminatorSpec):
    model_type = "monkey_discriminator"

    def __post_init__(self, **kwargs: Any) -> None:
        self.id2label = {0: "generated", 1: "real"}
        self.label2id = {"generated": 0, "real": 1}
        super().__post_init__(**kwargs)


for _config in (MonkeyConfig, MonkeyMarkovConfig, MonkeyDiscriminatorConfig):
    _config.register_for_auto_class()
