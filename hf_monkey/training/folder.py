"""The output folder: who may write to it, and how a model gets there without ever being half-written."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import CARD, CONFIG, DISCRIMINATOR, FINGERPRINTS, MODEL_FILES, PRETRAINED, RECORD, read_json
from hf_monkey.messages import reason

RUN = "run.json"  # which run wrote the folder, and which files
SETTINGS = "settings.yaml"
METRICS = "metrics.jsonl"
CURVES = "training.png"
COMPARISON = "quality_diversity.png"
BEST_SAMPLES = "best_samples.jsonl"
UNFINISHED = "unfinished"
CHECKPOINT = "checkpoint.safetensors"
_NAMES = (*MODEL_FILES, CARD, RECORD, FINGERPRINTS, SETTINGS, METRICS, CURVES, COMPARISON, BEST_SAMPLES, RUN)
_OURS = {f"{part}{name}" for part in ("", f"{PRETRAINED}/", f"{DISCRIMINATOR}/") for name in _NAMES}


class OutputFolder:
    """While a run lasts, `unfinished/` holds its checkpoint and, if it is to replace a model, its own model too."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.work = self.path / UNFINISHED
        self.checkpoint = self.work / CHECKPOINT
        self._lock = FileLock(self.work / "lock", timeout=0)
        self.identity: dict[str, Any] = {}
        self.replaces = self._published = False

    def check(self, resume: bool, overwrite: bool) -> None:
        """Refuse a folder that this run may not write to."""
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise MonkeyError(f"{self.path} is a file. Give a folder with -o.")
        if (self.work / "lock").exists():
            self._acquire()
            self._lock.release()
        if any(self.path.iterdir()) and not (resume or overwrite):
            raise MonkeyError(
                f"{self.path} is not empty. Choose another folder with -o, or pass --resume or --overwrite."
            )
        foreign = [name for name in sorted(_OURS - _files(self.path) - {RUN}) if (self.path / name).exists()]
        if (inside := {path.name for path in self.work.glob("*")}) and not inside & {"lock", RUN}:
            foreign.append(UNFINISHED)
        if (self.path / RUN).exists() and not _files(self.path):
            foreign.append(RUN)
        if foreign:
            raise MonkeyError(
                f"{self.path / foreign[0]} is in the way, and no run of hf-monkey's wrote it. "
                "Move it, or choose another folder with -o."
            )

    def earlier_run(self) -> dict[str, Any] | None:
        """The identity of the run that `--resume` would go on with."""
        path = next((folder / RUN for folder in (self.work, self.path) if (folder / RUN).exists()), None)
        return read_json(path) if path else None

    def claim(self, identity: dict[str, Any], resume: bool) -> None:
        """Lock the folder for a run. `identity` has its settings and a digest of its corpus."""
        with writing(self.path):
            self.work.mkdir(parents=True, exist_ok=True)
            self._acquire()
            if not (resume and (self.work / RUN).exists()):
                self._clear_work()
                _replace_json(self.work / RUN, {**identity, "replaces": (self.path / CONFIG).exists()})
        self.identity = identity
        self.replaces = read_json(self.work / RUN)["replaces"]

    @property
    def current(self) -> Path:
        """Where the model of the unfinished run is."""
        return self.work / "model" if self.replaces else self.path

    @contextmanager
    def publishing(self, final: bool = False) -> Iterator[Path]:
        """Gives an empty folder to write into; its files then take their places, each in one step.

        A `final` set of files is complete, so whatever else a run wrote to the folder is removed.
        """
        stage, target = self.work / "stage", self.path if final else self.current
        shutil.rmtree(stage, ignore_errors=True)
        self._published = True
        try:
            with writing(self.path):
                stage.mkdir()
                yield stage
                names = {path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()}
                for name in names:
                    _sync(stage / name)
                old = _files(target)
                target.mkdir(exist_ok=True)
                if not names <= old:
                    _replace_json(target / RUN, {**self.identity, "files": sorted(old | names)}, self.work)
                if final and self.replaces:  # without its config, a mixture of two models cannot be loaded
                    (target / CONFIG).unlink(missing_ok=True)
                for name in old - names if final else ():
                    (target / name).unlink(missing_ok=True)
                for name in sorted(names, key=lambda name: (name.endswith(CONFIG), name == CONFIG)):
                    (target / name).parent.mkdir(exist_ok=True)
                    (stage / name).replace(target / name)
                if final:
                    _replace_json(target / RUN, {**self.identity, "files": sorted(names), "finished": True}, self.work)
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def release(self, finished: bool) -> None:
        """Unlock. A run that is finished, or that saved nothing, leaves no trace of itself but the model."""
        if not self._lock.is_locked:
            return
        if tidy := finished or not (self.checkpoint.exists() or self._published):
            (self.work / RUN).unlink(missing_ok=True)
            self._clear_work()
        self._lock.release()
        if tidy:
            (self.work / "lock").unlink(missing_ok=True)
            for folder in (self.work, self.path / PRETRAINED, self.path / DISCRIMINATOR, self.path):
                with suppress(OSError):  # only empty ones go
                    folder.rmdir()

    def _acquire(self) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise MonkeyError(f"Another run is writing to {self.path}. Wait for it, or choose another -o.") from None

    def _clear_work(self) -> None:
        for name in (CHECKPOINT, f"{CHECKPOINT}.new", f"{RUN}.new"):
            (self.work / name).unlink(missing_ok=True)
        for name in ("stage", "model"):
            shutil.rmtree(self.work / name, ignore_errors=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A failed write, such as to a full disk, as an error for the user."""
    try:
        yield
    except Exception as error:
        # safetensors and tokenizers report the system's errors in classes of their own.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        raise MonkeyError(
            f"Cannot write to {path}: {reason(error)}.\n"
            "What was saved before is unharmed. Make room or mend the permissions, then pass --resume."
        ) from error


def replace_file(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Write `path` in one step, by way of a file in the folder `scratch`, or else beside it."""
    new = (scratch or path.parent) / f"{path.name}.new"
    try:
        new.write_bytes(content)
        _sync(new)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def _replace_json(path: Path, content: object, scratch: Path | None = None) -> None:
    replace_file(path, json.dumps(content, indent=2).encode(), scratch)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _files(folder: Path) -> set[str]:
    """The files that runs wrote to `folder`. Names that no run writes are ignored, whatever the list says."""
    return _OURS.intersection(read_json(folder / RUN).get("files", ())) if (folder / RUN).exists() else set()
