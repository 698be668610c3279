"""From what a user typed to a folder that holds a model."""

import os
import re
from pathlib import Path

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import CARD, CONFIG
from hf_monkey.messages import reason, suggestion


def locate(name: str | os.PathLike[str]) -> Path:
    """A local folder, or the download of `owner/name` or `owner/name/subfolder`. No code is ever downloaded."""
    path = Path(name).expanduser()
    on_hub = isinstance(name, str) and re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?:/(pretrained|discriminator))?", name)
    if on_hub and not Path(path.parts[0]).exists():
        path = _download(on_hub[1]) / (on_hub[2] or "")
    elif not path.exists():
        siblings = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(str(path), siblings) or " Give a folder that `train` wrote, or a Hub id such as owner/name."
        raise MonkeyError(f"There is no model at {name}.{hint}")
    if not (path / CONFIG).is_file():
        raise MonkeyError(f"{name} is not a model's folder: it has no {CONFIG}. Give a folder that `train` wrote.")
    return path


def _download(repo: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repo, allow_patterns=["*.json", "*.safetensors", "*.npy", f"*{CARD}"]))
    except Exception as error:
        raise MonkeyError(
            f"{repo} is no folder here, and the Hub did not give it: {reason(error)}.\n"
            "Check the spelling; for a private model, log in with `hf auth login`."
        ) from error
