"""`load_corpus` and the `Corpus` that it returns."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, Union

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count
from hf_monkey.text.examples import UNITS, clean

if TYPE_CHECKING:
    import datasets

Source: TypeAlias = Union[str, os.PathLike, Sequence[str], Sequence[os.PathLike], "datasets.Dataset"]


@dataclass(frozen=True)
class Corpus:
    """Clean, distinct examples in the order in which they were first seen.

    Attributes:
        dataset: The examples, in memory, in the one column `text`.
        name: A name after the first source, safe to use for a folder.
        builtins: The names of the built-in corpora read, or None if any source was something else.
        summary: What was read, left out and changed, for people to read.
    """

    dataset: datasets.Dataset
    name: str
    builtins: tuple[str, ...] | None
    summary: str

    @cached_property
    def texts(self) -> list[str]:
        """The examples as a list."""
        return self.dataset.data.column("text").to_pylist()


def load_corpus(
    *sources: Source, column: str | int | None = None, encoding: str | None = None, unit: str = "line"
) -> Corpus:
    """Read sources into one corpus.

    Args:
        sources: A string or path names a file, a folder, `-` (standard input), a URL, a Hub dataset or a built-in
            corpus. A list of strings or a `datasets.Dataset` holds the examples; a list of paths is several files.
        column: The column of a table, by name or by position from 1.
        encoding: The encoding of text files. It is detected if not given.
        unit: What one example is: a `line`, a `word` or a `paragraph`.

    Raises:
        MonkeyError: A source is missing, unreadable, empty, ambiguous or past a limit.
    """
    if not sources:
        raise MonkeyError("No source was given. Name a file, a folder, a URL, a Hub dataset or a built-in corpus.")
    if unit not in UNITS:
        raise MonkeyError(f"Unknown --unit {unit!r}. Choose from: {', '.join(UNITS)}.")

    from hf_monkey.corpus.examples import Examples
    from hf_monkey.corpus.reading import Options
    from hf_monkey.corpus.sources import read_source

    examples = Examples(unit)
    names, builtins, notes = [], [], []
    for source in sources:
        before = examples.seen
        labels = []
        for part in read_source(source, Options(column, encoding, unit)):
            examples.add(part.cells, part.label)
            names.append(part.name)
            builtins.append(part.builtin)
            labels.append(part.label)
            notes.append((part.label, "; ".join(part.notes)))
        if examples.seen == before:
            label = labels[0] if len(labels) == 1 else f"{labels[0]} and the rest"
            read_as = f" ({notes[-1][1]})" if len(labels) == 1 and "column" in notes[-1][1] else ""
            raise MonkeyError(
                f"No examples in {label}{read_as}: it is empty or blank. Give a source with one example a line."
            )

    dataset, tally = examples.finish()
    return Corpus(
        dataset=dataset,
        name=_folder_name(names[0]),
        builtins=tuple(names) if all(builtins) else None,
        summary="\n".join([tally, *_source_lines(notes)]),
    )


def _source_lines(notes: list[tuple[str, str]]) -> list[str]:
    """A line for each way in which sources were read, so that a folder of like files takes one."""
    alike: dict[str, list[str]] = {}
    for label, note in notes:
        alike.setdefault(note, []).append(label)
    lines = []
    for note, labels in alike.items():
        shown = ", ".join(labels) if len(labels) <= 3 else f"{labels[0]} and {count(len(labels) - 1, 'other')}"
        lines.append(f"  {shown}: {note}" if note else f"  {shown}")
    return lines


def _folder_name(name: str) -> str:
    # Fifty characters of up to four bytes each stay within the 255 bytes that file systems allow.
    return re.sub(r"[^\w.-]+", "-", clean(name))[:50].strip(".-") or "corpus"
