"""Chooses the columns that hold the examples and their labels, whatever the format of the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hf_monkey.corpus.reading import Part, Reading, Wanted
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, quote
from hf_monkey.text.examples import clean

ALL = "all"  # stands for every column of text
SAMPLE = 200  # cells that tell what a column holds
_PREFERRED = ("text", "name")
_FIGURE = re.compile(r"\W*\d[\d\WeETZ]*|(?i:true|false)")
_GAPS = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")


@dataclass
class Column:
    name: str  # empty if the table has no header; dots join the keys of nested data
    sample: list[str]  # the first cells that hold anything


def fold(name: str) -> str:
    """A column's name without the differences that people overlook."""
    return re.sub(r"[\s_-]+", " ", clean(name).casefold())


def is_figure(cell: str) -> bool:
    """Whether a cell is a number, an amount, a date or a truth value."""
    return _FIGURE.fullmatch(cell) is not None


def is_gap(cell: str) -> bool:
    """Whether a cell could stand for a missing figure."""
    return cell.casefold() in _GAPS


def are_figures(cells: Sequence[str]) -> bool:
    known = [cell for cell in cells if not is_gap(cell)]
    return 2 * sum(map(is_figure, known)) > len(known)


def position(wanted: Wanted) -> int | None:
    return int(wanted) if wanted is not None and re.fullmatch("[0-9]{1,9}", str(wanted)) else None


def choose(columns: list[Column], part: Part, reading: Reading) -> tuple[list[int], int | None]:
    """The indices of the columns of examples, of which there is one unless all are asked for, and of the labels."""

    def refusal(cause: str, option: str, other: str = "") -> MonkeyError:
        return MonkeyError(f"{cause}. Choose one with {named(option)}, by name or position{other}:\n{_listed(columns)}")

    def title(index: int) -> str:
        return quote(columns[index].name) if columns[index].name else str(index + 1)

    label = None
    if reading.label is not None:
        meant = _meant(columns, reading.label)
        if len(meant) != 1:
            raise refusal(f"{part.where} has {'more than one' if meant else 'no'} column {reading.label!r}", "label")
        label = meant[0]
    others = [index for index in range(len(columns)) if index != label]
    candidates = others if reading.column is None else _meant(columns, reading.column)

    if not candidates and reading.column == ALL:
        chosen = _textual(columns, others) or others
        part.notes.append("every column of text")
    elif not candidates and reading.column is not None:
        raise refusal(f"{part.where} has no column {reading.column!r}", "column")
    elif candidates in ([], [label]):
        raise refusal(f"The labels of {part.where} need a column apart from that of the examples", "label")
    else:
        chosen = _obvious(columns, [index for index in candidates if index != label])
        if not chosen:
            raise refusal(f"{part.where} has no column of text", "column")
        if len(chosen) > 1:
            raise refusal(f"{part.where} has several columns of text", "column", f", or give {named('column', ALL)}")
        if len(columns) > 1 or columns[0].name:
            part.notes.append(f"column {title(chosen[0])}")
    if label is not None:
        part.notes.append(f"labels from column {title(label)}")
    return chosen, label


def _meant(columns: list[Column], wanted: str | int) -> list[int]:
    """The columns that `wanted` may mean, by the strictest comparison that finds any."""
    number, name = position(wanted), str(wanted)
    if number is not None and 1 <= number <= len(columns):
        return [number - 1]
    return (
        [index for index, column in enumerate(columns) if column.name == name]
        or [index for index, column in enumerate(columns) if fold(column.name) == fold(name)]
        or [index for index, column in enumerate(columns) if f".{fold(name)}." in f".{fold(column.name)}."]
    )


def _textual(columns: list[Column], candidates: list[int]) -> list[int]:
    return [index for index in candidates if columns[index].sample and not are_figures(columns[index].sample)]


def _obvious(columns: list[Column], candidates: list[int]) -> list[int]:
    """The one candidate that stands out, or else those that hold text."""
    textual = _textual(columns, candidates)
    preferred = [index for index in candidates if fold(columns[index].name.rpartition(".")[2]) in _PREFERRED]
    if textual:
        preferred = [index for index in preferred if not are_figures(columns[index].sample)]
    outermost = [index for index in preferred if "." not in columns[index].name]
    used = [index for index in candidates if columns[index].sample or columns[index].name]
    return next((found for found in (candidates, outermost, preferred, textual, used) if len(found) == 1), textual)


def _listed(columns: list[Column]) -> str:
    described = []
    for number, column in enumerate(columns[:30], start=1):
        shown = quote(column.sample[0], 20) if column.sample else "no text"
        described.append(" ".join([str(number), *column.name[:60].split(), f"({shown})"]))
    return ", ".join(described) + (f" and {len(columns) - 30:,} more" if len(columns) > 30 else "")
