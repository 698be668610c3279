"""The names of the files in a model's folder, and the JSON that they hold."""

import json
import math
import os
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Union, get_args, get_origin

from hf_monkey.errors import reading

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
CARD = "README.md"
RECORD = "hf_monkey.json"
FINGERPRINTS = "fingerprints.npy"
RUN = "run.json"
METRICS = "metrics.jsonl"
UNFINISHED = "unfinished"
FINAL = f"{UNFINISHED}/final"  # a run's last files, while they take the place of the earlier ones
PRETRAINED = "pretrained"
DISCRIMINATOR = "discriminator"
MODEL_TYPES = ("monkey", "monkey_markov", "monkey_discriminator")
MODEL_FILES = (
    CONFIG,
    WEIGHTS,
    "generation_config.json",
    TOKENIZER,
    "tokenizer_config.json",
    "configuration_monkey.py",
    "modeling_discriminator.py",
    "modeling_markov.py",
    "modeling_monkey.py",
    "modeling_recurrent.py",
    "network.py",
    "network_lstm.py",
    "network_markov.py",
    "specs.py",
)
# Only files of these names go to the Hub, come from it, or are removed from it.
SHARED_FILES = (
    CARD,
    *(
        f"{part}{name}"
        for part in ("", f"{PRETRAINED}/", f"{DISCRIMINATOR}/")
        for name in (*MODEL_FILES, RECORD, FINGERPRINTS)
    ),
)


def expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  Path.expanduser raises for `~x` where x is no user


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return dict(json.loads(path.read_bytes()))


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def declared_values(saved: Mapping[str, Any], annotations: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of `saved` that have an annotation. Raises ValueError for one that does not fit it."""
    values = {key: value for key, value in saved.items() if key in annotations}
    for key, value in values.items():
        if not _fits(value, annotations[key]):
            raise ValueError(f"{key} cannot be {value!r:.40}")
    return values


def _fits(value: Any, annotation: Any) -> bool:
    """Every number that a model's files hold is a size, a count or a rate, unless its annotation is `Any`."""
    outer, inner = get_origin(annotation), get_args(annotation)
    if outer in (types.UnionType, Union):
        return any(_fits(value, choice) for choice in inner)
    if outer in (list, tuple):
        return isinstance(value, list) and all(_fits(item, inner[0]) for item in value)
    if outer is dict:
        return isinstance(value, dict) and all(_fits(item, inner[1]) for item in value.values())
    if annotation in (int, float):
        return type(value) in (int, annotation) and 0 <= value < math.inf
    return annotation is Any or type(value) is annotation
