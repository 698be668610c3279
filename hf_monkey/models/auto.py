"""Where the models meet `transformers`. Importing this module registers them with its Auto classes."""

from dataclasses import asdict
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    GenerationConfig,
)

from hf_monkey.models.configuration_monkey import MonkeyConfig, MonkeyDiscriminatorConfig, MonkeyMarkovConfig
from hf_monkey.models.modeling_discriminator import MonkeyForSequenceClassification
from hf_monkey.models.modeling_markov import MonkeyMarkovForCausalLM
from hf_monkey.models.modeling_monkey import MonkeyForCausalLM, MonkeyModel
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.models.network import GeneratorNetwork
from hf_monkey.models.network_lstm import LstmNetwork
from hf_monkey.models.specs import BOS, EOS, PAD, UNK, GeneratorSpec

for _config, _model, _auto in (
    (MonkeyConfig, MonkeyForCausalLM, AutoModelForCausalLM),
    (MonkeyConfig, MonkeyModel, AutoModel),
    (MonkeyMarkovConfig, MonkeyMarkovForCausalLM, AutoModelForCausalLM),
    (MonkeyDiscriminatorConfig, MonkeyForSequenceClassification, AutoModelForSequenceClassification),
):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
    _auto.register(_config, _model, exist_ok=True)


def as_model(network: GeneratorNetwork) -> MonkeyGenerator:
    """The model of `transformers` that has the very weights of `network`, and not copies of them."""
    model_class: Any = MonkeyForCausalLM if isinstance(network, LstmNetwork) else MonkeyMarkovForCausalLM
    with torch.device("meta"):
        model = model_class(model_class.config_class(**asdict(network.config)))
    model.load_state_dict(network.state_dict(keep_vars=True), assign=True)
    model.generation_config = generation_config(network.config)
    return model.train(network.training)


def generation_config(config: GeneratorSpec) -> GenerationConfig:
    """Each of these has another default somewhere in transformers that would change the distribution."""
    return GenerationConfig(
        do_sample=True,
        temperature=config.default_temperature,
        top_k=0,
        max_new_tokens=config.text_limit + (not config.ends_at_longest),
        suppress_tokens=[PAD, BOS, UNK],
        pad_token_id=PAD,
        bos_token_id=BOS,
        eos_token_id=EOS,
    )
