"""`--processes N`: run a job in N workers on this machine, by torch's launcher."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from types import ModuleType

import dill
import torch
from torch.multiprocessing import ProcessExitedException, start_processes
from tqdm import tqdm

from hf_monkey.errors import Interrupted, MonkeyError, ProcessDied
from hf_monkey.messages import Voice, named, reason, voice
from hf_monkey.runs.signals import on_signals

GRACE = 5.0  # seconds for the other workers to end by themselves after one has died


def launch(job: Callable[[], object], processes: int) -> None:
    """Call `job` in each worker, and raise here what it raised there. It travels by pipe, so no file holds it."""
    try:
        pickled = dill.dumps(job, recurse=True)
    except Exception as error:
        raise MonkeyError(
            f"A reward cannot be sent to other processes: {reason(error)}. Put it in a module, or use torchrun."
        ) from error
    errors, sender = multiprocessing.Pipe(duplex=False)
    # A worker would run the caller's script again, which need not have a guard against that.
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        workers = start_processes(_work, (pickled, processes, free_port(), voice.get(), sender), processes, join=False)
    finally:
        sys.modules["__main__"] = script

    def pass_on(number: int) -> None:
        for worker in workers.processes if os.name == "posix" else ():  # Windows gives Ctrl-C to them itself
            with suppress(ProcessLookupError):
                os.kill(worker.pid, number)

    raised: list[BaseException] = []
    try:
        with on_signals(pass_on):
            while not workers.join(grace_period=GRACE):
                pass
    except ProcessExitedException as error:
        died = ProcessDied(f"A process of this run died: {error}. Pass {named('resume', True)} to go on.")
        raised.append(KeyboardInterrupt() if error.signal_name in ("SIGINT", "SIGTERM") else died)
    while errors.poll():
        raised.append(errors.recv())
    if raised:
        raise min(raised, key=lambda error: isinstance(error, ProcessDied))  # the cause before its effects


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _work(rank: int, pickled: bytes, size: int, port: int, caller: Voice, errors: Connection) -> None:
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": size, "LOCAL_WORLD_SIZE": size, "MASTER_PORT": port}
    os.environ |= {"MASTER_ADDR": "127.0.0.1", **{name: str(value) for name, value in place.items()}}
    torch.set_num_threads(int(os.environ.setdefault("OMP_NUM_THREADS", str(max(torch.get_num_threads() // size, 1)))))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, of whose leak Python would warn
    voice.set(caller)
    try:
        dill.loads(pickled)()
    except (MonkeyError, Interrupted) as error:
        with suppress(BrokenPipeError):  # the launcher was killed
            errors.send(error)
    os._exit(0)  # tearing down a process group can hang once the other workers are gone
