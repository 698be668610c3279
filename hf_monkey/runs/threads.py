"""How many threads training takes.

Threads meet after every operation, so when another program has one's core, all stand still. A run therefore takes
only the cores that are free, provided that this changes no bit of the arithmetic.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import psutil
import torch
from torch import Tensor

from hf_monkey.models.network import GeneratorNetwork
from hf_monkey.models.specs import FIRST_CHAR

MOST = 8  # unless OMP_NUM_THREADS asks for more; a step is too little work to cut finer
INTERVAL = 0.25  # seconds over which the load is measured
TRIED_ROWS = (16, 64)  # of the batches on which two numbers of threads are compared

_current: ContextVar["_Threads | None"] = ContextVar("threads", default=None)


@contextmanager
def flexible_threads() -> Iterator[None]:
    """Within this block, `fit_threads` may change torch's number of threads."""
    before = torch.get_num_threads()
    most = before if "OMP_NUM_THREADS" in os.environ else min(before, MOST)
    torch.set_num_threads(most)
    token = _current.set(_Threads(most) if most > 1 else None)
    try:
        yield
    finally:
        _current.reset(token)
        torch.set_num_threads(before)


def fit_threads(model: GeneratorNetwork, dtype: torch.dtype = torch.float32) -> None:
    """To be called between the steps that train `model`."""
    if threads := _current.get():
        threads.fit(model, dtype)


class _Threads:
    def __init__(self, most: int) -> None:
        self.most, self.since, self.spare = most, time.monotonic(), spare_seconds()
        self.harmless: dict[object, bool] = {}

    def fit(self, model: GeneratorNetwork, dtype: torch.dtype) -> None:
        if (now := time.monotonic()) - self.since < INTERVAL or model.device.type != "cpu":
            return
        spare = spare_seconds()
        # A program that wants a whole core gets only part of one while our threads compete with it.
        wanted = min(max(int((spare - self.spare) / (now - self.since) + 0.4), 1), self.most)
        self.since, self.spare = now, spare
        case = (wanted, dtype, *(weights.shape for weights in model.parameters()))
        if wanted < self.most and case not in self.harmless:
            self.harmless[case] = all(map(torch.equal, *(_gradients(model, dtype, n) for n in (wanted, self.most))))
        if (threads := wanted if self.harmless.get(case) else self.most) != torch.get_num_threads():
            torch.set_num_threads(threads)


def spare_seconds() -> float:
    """A clock of the time that other programs leave on this process's cores."""
    cores = dict(enumerate(psutil.cpu_times(percpu=True)))
    ours = cores.keys() & os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else cores.keys()
    busy = sum(cores[core].user + cores[core].system + getattr(cores[core], "nice", 0) for core in ours)
    return len(ours) * time.monotonic() - busy + time.process_time()


def _gradients(model: GeneratorNetwork, dtype: torch.dtype, threads: int) -> list[Tensor]:
    """On fixed batches. Some libraries cut a sum into a piece for each thread, and so round it differently."""
    torch.set_num_threads(threads)
    vocab, gradients = model.config.vocab_size, list[Tensor]()
    weights = [part for part in model.parameters() if part.requires_grad]
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        for rows in TRIED_ROWS:
            tokens = torch.randint(FIRST_CHAR, vocab, (32, max(min(rows, 2**18 // vocab), 1)))
            with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
                logits = model.read(tokens)[0]
            gradients += torch.autograd.grad(logits.float().logsumexp(-1).sum(), weights)
    return gradients
