"""A run's state, in one safetensors file. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate.utils import send_to_device
from safetensors.torch import load, save
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, reason
from hf_monkey.runs.folder import OutputFolder, replace_file
from hf_monkey.runs.world import World

VERSION = 2
Kept = TypeVar("Kept")


class Memo(dict[str, Any]):
    """Plain values and tensors that a loop wants in the checkpoint."""

    def state_dict(self) -> dict[str, Any]:
        return dict(self)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.update(state)


class Checkpoint:
    def __init__(self, folder: OutputFolder, world: World) -> None:
        self.folder, self.world = folder, world
        self._kept: dict[str, tuple[Any, bool]] = {}
        self._restored = world.on_main(lambda: read_state(folder.checkpoint) if folder.checkpoint.exists() else {})

    def keep(self, name: str, thing: Kept, per_rank: bool = False) -> Kept:
        """Put a model, optimiser or `Memo` into every checkpoint, and restore it if this run was resumed."""
        self._kept[name] = (thing, per_rank)
        if state := self._restored.pop(name, None):
            thing.load_state_dict(state[self.world.rank] if per_rank else state)  # type: ignore[attr-defined]
        return thing

    def save(self) -> None:
        state = self._restored | {
            name: self.world.gather(send_to_device(thing.state_dict(), "cpu")) if per_rank else thing.state_dict()
            for name, (thing, per_rank) in self._kept.items()
        }

        def write() -> None:
            with self.folder.writing():
                replace_file(self.folder.checkpoint, _serialised(state))

        self.world.on_main(write)


def read_state(path: Path) -> dict[str, Any]:
    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return tensors[value["tensor"]] if "tensor" in value else {key: filled(v) for key, v in value["pairs"]}
        return [filled(item) for item in value] if isinstance(value, list) else value

    try:
        tensors = load(path.read_bytes())
        saved = json.loads(tensors["outline"].numpy().tobytes())
        if (version := saved["format_version"]) not in (1, VERSION):
            raise ValueError(f"its format version is {version}, and this release reads up to {VERSION}")
        return filled(saved["state"]) if version == VERSION else _from_format_1(filled(saved["state"]))
    except Exception as error:
        raise MonkeyError(
            f"Cannot read {path}: {reason(error)}. Start again with {named('overwrite', True)}."
        ) from error


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    state["best"] = state.pop("sound")
    state["log"] = {"history": state["clock"].pop("history")}
    if memo := state.pop("reinforce", None):
        state["shaping"] = {"spans": [memo["span"]], "recent": memo["recent"]}
        state["rewards"] = {"best": memo["best"]}
    return state


def _serialised(state: dict[str, Any]) -> bytes:
    tensors: dict[str, Tensor] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, Tensor):
            tensors[name := str(len(tensors))] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
            return {"tensor": name}
        if isinstance(value, dict):  # as pairs, since JSON would turn an optimiser's integer keys into strings
            return {"pairs": [[key, outline(item)] for key, item in value.items()]}
        return [outline(item) for item in value] if isinstance(value, list | tuple) else value

    text = json.dumps({"format_version": VERSION, "state": outline(state)})
    return save(tensors | {"outline": torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)})
