"""The character n-gram model as a model of `transformers`. Its arithmetic is in `network_markov`."""

from .configuration_monkey import MonkeyMarkovConfig
from .modeling_recurrent import MonkeyGenerator
from .network_markov import MarkovNetwork


class MonkeyMarkovForCausalLM(MonkeyGenerator, MarkovNetwork):
    config: MonkeyMarkovConfig


MonkeyMarkovForCausalLM.register_for_auto_class("AutoModelForCausalLM")
