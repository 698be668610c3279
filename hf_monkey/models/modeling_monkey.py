"""The character LSTM as a model of `transformers`. Its arithmetic is in `network_lstm`."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_monkey import MonkeyConfig
from .modeling_recurrent import MonkeyCache, MonkeyGenerator, read_padded
from .network_lstm import LstmBody, LstmNetwork
from .specs import BOS, FIRST_CHAR, NEVER, PAD, UNK


@dataclass
class MonkeyOutput(ModelOutput):
    last_hidden_state: Tensor | None = None
    past_key_values: MonkeyCache | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    cache: MonkeyCache | None = None


class MonkeyPreTrainedModel(PreTrainedModel):
    config: MonkeyConfig
    base_model_prefix = "model"

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        if not self.config.embedding_size:
            raise NotImplementedError("This model reads one-hot vectors, so it has no embeddings to resize.")
        return super().resize_token_embeddings(*args, **kwargs)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding | nn.Linear | nn.LSTMCell):
            module.reset_parameters()
        elif isinstance(module, MonkeyModel):
            nn.init.zeros_(module.start)
            if module.labels:  # labels start out alike, and part as far as the examples ask
                nn.init.zeros_(module.labels.vectors.weight)
        if isinstance(module, nn.Linear) and module is getattr(self, "lm_head", None):
            # The mask lives in the weights, so that it also holds for trainers that call `lm_head` themselves.
            module.bias[[PAD, BOS, UNK]] = NEVER


class MonkeyModel(MonkeyPreTrainedModel, LstmBody):
    """Characters to features."""

    config: MonkeyConfig
    _keys_to_ignore_on_load_unexpected = ["lm_head", "casing"]  # noqa: RUF012

    def __init__(self, config: MonkeyConfig) -> None:
        super().__init__(config)
        self.build()
        self.post_init()

    def get_input_embeddings(self) -> Any:  # None for one-hot input
        return self.embedding

    def set_input_embeddings(self, value: Any) -> None:
        self.embedding = value

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        cache: MonkeyCache | None = None,
        past_key_values: MonkeyCache | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> MonkeyOutput:
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        layers, cache = read_padded(
            self.read_layers, input_ids, attention_mask, cache or past_key_values, output_hidden_states
        )
        hidden_states = tuple(layers) if output_hidden_states else None
        return MonkeyOutput(
            last_hidden_state=layers[-1], past_key_values=cache, hidden_states=hidden_states, cache=cache
        )


class MonkeyForCausalLM(MonkeyPreTrainedModel, MonkeyGenerator, LstmNetwork):
    """The LSTM with a linear output over the characters and the end token."""

    config: MonkeyConfig

    def new_body(self) -> MonkeyModel:
        return MonkeyModel(self.config)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        old_size, new_bias = self.config.vocab_size, self.new_character_bias()
        embedding = super().resize_token_embeddings(*args, **kwargs)
        # transformers gives new tokens the mean bias, which the tokens that are never written drag far down.
        self.lm_head.bias.data[old_size:] = new_bias
        if self.casing:
            self.casing = self.casing.resized(self.config.vocab_size)
        return embedding

    def new_character_bias(self) -> float:
        """The output bias at which a character that the model has not learned is unlikely, yet soon learned."""
        return self.lm_head.bias[FIRST_CHAR:].mean().item() - 3


MonkeyModel.register_for_auto_class("AutoModel")
MonkeyForCausalLM.register_for_auto_class("AutoModelForCausalLM")
