"""The names of the files in a model's folder, and the record of how the model was made."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
CARD = "README.md"
RECORD = "hf_monkey.json"
FINGERPRINTS = "fingerprints.npy"
PRETRAINED = "pretrained"
DISCRIMINATOR = "discriminator"
MODEL_FILES = (
    CONFIG,
    WEIGHTS,
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "configuration_monkey.py",
    "modeling_discriminator.py",
    "modeling_markov.py",
    "modeling_monkey.py",
    "modeling_recurrent.py",
)


@dataclass
class Record:
    """What the card is made from. It is pushed, so it holds no path and no text of the corpus.

    Attributes:
        corpora: The built-in corpora that the model and its ancestors learned, or None if any source was another.
        samples: Texts of the model's that are not in the corpus.
    """

    corpora: list[str] | None = None
    examples: int | None = None
    method: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    verdict: str | None = None
    samples: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / RECORD) if (folder / RECORD).exists() else {}
        return cls(**{part.name: saved[part.name] for part in fields(cls) if part.name in saved})

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, asdict(self))


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise MonkeyError(f"Cannot read {path}: {reason(error)}. Restore the file, or train again.") from error


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
