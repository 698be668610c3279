"""`--processes N`: start N workers on this machine, and wait for them. Run as a module, this file is a worker."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import dill

from hf_monkey.errors import Interrupted, MonkeyError
from hf_monkey.messages import reason
from hf_monkey.training.signals import on_signals

GRACE = 5.0  # seconds for the other workers to end by themselves after one has failed


def launch(work: Callable[[], object], processes: int) -> None:
    """Call `work` in each worker, and raise here what it raised there."""
    try:
        job = dill.dumps(work, recurse=True)
    except Exception as error:
        raise MonkeyError(
            f"A reward cannot be sent to other processes: {reason(error)}. Put it in a module, or use torchrun."
        ) from error
    shared = {
        "OMP_NUM_THREADS": str(max((os.cpu_count() or 1) // processes, 1)),
        **os.environ,
        "PYTHONPATH": os.pathsep.join(path or str(Path.cwd()) for path in [*sys.path, ""]),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
        "WORLD_SIZE": str(processes),
        "LOCAL_WORLD_SIZE": str(processes),
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job").write_bytes(job)
        workers = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, folder],
                env={**shared, "RANK": str(rank), "LOCAL_RANK": str(rank)},
                stdin=subprocess.PIPE,
            )
            for rank in range(processes)
        ]
        try:
            stopped = _wait(workers)
        finally:
            for worker in workers:
                worker.kill()
                worker.communicate()
        for outcome in sorted(Path(folder).glob("error*")):
            raise dill.loads(outcome.read_bytes())
    if any(codes := [worker.returncode for worker in workers]):
        if stopped:
            raise KeyboardInterrupt
        raise MonkeyError(f"A process of this run died (exit statuses {codes}). Pass --resume to go on.")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _wait(workers: list[subprocess.Popen[bytes]]) -> bool:
    """Pass signals on until all have ended, or one has failed and the rest hang. Says if there was a signal."""
    received = []

    def pass_on(number: int) -> None:
        received.append(number)
        for worker in workers:
            worker.send_signal(number)

    deadline = float("inf")
    with on_signals(pass_on):
        while None in (codes := [worker.poll() for worker in workers]) and time.monotonic() < deadline:
            if any(codes):
                deadline = min(deadline, time.monotonic() + GRACE)
            time.sleep(0.02)
    return bool(received)


def _work(folder: Path) -> None:
    def die_with_parent() -> None:
        os.read(0, 1)
        shutil.rmtree(folder, ignore_errors=True)  # the job holds the corpus
        os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        dill.loads((folder / "job").read_bytes())()
    except (MonkeyError, Interrupted) as error:
        with suppress(OSError):
            (folder / f"error{os.environ['RANK']}").write_bytes(dill.dumps(error))
        os._exit(1)
    os._exit(0)  # tearing down a process group can hang once the other workers are gone


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
