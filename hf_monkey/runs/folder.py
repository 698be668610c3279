"""The output folder: who may write to it, and how a model gets there without ever being half-written."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hf_monkey.errors import MonkeyError, writing
from hf_monkey.hub.layout import (
    CARD,
    CONFIG,
    DISCRIMINATOR,
    FINAL,
    FINGERPRINTS,
    METRICS,
    MODEL_FILES,
    PRETRAINED,
    RECORD,
    RUN,
    UNFINISHED,
    expanded,
    read_json,
)
from hf_monkey.messages import named

SETTINGS = "settings.yaml"
CURVES = "training.png"
COMPARISON = "quality_diversity.png"
BEST_SAMPLES = "best_samples.jsonl"
CHECKPOINT = "checkpoint.safetensors"
LEDGER = "rewards.jsonl"
_NAMES = (*MODEL_FILES, CARD, RECORD, FINGERPRINTS, SETTINGS, METRICS, CURVES, COMPARISON, BEST_SAMPLES, RUN)
_OURS = {f"{part}{name}" for part in ("", f"{PRETRAINED}/", f"{DISCRIMINATOR}/") for name in _NAMES}


class OutputFolder:
    """While a run lasts, `unfinished/` holds its checkpoint and, if it is to replace a model, its own model too."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = expanded(path)
        self.work = self.path / UNFINISHED
        self.checkpoint = self.work / CHECKPOINT
        self._final = self.path / FINAL
        self._lock = FileLock(self.work / "lock", timeout=0)
        self._identity: dict[str, Any] = {}
        self._replaces = self._published = False

    def check(self, resume: bool, overwrite: bool) -> None:
        """Refuse a folder that this run may not write to, and complete a last write that was cut short."""
        with self.writing():
            nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
            if not nearest.is_dir():
                raise MonkeyError(f"{nearest} is a file. Give a folder with {named('output')}.")
            if nearest != self.path:
                return
            if (self.work / "lock").exists() or self._final.exists():
                self._acquire()
                if completes := self._final.exists():
                    self._install()
                self._unlock(tidy=completes)
            self._check_contents(resume or overwrite)

    def _check_contents(self, may_be_used: bool) -> None:
        if any(self.path.iterdir()) and not may_be_used:
            raise MonkeyError(
                f"{self.path} is not empty. Choose another folder with {named('output')}, "
                f"or pass {named('resume', True)} or {named('overwrite', True)}."
            )
        foreign = [name for name in sorted(_OURS - _files(self.path) - {RUN}) if (self.path / name).exists()]
        if (inside := {path.name for path in self.work.glob("*")}) and not inside & {"lock", RUN}:
            foreign.append(UNFINISHED)
        if (self.path / RUN).exists() and not _files(self.path):
            foreign.append(RUN)
        if foreign:
            raise MonkeyError(
                f"{self.path / foreign[0]} is in the way, and no run of hf-monkey's wrote it. "
                f"Move it, or choose another folder with {named('output')}."
            )

    def earlier_run(self) -> dict[str, Any] | None:
        """The identity of the run that `--resume` would go on with."""
        path = next((folder / RUN for folder in (self.work, self.path) if (folder / RUN).exists()), None)
        return read_json(path) if path else None

    def claim(self, identity: dict[str, Any], resume: bool, started: float) -> None:
        """Lock the folder for a run that was `started` at that time. `identity` has its settings and its corpus."""
        with self.writing():
            self.work.mkdir(parents=True, exist_ok=True)
            self._acquire()
            if started < (self.earlier_run() or {}).get("written", 0) < time.time():
                self._unlock(tidy=not (self.work / RUN).exists())
                raise MonkeyError(
                    f"Another run wrote to {self.path} after this one had started. "
                    f"Choose another folder with {named('output')}."
                )
            self._identity = identity
            if not (resume and (self.work / RUN).exists()):
                self._clear_work()
                self._write_identity(self.work, replaces=(self.path / CONFIG).exists())
        self._replaces = read_json(self.work / RUN)["replaces"]

    @property
    def current(self) -> Path:
        """Where the model of the unfinished run is."""
        return self.work / "model" if self._replaces else self.path

    @contextmanager
    def publishing(self, final: bool = False) -> Iterator[Path]:
        """Gives an empty folder to write into; its files then take their places, each in one step.

        A `final` set of files is first kept whole under one name, from where a kill cannot lose it.
        """
        self._published = True
        with self._staging() as stage:
            stage.mkdir()
            yield stage
            if final:
                self._write_identity(stage, files=sorted(_listed(stage)), finished=True)
            for name in _listed(stage):
                _sync(stage / name)
            if final:
                stage.replace(self._final)
            else:
                self._move(stage, self.current)
        if final:
            self._install()

    def release(self, finished: bool) -> None:
        """Unlock. A run that is finished, or that saved nothing in a new folder, leaves no trace but its model."""
        if self._lock.is_locked:
            self._unlock(tidy=finished or not (self.checkpoint.exists() or self._published or self._replaces))

    def writing(self) -> AbstractContextManager[None]:
        again = f"pass {named('resume', True)}" if self._published or self._replaces else "start again"
        remedy = f"What was saved before is unharmed.\nMake room, or mend the path or its permissions, then {again}."
        return writing(self.path, remedy)

    def _install(self) -> None:
        """Put the final files in the place of all that runs wrote before."""
        with self._staging() as stage:
            shutil.copytree(self._final, stage)
            for name in _listed(stage):
                _sync(stage / name)
            (self.path / CONFIG).unlink(missing_ok=True)  # without it, a mixture of two models cannot be loaded
            for name in _files(self.path) - _listed(stage):
                (self.path / name).unlink(missing_ok=True)
            self._move(stage, self.path)
            (self.work / RUN).unlink(missing_ok=True)
            shutil.rmtree(stage)
            self._final.replace(stage)

    def _move(self, stage: Path, target: Path) -> None:
        """The list of files grows first, so that none of them can be taken for the user's. The config comes last."""
        names, old = _listed(stage), _files(target)
        target.mkdir(exist_ok=True)
        if not names <= old:
            self._write_identity(target, files=sorted(old | names))
        for name in sorted(names, key=lambda name: (name.endswith(CONFIG), name == CONFIG, name)):
            (target / name).parent.mkdir(exist_ok=True)
            (stage / name).replace(target / name)

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        stage = self.work / "stage"
        shutil.rmtree(stage, ignore_errors=True)
        try:
            with self.writing():
                yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _write_identity(self, folder: Path, **more: Any) -> None:
        content = json.dumps({**self._identity, **more, "written": time.time()}, indent=2)
        replace_file(folder / RUN, content.encode(), self.work)

    def _acquire(self) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise MonkeyError(
                f"Another run is writing to {self.path}. Wait for it, or choose another {named('output')}."
            ) from None

    def _unlock(self, tidy: bool) -> None:
        if tidy:
            (self.work / RUN).unlink(missing_ok=True)
            self._clear_work()
        self._lock.release()
        if tidy:
            (self.work / "lock").unlink(missing_ok=True)
            for folder in (self.work, self.path / PRETRAINED, self.path / DISCRIMINATOR, self.path):
                with suppress(OSError):  # only empty ones go
                    folder.rmdir()

    def _clear_work(self) -> None:
        for name in (CHECKPOINT, f"{CHECKPOINT}.new", f"{RUN}.new", LEDGER):
            (self.work / name).unlink(missing_ok=True)
        for name in ("stage", "model"):
            shutil.rmtree(self.work / name, ignore_errors=True)


def replace_file(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Write `path` in one step, by way of a file in the folder `scratch`, or else beside it."""
    new = (scratch or path.parent) / f"{path.name}.new"
    try:
        new.write_bytes(content)
        _sync(new)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _files(folder: Path) -> set[str]:
    """The files that runs wrote to `folder`. Names that no run writes are ignored, whatever the list says."""
    return _OURS.intersection(read_json(folder / RUN).get("files", ())) if (folder / RUN).exists() else set()


def _listed(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
