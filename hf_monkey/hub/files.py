"""Save and load models. Loading reads JSON and safetensors only: it runs no code and unpickles nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast
from transformers.utils import logging

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import CONFIG, FINGERPRINTS, WEIGHTS, read_json
from hf_monkey.messages import reason
from hf_monkey.models import MonkeyForCausalLM, MonkeyForSequenceClassification, MonkeyMarkovForCausalLM
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.configuration_monkey import FORMAT_VERSION, READABLE_VERSIONS
from hf_monkey.text.fingerprints import Fingerprints

_CLASSES: dict[str, Any] = {
    "monkey": MonkeyForCausalLM,
    "monkey_markov": MonkeyMarkovForCausalLM,
    "monkey_discriminator": MonkeyForSequenceClassification,
}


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
    if (version := saved.get("format_version")) not in READABLE_VERSIONS:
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


def load_fingerprints(folder: Path) -> Fingerprints | None:
    if not (folder / FINGERPRINTS).exists():
        return None
    with _reading(folder / FINGERPRINTS):
        return Fingerprints(np.load(folder / FINGERPRINTS, allow_pickle=False))
