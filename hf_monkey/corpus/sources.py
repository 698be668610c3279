"""Works out what a source is, and hands it to its reader."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from hf_monkey.corpus import builtin, remote
from hf_monkey.corpus.formats import SUFFIXES, read_bytes, split_name
from hf_monkey.corpus.reading import Part, Reading
from hf_monkey.corpus.typed import read_dataset
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, quote, suggestion

_LONGEST_NAME = 255  # of a file, as file systems have it


def read_source(source: Any, reading: Reading) -> Iterator[Part]:
    datasets = sys.modules.get("datasets")  # slow to import, and whoever passes a dataset has done so
    if isinstance(source, str | os.PathLike):
        try:
            yield from _read_named(os.fsdecode(source), reading)
        except OSError as error:
            raise MonkeyError(f"Cannot read {error.filename or source}: {error.strerror or error}.") from error
    elif datasets and isinstance(source, datasets.Dataset):
        name = source.info.dataset_name
        part = Part("the dataset", name or "corpus", named=bool(name))
        read_dataset(source, part, reading)
        yield part
    elif datasets and isinstance(source, datasets.DatasetDict):
        raise MonkeyError(f"A DatasetDict holds several splits. Pass one of them: {', '.join(map(str, source))}.")
    # A data frame would give its column names, and a set an order that differs from run to run.
    elif isinstance(source, Iterable) and not (
        isinstance(source, bytes | Mapping | set | frozenset) or hasattr(source, "columns")
    ):
        yield from _read_items(list(source), reading)
    else:
        raise MonkeyError(
            f"Cannot read a source of type {type(source).__name__}. "
            "Pass a path, a list of strings or a datasets.Dataset."
        )


def _read_items(items: list[Any], reading: Reading) -> Iterator[Part]:
    if items and all(isinstance(item, os.PathLike) for item in items):
        for path in items:
            yield from read_source(path, reading)
        return
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise MonkeyError(
                f"The item at index {index} of the list is of type {type(item).__name__}. "
                "Pass only strings (the examples) or only pathlib.Path objects (files)."
            )
    yield Part("the list", "corpus", items, named=False)


def _read_named(name: str, reading: Reading) -> Iterator[Part]:
    if not name.strip():
        raise MonkeyError("The source's name is empty. Name a file, a folder, a URL, a Hub dataset or a corpus.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on a file called ~notes.txt)
    if name == "-":
        yield replace(read_bytes(sys.stdin.buffer.read(), "standard input", "stdin", reading), named=False)
    elif remote.is_url(name):
        yield read_bytes(*remote.download(name), reading)
    elif len(name.splitlines()) > 1 or name.endswith("\n") or any(len(step) > _LONGEST_NAME for step in path.parts):
        raise MonkeyError(
            f"The source {quote(name)} looks like a text, not like the name of a file. "
            "Give the file's name or, in Python, a list of strings, such as text.splitlines()."
        )
    elif path.exists() and not path.is_dir():
        yield read_bytes(path.read_bytes(), name, path.name, reading)
    elif builtin.is_builtin(name):
        yield Part(name, name, builtin.read_builtin(name, reading.unit), ["built in"], builtin=True)
    elif path.is_dir():
        yield from _read_folder(path, reading)
    elif remote.is_dataset_id(name) and not _looks_local(path):
        dataset, part = remote.load_from_hub(name)
        read_dataset(dataset, part, reading)
        yield part
    else:
        raise _not_found(name, path)


def _read_folder(folder: Path, reading: Reading) -> Iterator[Part]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not _is_hidden(path.relative_to(folder)))
    readable = [path for path in files if split_name(path.name)[1] in SUFFIXES]
    if not readable:
        raise MonkeyError(f"The folder {folder} has no {', '.join(SUFFIXES)} files. Name the files to read instead.")
    notes = [count(len(readable), "file")]
    if others := sorted(set(files) - set(readable)):
        notes.append(f"{count(len(others), 'file')} of another kind left out, such as {others[0].name}")
    yield Part(str(folder), folder.resolve().name, notes=notes)
    for path in readable:
        yield read_bytes(path.read_bytes(), str(path), path.name, reading)


def _is_hidden(path: PurePath) -> bool:
    """Dot files, and the lock files that Excel leaves beside an open workbook."""
    return any(part.startswith((".", "~$")) for part in path.parts)


def _looks_local(path: Path) -> bool:
    return path.parent.is_dir() or split_name(path.name)[1] in SUFFIXES


def _not_found(name: str, path: Path) -> MonkeyError:
    neighbours = {other.name: other for other in path.parent.iterdir()} if path.parent.is_dir() else {}
    hint = suggestion(path.name, neighbours)
    if name != path.name or path.suffix:
        return MonkeyError(f"There is no file or folder {name}.{hint or ' Check the path.'}")
    family, colon, choice = name.partition(":")
    if not hint and family not in builtin.NAMES:
        hint = suggestion(family.lower(), builtin.NAMES).replace("?", f"{colon}{choice}?")
    return MonkeyError(
        f"There is no file, folder or built-in corpus called {name}.{hint}\n"
        "The built-in corpora are words, words:LANGUAGE, hamlet, shakespeare and shakespeare:PLAY."
    )
