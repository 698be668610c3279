"""Works out what a source is, and hands it to its reader."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import datasets

from hf_monkey.corpus import builtin, remote
from hf_monkey.corpus.columns import read_table
from hf_monkey.corpus.formats import SUFFIXES, read_bytes, split_name
from hf_monkey.corpus.reading import Part, Reading, strings
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, suggestion


def read_source(source: Any, options: Reading) -> Iterator[Part]:
    if isinstance(source, str | os.PathLike):
        try:
            yield from _read_named(os.fsdecode(source), options)
        except OSError as error:
            raise MonkeyError(f"Cannot read {error.filename or source}: {error.strerror or error}.") from error
    elif isinstance(source, datasets.Dataset):
        yield _read_dataset(source, Part("the dataset", source.info.dataset_name or "corpus"), options)
    elif isinstance(source, datasets.DatasetDict):
        raise MonkeyError(f"A DatasetDict holds several splits. Pass one of them: {', '.join(map(str, source))}.")
    # A data frame would give its column names, and a set an order that differs from run to run.
    elif isinstance(source, Iterable) and not (
        isinstance(source, bytes | Mapping | set | frozenset) or hasattr(source, "columns")
    ):
        yield from _read_items(list(source), options)
    else:
        raise MonkeyError(
            f"Cannot read a source of type {type(source).__name__}. "
            "Pass a path, a list of strings or a datasets.Dataset."
        )


def _read_items(items: list[Any], options: Reading) -> Iterator[Part]:
    if items and all(isinstance(item, os.PathLike) for item in items):
        for path in items:
            yield from read_source(path, options)
        return
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise MonkeyError(
                f"The item at index {index} of the list is of type {type(item).__name__}. "
                "Pass only strings (the examples) or only pathlib.Path objects (files)."
            )
    yield Part("the list", "corpus", strings(items))


def _read_dataset(dataset: datasets.Dataset, part: Part, options: Reading) -> Part:
    part.label_column = options.label
    # Slicing, unlike `.data`, honours an earlier select, shuffle or filter.
    read_table(dataset.with_format("arrow")[:], part, options.column)
    return part


def _read_named(name: str, options: Reading) -> Iterator[Part]:
    if not name.strip():
        raise MonkeyError("The source's name is empty. Name a file, a folder, a URL, a Hub dataset or a corpus.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on a file called ~notes.txt)
    if name == "-":
        yield read_bytes(sys.stdin.buffer.read(), "standard input", "stdin", options)
    elif remote.is_url(name):
        yield read_bytes(*remote.download(name), options)
    elif path.exists() and not path.is_dir():
        yield read_bytes(path.read_bytes(), name, path.name, options)
    elif builtin.is_builtin(name):
        yield Part(name, name, strings(builtin.read_builtin(name, options.unit)), ["built in"], builtin=True)
    elif path.is_dir():
        yield from _read_folder(path, options)
    elif remote.is_dataset_id(name) and not _looks_local(path):
        dataset, part = remote.load_from_hub(name)
        yield _read_dataset(dataset, part, options)
    else:
        raise _not_found(name, path)


def _read_folder(folder: Path, options: Reading) -> Iterator[Part]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not _is_hidden(path.relative_to(folder)))
    readable = [path for path in files if split_name(path.name)[1] in SUFFIXES]
    if not readable:
        raise MonkeyError(f"The folder {folder} has no {', '.join(SUFFIXES)} files. Name the files to read instead.")
    notes = [count(len(readable), "file")]
    if others := sorted(set(files) - set(readable)):
        notes.append(f"{count(len(others), 'file')} of another kind left out, such as {others[0].name}")
    yield Part(str(folder), folder.resolve().name, notes=notes)
    for path in readable:
        yield read_bytes(path.read_bytes(), str(path), path.name, options)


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
    hint = hint or suggestion(family.lower(), builtin.NAMES).replace("?", f"{colon}{choice}?")
    return MonkeyError(
        f"There is no file, folder or built-in corpus called {name}.{hint}\n"
        "The built-in corpora are words, words:LANGUAGE, hamlet, shakespeare and shakespeare:PLAY."
    )
