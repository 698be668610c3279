"""From what a user typed to a folder that holds a model."""

import os
import re
from pathlib import Path
from typing import Any

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import (
    CONFIG,
    DISCRIMINATOR,
    FINAL,
    MODEL_TYPES,
    PRETRAINED,
    SHARED_FILES,
    expanded,
    read_json,
)
from hf_monkey.messages import hub_reason, reason, suggestion

BASE = Path(__file__).parents[1] / "base"
_HUB_ID = re.compile(rf"(\w[\w.-]*/\w[\w.-]*)(?:/({PRETRAINED}|{DISCRIMINATOR}))?")


def locate(name: str | os.PathLike[str]) -> Path:
    """A local folder, the base model, or the download of `owner/name` or `owner/name/subfolder`."""
    path = expanded(name)
    try:
        if name == "base" and not path.is_dir():
            return BASE
        on_hub = isinstance(name, str) and _HUB_ID.fullmatch(name)
        if on_hub and not Path(path.parts[0]).exists():
            return _download(on_hub[1], on_hub[2])
        if not path.exists():
            siblings = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
            hint = suggestion(str(path), [*siblings, "base"])
            hint = hint or " Give a folder that `train` wrote, `base`, or a Hub id such as owner/name."
            raise MonkeyError(f"There is no model at {name}.{hint}")
        if (path / FINAL).is_dir():
            return path / FINAL
        if not (path / CONFIG).is_file():
            raise MonkeyError(f"{name} is not a model's folder: it has no {CONFIG}. Give a folder that `train` wrote.")
    except OSError as error:
        raise MonkeyError(f"Cannot open {name}: {error.strerror}. Give a folder that `train` wrote.") from error
    return path


def read_config(path: Path, owner: object) -> dict[str, Any]:
    """The config at `path`, unless it is of another kind of model. `owner` names that model in the refusal."""
    config = read_json(path)
    if (kind := config.get("model_type")) not in MODEL_TYPES:
        raise MonkeyError(
            f"{owner} holds a model of type {kind!r}, not one of hf-monkey's. Give a model that `train` made."
        )
    return config


def _download(repo: str, subfolder: str | None) -> Path:
    """The config comes first, since another kind of model may be gigabytes. No code is ever downloaded."""
    prefix = f"{subfolder}/" if subfolder else ""
    config = _fetch(repo, [prefix + CONFIG]) / prefix / CONFIG
    if not config.is_file():
        raise MonkeyError(f"{repo} on the Hub has no {prefix}{CONFIG}. Give a model that `push` uploaded.")
    read_config(config, repo)
    return (
        _fetch(repo, [name for name in SHARED_FILES if name.startswith(prefix) and not name.endswith(".py")]) / prefix
    )


def _fetch(repo: str, names: list[str]) -> Path:
    """Not by `hf_hub_download`, which retries for 23 seconds when a mistyped path meets a machine with no network."""
    from huggingface_hub import constants, snapshot_download

    try:
        return Path(snapshot_download(repo, allow_patterns=names))
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        if isinstance(error, OSError) and error.errno:
            raise MonkeyError(
                f"Cannot keep {repo} in the cache {constants.HF_HUB_CACHE}: {reason(error)}.\n"
                "Make room there, or set HF_HOME to a folder that you can write to."
            ) from error
        raise MonkeyError(
            f"{repo} is no folder here, and the Hub did not give it: {hub_reason(error)}.\n"
            "Check the spelling and the network; for a private model, log in with `hf auth login`."
        ) from error
