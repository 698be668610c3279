"""CUDA graphs. These models are so small that a GPU finishes an operation long before Python can ask for the next."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

REMEMBERED = 32  # the latest kinds of call to a function

Result = TypeVar("Result")
_lock = threading.RLock()  # a process can record only one graph at a time, and a graph has one set of inputs


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    result: Any


class Graphed(Generic[Result]):
    """Calls `work`, and gives its result without gradients.

    On a GPU, the second call with arguments of some shapes records its operations, and later ones replay them in one
    go. The Python of `work` does not run then, so it may not look at a tensor's values. Whatever differs between calls
    must be an argument, or a tensor that is changed in place, as weights are. Tuples and dataclasses may hold tensors.
    """

    def __init__(self, work: Callable[..., Result], enabled: bool = True) -> None:
        self.work, self.enabled = work, enabled
        self._recordings: OrderedDict[object, _Recording | None] = OrderedDict()

    def __call__(self, *arguments: Any) -> Result:
        if not self.enabled:
            return _mapped(self.work(*arguments), Tensor.detach)
        tensors: list[Tensor] = []

        def shape_of(tensor: Tensor) -> object:
            tensors.append(tensor)
            return tensor.shape, tensor.dtype, tensor.device

        kind = _mapped(arguments, shape_of, _addresses)
        with _lock, torch.cuda.device(tensors[0].device):
            if kind not in self._recordings:  # the libraries and optimisers set themselves up in a plain call
                self._recordings[kind] = None
                if len(self._recordings) > REMEMBERED:
                    self._recordings.popitem(last=False)
                return _mapped(self.work(*arguments), Tensor.detach)
            recording = self._recordings[kind] = self._recordings[kind] or self._record(arguments)
            self._recordings.move_to_end(kind)
            torch._foreach_copy_(recording.inputs, tensors)
            recording.graph.replay()
            return _mapped(recording.result, Tensor.clone)

    def _record(self, arguments: tuple[Any, ...]) -> _Recording:
        inputs: list[Tensor] = []

        def input_like(tensor: Tensor) -> Tensor:
            inputs.append(torch.empty_like(tensor))
            return inputs[-1]

        # The graphs can share their memory, as none runs until another's result is copied out.
        pool = next((other.graph.pool() for other in self._recordings.values() if other), None)
        graph, learns, collects = torch.cuda.CUDAGraph(), torch.is_grad_enabled(), gc.isenabled()
        gc.disable()  # freeing another graph would spoil the recording
        try:
            # What torch makes for its first graph serves all later ones, so it must not be made in inference mode.
            with torch.inference_mode(False), torch.set_grad_enabled(learns):
                stand_ins = _mapped(arguments, input_like)
                with torch.cuda.graph(graph, pool, _stream(inputs[0].device), capture_error_mode="thread_local"):
                    return _Recording(graph, inputs, _mapped(self.work(*stand_ins), Tensor.detach))
        finally:
            if collects:
                gc.enable()


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def _addresses(value: object) -> object:
    """A module is not copied, so a graph holds only for as long as its tensors stay where they are."""
    return (value, *map(Tensor.data_ptr, value.state_dict().values())) if isinstance(value, nn.Module) else value


def _mapped(value: Any, change: Callable[[Tensor], object], other: Callable[[object], object] = lambda x: x) -> Any:
    """`value` with each of its tensors changed, and each of its other parts passed through `other`."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, tuple):
        return tuple(_mapped(part, change, other) for part in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _mapped(getattr(value, f.name), change, other) for f in fields(value)})
    return other(value)
