"""The processes of a run, on Accelerate. With a world size of one, every method here is the obvious thing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather_object
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.errors import Interrupted, MonkeyError, ProcessDied
from hf_monkey.messages import named, reason
from hf_monkey.models.network_lstm import has_bfloat16_kernels

T = TypeVar("T")


class World:
    def __init__(self, device: str) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.is_main = self.rank == 0
        self.device = _device(device)
        if self.size == 1 and "ACCELERATE_USE_CPU" in os.environ and "MASTER_ADDR" in os.environ:
            raise MonkeyError(
                "`accelerate launch` was asked for several processes, but started only one. "
                f"Give it --multi_gpu in place of --cpu, even on CPUs, or use {named('processes')}."
            )
        # The first Accelerator fixes the device of all later ones, so a run that is alone makes none.
        if self.size > 1:
            try:  # without cpu=True, processes that torchrun started on CPUs would each think itself alone
                self._accelerator = Accelerator(cpu=self.device.type == "cpu")
            except ValueError as error:
                raise MonkeyError(f"Accelerate refused to start: {reason(error)}.") from error
            if (self._accelerator.num_processes, self._accelerator.device.type) != (self.size, self.device.type):
                raise MonkeyError(
                    "Accelerate was set up for another device or number of processes before `train`. "
                    "On CPUs, create it with cpu=True."
                )

    def share(self, total: int) -> int:
        """This process's part of a batch of `total`."""
        return max(len(range(self.rank, total, self.size)), 1)

    def part_of(self, batch: Tensor) -> Tensor:
        """This process's columns of `batch` [time, rows]."""
        return batch[:, self.rank :: self.size]

    def sum(self, values: Tensor) -> Tensor:
        if self.size == 1:
            return values
        with _connected():
            return self._accelerator.reduce(values.to(self.device), "sum")

    def sum_numbers(self, numbers: Sequence[float]) -> Sequence[float]:
        return numbers if self.size == 1 else self.sum(torch.tensor(numbers, dtype=torch.float64)).tolist()

    def mean(self, total: Tensor | float, count: Tensor | float) -> float:
        """The sum of all processes' `total` over the sum of their `count`."""
        totals, counts = self.sum_numbers([float(total), float(count)])
        return totals / max(counts, 1)

    def ratio(self, total: Tensor, count: Tensor) -> Tensor:
        """`mean` as a tensor, for which nothing waits on a GPU."""
        total, count = self.sum(torch.stack([total.double(), count.double()]))
        return (total / count.clamp(min=1)).float()

    def mean_row(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of all processes' `rows` [texts, width], and their number."""
        sums = self.sum(F.pad(rows.sum(0), (0, 1), value=len(rows)))
        return sums[:-1] / sums[-1], sums[-1]

    def gather(self, value: T) -> list[T]:
        """Each process's `value`, by rank."""
        if self.size == 1:
            return [value]
        with _connected():
            return gather_object([value])

    def each(self, work: Callable[[], T]) -> list[T]:
        """`gather` of what `work` gives. If it raises a user's error in any process, it does in all."""
        return [_unwrap(result) for result in self.gather(_attempt(work))]

    def on_main(self, work: Callable[[], T]) -> T:
        """Only the first process does the `work`, but all get its result or its error."""
        result = [_attempt(work) if self.is_main else None]
        if self.size > 1:
            with _connected():
                broadcast_object_list(result)
        return _unwrap(result[0])


def precision_for(wanted: str, device: torch.device) -> torch.dtype:
    """bfloat16 is the default only on CPUs that have instructions for it; on others it is far slower."""
    on_cpu = device.type == "cpu"
    possible = not on_cpu or has_bfloat16_kernels()
    if wanted == "bf16" and not possible:
        raise MonkeyError(f"This CPU cannot train in bfloat16. Leave out {named('precision')}.")
    quick = on_cpu and any(torch.cpu.get_capabilities().get(key) for key in ("avx512_bf16", "amx_bf16"))
    quick = quick or os.environ.get("ACCELERATE_MIXED_PRECISION") == "bf16"
    return torch.bfloat16 if wanted == "bf16" or (wanted == "auto" and possible and quick) else torch.float32


def _device(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise MonkeyError(f"{named('device', 'cuda')} was asked for, but torch sees no GPU. Leave it out.")
    if wanted == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    if (here := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > torch.cuda.device_count():
        raise MonkeyError(f"{here} processes need {here} GPUs. Start fewer, or pass {named('device', 'cpu')}.")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except (MonkeyError, Interrupted) as error:
        return error


def _unwrap(result: Any) -> Any:
    if isinstance(result, MonkeyError | Interrupted):
        raise result
    return result


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise ProcessDied(
            "Another process of this run has died, or cannot be reached.\n"
            f"The last saved model is unharmed; pass {named('resume', True)} to go on."
        ) from error
