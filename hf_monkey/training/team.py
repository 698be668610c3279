"""The processes of a run, on Accelerate. With one process, every method here is the obvious thing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather_object
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason

T = TypeVar("T")


class Team:
    def __init__(self, device: str, report_to: Sequence[str] = (), logs: str | None = None) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise MonkeyError("--device cuda was asked for, but torch sees no GPU. Leave it out to use the CPU.")
        # Without cpu=True, processes that torchrun started on CPUs would each think itself alone.
        cpu = device == "cpu" or not torch.cuda.is_available()
        if not cpu and (wanted := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > torch.cuda.device_count():
            raise MonkeyError(f"{wanted} processes need {wanted} GPUs. Start fewer, or pass --device cpu.")
        try:
            self.accelerator = Accelerator(cpu=cpu, log_with=list(report_to) or None, project_dir=logs)
        except ValueError as error:
            raise MonkeyError(f"Accelerate refused to start: {reason(error)}.") from error
        if len(self.accelerator.log_with) < len(set(report_to)):
            raise MonkeyError(f"--report-to {' '.join(report_to)} needs the tracker's package. Install it with pip.")
        self.device = torch.device("cpu") if cpu else self.accelerator.device
        self.rank, self.size = self.accelerator.process_index, self.accelerator.num_processes
        self.is_main = self.rank == 0
        if self.size != int(os.environ.get("WORLD_SIZE", self.size)):
            raise MonkeyError("Accelerate was set up for one process before `train`. Create it with cpu=True.")
        if self.size == 1 and "ACCELERATE_USE_CPU" in os.environ and "MASTER_ADDR" in os.environ:
            raise MonkeyError(
                "`accelerate launch` was asked for several processes, but started only one. "
                "Give it --multi_gpu in place of --cpu, even on CPUs, or use --processes."
            )

    def share(self, total: int) -> int:
        """This process's part of a batch of `total`."""
        return max(len(range(self.rank, total, self.size)), 1)

    def sum(self, values: Tensor) -> Tensor:
        if self.size == 1:
            return values
        with _connected():
            return self.accelerator.reduce(values.to(self.device), "sum")

    def mean(self, total: Tensor | float, count: Tensor | float) -> float:
        """The sum of all processes' `total` over the sum of their `count`."""
        totals, counts = self.sum(torch.tensor([float(total), float(count)], dtype=torch.float64)).tolist()
        return totals / max(counts, 1)

    def gather(self, value: T) -> list[T]:
        """Each process's `value`, by rank."""
        with _connected():
            return gather_object([value])

    def each(self, work: Callable[[], T]) -> list[T]:
        """`gather` of what `work` gives. If it raises a user's error in any process, it does in all."""
        if self.size == 1:
            return [work()]
        results = self.gather(_attempt(work))
        return [_unwrap(result) for result in results]

    def on_main(self, work: Callable[[], T]) -> T:
        """Only the first process does the `work`, but all get its result or its error."""
        if self.size == 1:
            return work()
        result = [_attempt(work) if self.is_main else None]
        with _connected():
            broadcast_object_list(result)
        return _unwrap(result[0])


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except MonkeyError as error:
        return error


def _unwrap(result: Any) -> Any:
    if isinstance(result, MonkeyError):
        raise result
    return result


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise MonkeyError(
            "Another process of this run has died, or cannot be reached.\n"
            "The last saved model is unharmed; pass --resume to go on."
        ) from error
