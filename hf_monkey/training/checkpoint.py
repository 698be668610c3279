"""Nested state, such as an optimiser's, to one safetensors file and back. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason
from hf_monkey.models.configuration_monkey import FORMAT_VERSION, READABLE_VERSIONS
from hf_monkey.training.folder import replace_file, writing


class Memo(dict[str, Any]):
    """Plain values and tensors that a loop wants in the checkpoint."""

    def state_dict(self) -> dict[str, Any]:
        return dict(self)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.update(state)


def save_checkpoint(state: Any, path: Path) -> None:
    tensors: dict[str, Tensor] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, Tensor):
            tensors[name := str(len(tensors))] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
            return {"tensor": name}
        if isinstance(value, dict):  # as pairs, since JSON would turn an optimiser's integer keys into strings
            return {"pairs": [[key, outline(item)] for key, item in value.items()]}
        return [outline(item) for item in value] if isinstance(value, list | tuple) else value

    text = json.dumps({"format_version": FORMAT_VERSION, "state": outline(state)})
    tensors["outline"] = torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)
    with writing(path.parent):
        replace_file(path, save(tensors))


def load_checkpoint(path: Path) -> Any:
    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return tensors[value["tensor"]] if "tensor" in value else {key: filled(v) for key, v in value["pairs"]}
        return [filled(item) for item in value] if isinstance(value, list) else value

    try:
        tensors = load(path.read_bytes())
        saved = json.loads(tensors["outline"].numpy().tobytes())
        if saved["format_version"] not in READABLE_VERSIONS:
            raise ValueError(
                f"its format version is {saved['format_version']}, and this release reads {FORMAT_VERSION}"
            )
        return filled(saved["state"])
    except Exception as error:
        raise MonkeyError(f"Cannot read {path}: {reason(error)}. Start again with --overwrite.") from error
