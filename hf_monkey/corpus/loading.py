"""`load_corpus` and the `Corpus` that it returns, and the two readers that keep every row."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from hf_monkey.corpus.columns import fold
from hf_monkey.corpus.examples import Cleaner, one_line
from hf_monkey.corpus.labels import Labeller
from hf_monkey.corpus.reading import Part, Reading
from hf_monkey.corpus.sources import read_source
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named
from hf_monkey.text.examples import clean

if TYPE_CHECKING:
    import datasets

Source: TypeAlias = Union[str, os.PathLike, Sequence[str], Sequence[os.PathLike], "datasets.Dataset"]

_MOST_COLUMNS = 50


@dataclass(frozen=True)
class Corpus:
    """Clean, distinct examples in the order in which they were first seen.

    Attributes:
        texts: The examples. With labels, a text comes once for each label that it has.
        name: A name after the first source, safe to use for a folder.
        builtins: The names of the built-in corpora read, or None if any source was something else.
        summary: What was read, left out and changed, for people to read.
        labels: The label of each of `texts`, or None if no labels were asked for.
    """

    texts: list[str]
    name: str
    builtins: tuple[str, ...] | None
    summary: str
    labels: list[str] | None = None

    def __repr__(self) -> str:
        return f"<Corpus {self.name} of {count(len(self.texts), 'example')}>"

    @cached_property
    def dataset(self) -> datasets.Dataset:
        """The examples as a dataset in memory, with the column `text`, and `label` if there are labels."""
        import datasets

        return datasets.Dataset.from_dict({"text": self.texts} | ({"label": self.labels} if self.labels else {}))


@dataclass(frozen=True)
class Rows:
    """The clean text of each row of the input, in order. A blank row gives an empty string."""

    texts: list[str]
    summary: str


def load_corpus(
    *sources: Source,
    column: str | int | None = None,
    encoding: str | None = None,
    unit: str = "line",
    separator: str | None = None,
    label: str | int | None = None,
    label_by_file: bool = False,
) -> Corpus:
    """Read sources into one corpus.

    Args:
        sources: A string or path names a file, a folder, `-` (standard input), a URL, a Hub dataset or a built-in
            corpus. A list of strings or a `datasets.Dataset` holds the examples; a list of paths is several files.
        column: The column of a table, by name or by position from 1.
        encoding: The encoding of text files. It is detected if not given.
        unit: What one example is: a `line`, a `word`, a `paragraph` or a `passage`.
        separator: What parts the fields or items of a text file; `none` keeps its lines whole.
        label: The column that holds each example's label.
        label_by_file: Label each example with the stem of its file's name.

    Raises:
        MonkeyError: A source is missing, unreadable, empty, ambiguous or past a limit.
    """
    reading = Reading(column, encoding, unit, separator, label, label_by_file)
    cleaner = Cleaner(unit)
    labeller = Labeller(cleaner) if label is not None or label_by_file else None
    distinct: dict[Any, None] = {}
    parts: list[Part] = []
    seen = 0
    for source in _some(sources):
        seen_before, parts_before = seen, len(parts)
        for part in _read(source, reading):
            for batch in labeller.examples(part) if labeller else cleaner.examples(part.cells, part.where):
                distinct.update(dict.fromkeys(batch))
                seen += len(batch)
            parts.append(part.emptied())
        if seen == seen_before:
            raise _no_examples(parts[parts_before:])

    lines = [
        f"{count(len(distinct), 'example')}, {count(len(cleaner.characters), 'distinct character')}; "
        f"{count(seen - len(distinct), 'repeat')} and {count(cleaner.tally['blank'], 'blank')} left out"
        + cleaner.changes(),
        *_source_lines(parts),
    ]
    texts, labels = list(distinct), None
    if labeller:
        labels, line = labeller.finish([key for _, key in distinct])
        texts = [text for text, _ in distinct]
        lines.append(line)
    builtins = tuple(part.name for part in parts) if all(part.builtin for part in parts) else None
    return Corpus(texts, _folder_name(parts[0].name), builtins, "\n".join(lines), labels)


def load_rows(
    *sources: Source,
    column: str | int | None = None,
    encoding: str | None = None,
    unit: str = "line",
    separator: str | None = None,
) -> Rows:
    """Read sources as `load_corpus` does, but keep repeats and blanks, so that results line up with the input.

    By line, a cell with line breaks is still one row, in which they become spaces. Other units cut it as usual.
    """
    reading, cleaner = Reading(column, encoding, unit, separator), Cleaner(unit)
    texts: list[str] = []
    parts: list[Part] = []
    for source in _some(sources):
        for part in _read(source, reading):
            if unit == "line":
                pieces = [one_line(cell or "") for cell in part.cells]
            else:
                pieces = [piece for cell in part.cells for piece in cleaner.cut(cell or "")]
            texts += cleaner.clean(pieces, part.where)
            parts.append(part.emptied())
    if not any(texts):
        raise _no_examples(parts)
    line = f"{count(len(texts), 'row')}, {texts.count(''):,} of them blank{cleaner.changes()}"
    return Rows(texts, "\n".join([line, *_source_lines(parts)]))


def load_columns(
    source: Source, headings: Sequence[str], encoding: str | None = None, separator: str | None = None
) -> dict[str, list[str]]:
    """Every column of the first table in `source`, as clean cells of one line, with blanks kept.

    The keys are the header's names in lower case or, without a header, "1", "2" and so on. A row that has one of
    `headings` is taken for the header.
    """
    reading, cleaner = Reading(1, encoding, "line", separator, headings=tuple(headings)), Cleaner("line")
    for part in _read(source, reading):
        if not part.cells:
            continue
        columns = [(name, read()) for name, read in part.columns[:_MOST_COLUMNS]]
        columns = columns or [("", [cell or "" for cell in part.cells])]
        if len({len(cells) for _, cells in columns}) > 1:
            raise MonkeyError(f"The columns of {part.where} differ in length. Give one value for each row and column.")
        return {
            fold(name) or str(number): cleaner.clean(list(map(one_line, cells)), part.where)
            for number, (name, cells) in enumerate(columns, start=1)
        }
    raise MonkeyError("The source is empty or blank. Give a table.")


def _read(source: Source, reading: Reading) -> Iterator[Part]:
    for part in read_source(source, reading):
        if reading.label_by_file and not part.named:
            raise MonkeyError(f"{named('label_by_file')} needs files, and {part.where} has no name. Give files.")
        if reading.label_by_file:
            part.labels = part.name
        elif reading.label is not None and part.labels is None and part.cells:
            raise MonkeyError(
                f"There is no column {reading.label!r} in {part.where}, which is not a table. "
                f"Give a table, or one file for each label and {named('label_by_file')}."
            )
        yield part


def _some(sources: Sequence[Source]) -> Sequence[Source]:
    if not sources:
        raise MonkeyError("No source was given. Name a file, a folder, a URL, a Hub dataset or a built-in corpus.")
    return sources


def _no_examples(parts: list[Part]) -> MonkeyError:
    notes = "; ".join(parts[0].notes)
    where = parts[0].where + (" and the rest" if len(parts) > 1 else f" ({notes})" if "column" in notes else "")
    return MonkeyError(f"No examples in {where}: it is empty or blank. Give a source with one example a line.")


def _source_lines(parts: list[Part]) -> list[str]:
    """A line for each way in which sources were read, so that a folder of like files takes one."""
    alike: dict[str, list[str]] = {}
    for part in parts:
        alike.setdefault("; ".join(part.notes), []).append(part.where)
    lines = []
    for note, names in alike.items():
        shown = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {count(len(names) - 1, 'other')}"
        lines.append(f"  {shown}: {note}" if note else f"  {shown}")
    return lines


def _folder_name(name: str) -> str:
    # Fifty characters of up to four bytes each stay within the 255 bytes that file systems allow.
    return re.sub(r"[^\w.-]+", "-", clean(name))[:50].strip(".-") or "corpus"
