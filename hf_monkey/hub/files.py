"""Save and load models. Loading reads JSON and safetensors only: it runs no code and unpickles nothing."""

import hashlib
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.torch
import torch

from hf_monkey.errors import MonkeyError, reading
from hf_monkey.hub.layout import CONFIG, DISCRIMINATOR, FINGERPRINTS, TOKENIZER, WEIGHTS, declared_values, read_json
from hf_monkey.hub.locate import read_config
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.network_lstm import LstmNetwork
from hf_monkey.models.network_markov import MarkovNetwork
from hf_monkey.models.specs import FORMAT_VERSION, READABLE_VERSIONS, DiscriminatorSpec, LstmSpec, MarkovSpec, Spec
from hf_monkey.text.fingerprints import Fingerprints

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerFast


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """transformers draws one for loading or saving even a small model."""
    from transformers.utils import logging

    hook = logging.set_tqdm_hook(lambda make, args, options: make(*args, **{**options, "disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)


def save_model(model: "PreTrainedModel", tokenizer: "PreTrainedTokenizerFast", folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with no_progress_bars():
        model.save_pretrained(folder)
    shutil.copymode(folder / CONFIG, folder / WEIGHTS)  # safetensors makes its file private, whatever the umask
    tokenizer.save_pretrained(folder)


def save_weights(model: "PreTrainedModel", folder: Path) -> None:
    """The weights alone, for a model whose other files are written already."""
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(model.state_dict(), {"format": "pt"}))


def save_discriminator(model: "PreTrainedModel", tokenizer: "PreTrainedTokenizerFast", folder: Path) -> None:
    """Below the generator's `folder`. Its code also goes beside the generator, where `subfolder=` looks for it."""
    save_model(model, tokenizer, folder / DISCRIMINATOR)
    for code in (folder / DISCRIMINATOR).glob("*.py"):
        shutil.copyfile(code, folder / code.name)


def load_model(folder: Path) -> tuple[Any, Alphabet]:
    """A generator's bare network, or a discriminator.

    Unlike `from_pretrained`, this refuses missing or damaged weights and heeds only our own keys of the config.
    """
    saved = read_config(folder / CONFIG, folder)
    if (version := saved.pop("format_version", None)) not in READABLE_VERSIONS:
        raise MonkeyError(
            f"{folder} has format version {version!r}; this release reads up to {FORMAT_VERSION}. Upgrade hf-monkey."
        )
    with reading(folder / CONFIG), torch.device("meta"):
        model = _blank(saved)
    with reading(folder / WEIGHTS):
        # Read whole: a file that stays mapped can be replaced neither on Windows nor safely elsewhere.
        weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
        _check_weights(weights, model.state_dict())
        model.load_state_dict(weights, assign=True)
    with reading(folder / TOKENIZER):
        alphabet = Alphabet.of_vocab(read_json(folder / TOKENIZER)["model"]["vocab"])
        if alphabet.vocab_size != model.config.vocab_size:
            raise ValueError(f"it has {alphabet.vocab_size} tokens and the model has {model.config.vocab_size}")
    return model.float().eval(), alphabet


def _blank(saved: dict[str, Any]) -> Any:
    if saved["model_type"] == "monkey":
        return LstmNetwork.of(LstmSpec(**_values(LstmSpec, saved)))
    if saved["model_type"] == "monkey_markov":
        return MarkovNetwork.of(MarkovSpec(**_values(MarkovSpec, saved)))
    from hf_monkey.models import MonkeyDiscriminatorConfig, MonkeyForSequenceClassification

    return MonkeyForSequenceClassification(MonkeyDiscriminatorConfig(**_values(DiscriminatorSpec, saved)))


def _values(spec: type[Spec], saved: dict[str, Any]) -> dict[str, Any]:
    values = declared_values(saved, {field.name: field.type for field in fields(spec)})
    if values.get("token_counts") is not None and len(values["token_counts"]) != values.get("vocab_size"):
        raise ValueError("token_counts does not have one count for each token")
    if values.get("label_counts") and len(values["label_counts"]) != len(values.get("labels", ())):
        raise ValueError("label_counts does not have one count for each label")
    return values


def _check_weights(weights: dict[str, torch.Tensor], expected: dict[str, torch.Tensor]) -> None:
    for name, wanted in expected.items():
        if (tensor := weights.get(name)) is None or tensor.shape != wanted.shape:
            raise ValueError(f"it has no {name} of the shape {list(wanted.shape)} that {CONFIG} asks for")
        if tensor.dtype != wanted.dtype and not (tensor.is_floating_point() and wanted.is_floating_point()):
            raise ValueError(f"{name} has the type {tensor.dtype}")
        if not tensor.isfinite().all():
            raise ValueError(f"{name} holds NaN or infinity")


def save_fingerprints(fingerprints: Fingerprints, folder: Path) -> str:
    """Returns the file's checksum."""
    np.save(folder / FINGERPRINTS, fingerprints.values)
    return _checksum((folder / FINGERPRINTS).read_bytes())


def load_fingerprints(folder: Path, checksum: str | None) -> Fingerprints | None:
    """Damaged fingerprints would let copies through without a word. Format 1 has no `checksum`."""
    if not (folder / FINGERPRINTS).exists():
        return None
    with reading(folder / FINGERPRINTS):
        content = (folder / FINGERPRINTS).read_bytes()
        if checksum not in (None, _checksum(content)):
            raise ValueError("it is not the file that was saved with this model")
        values = np.load(io.BytesIO(content), allow_pickle=False)
        if (
            values.dtype not in (np.uint64, np.uint32)
            or values.ndim != 1
            or not values.size
            or (values[1:] <= values[:-1]).any()
        ):
            raise ValueError("it is not a sorted list of hashes")
        return Fingerprints(values)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
