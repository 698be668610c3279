"""Save and load models. Loading reads JSON and safetensors only: it runs no code and unpickles nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import GenerationConfig, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast
from transformers.utils import logging

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import CARD, CONFIG, FINGERPRINTS, WEIGHTS, Record, read_json
from hf_monkey.hub.locate import locate
from hf_monkey.messages import reason
from hf_monkey.models import MonkeyForCausalLM, MonkeyForSequenceClassification, MonkeyMarkovForCausalLM
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.configuration_monkey import BOS, EOS, FORMAT_VERSION, PAD, UNK
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.sampling.fingerprints import Fingerprints

_CLASSES: dict[str, Any] = {
    "monkey": MonkeyForCausalLM,
    "monkey_markov": MonkeyMarkovForCausalLM,
    "monkey_discriminator": MonkeyForSequenceClassification,
}


@dataclass(repr=False, eq=False)
class Saved:
    """A generator, and all that is kept beside it."""

    model: MonkeyGenerator
    alphabet: Alphabet
    fingerprints: Fingerprints | None = None
    record: Record = field(default_factory=Record)
    folder: Path | None = None

    def __post_init__(self) -> None:
        config = self.model.config
        # Each of these has another default somewhere in transformers that would change the distribution.
        self.model.generation_config = GenerationConfig(
            do_sample=True,
            temperature=1.0,
            top_k=0,
            max_new_tokens=config.text_limit + (not config.ends_at_longest),
            suppress_tokens=[PAD, BOS, UNK],
            pad_token_id=PAD,
            bos_token_id=BOS,
            eos_token_id=EOS,
        )

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerFast:
        return self.alphabet.tokenizer()

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], device: str | torch.device = "cpu") -> Self:
        """Load a generator from a folder or a Hub id."""
        folder = locate(name)
        model, alphabet = load_model(folder)
        if not isinstance(model, MonkeyGenerator):
            raise MonkeyError(f"{name} is a discriminator, which writes no text. Give the folder above it.")
        fingerprints = None
        if (folder / FINGERPRINTS).exists():
            with _reading(folder / FINGERPRINTS):
                fingerprints = Fingerprints(np.load(folder / FINGERPRINTS, allow_pickle=False))
        return cls(model.to(device), alphabet, fingerprints, Record.load(folder), folder.absolute())

    def write(self, folder: Path) -> None:
        from hf_monkey.hub.card import render_card

        save_model(self.model, self.tokenizer, folder)
        self.record.save(folder)
        (folder / CARD).write_text(render_card(self.record, self.model), encoding="utf-8")
        if self.fingerprints:
            np.save(folder / FINGERPRINTS, self.fingerprints.values)


def save_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    hook = logging.set_tqdm_hook(lambda make, args, options: make(*args, **{**options, "disable": True}))
    try:
        model.save_pretrained(folder)
    finally:
        logging.set_tqdm_hook(hook)
    tokenizer.save_pretrained(folder)


def load_model(folder: Path) -> tuple[PreTrainedModel, Alphabet]:
    """Unlike `from_pretrained`, this refuses missing weights and heeds only our own keys of the config."""
    saved = read_json(folder / CONFIG)
    if (model_class := _CLASSES.get(str(saved.get("model_type")))) is None:
        raise MonkeyError(
            f"{folder} holds a model of type {saved.get('model_type')!r}, not one of hf-monkey's. "
            "Give a folder that `train` wrote."
        )
    if (version := saved.get("format_version")) != FORMAT_VERSION:
        raise MonkeyError(f"{folder} has format version {version}; this release reads {FORMAT_VERSION}. Upgrade it.")
    ours = {part.name for part in fields(model_class.config_class)} - {part.name for part in fields(PreTrainedConfig)}
    with _reading(folder / WEIGHTS):
        config = model_class.config_class(**{key: value for key, value in saved.items() if key in ours})
        with torch.device("meta"):
            model = model_class(config)
        # Copies, since the file is mapped and may be replaced while the model is in use.
        model.load_state_dict({key: value.clone() for key, value in load_file(folder / WEIGHTS).items()}, assign=True)
    tokenizer = read_json(folder / "tokenizer.json")
    with _reading(folder / "tokenizer.json"):
        alphabet = Alphabet.of_vocab(tokenizer["model"]["vocab"])
        if alphabet.vocab_size != config.vocab_size:
            raise ValueError(f"it has {alphabet.vocab_size} tokens and the model has {config.vocab_size}")
    return model.float().eval(), alphabet


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own errors for a damaged file
        raise MonkeyError(f"Cannot load {path}: {reason(error)}. Restore the file, or train again.") from error
