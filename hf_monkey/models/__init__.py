"""The models. Importing this package registers them with the Auto classes of `transformers`."""

from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification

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

for _config, _model, _auto in (
    (MonkeyConfig, MonkeyForCausalLM, AutoModelForCausalLM),
    (MonkeyConfig, MonkeyModel, AutoModel),
    (MonkeyMarkovConfig, MonkeyMarkovForCausalLM, AutoModelForCausalLM),
    (MonkeyDiscriminatorConfig, MonkeyForSequenceClassification, AutoModelForSequenceClassification),
):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
    _auto.register(_config, _model, exist_ok=True)
