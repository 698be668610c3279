"""Chooses the column of a table that holds the examples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from hf_monkey.corpus.reading import Part
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import quote
from hf_monkey.text.examples import clean

_PREFERRED = ("text", "name")
_FIGURE = re.compile(r"\W*\d[\d\WeETZ]*|(?i:true|false)")
_GAPS = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")


@dataclass
class Column:
    name: str  # empty if the table has no header; dots join the keys of nested JSON
    cells: pa.ChunkedArray

    def sample(self) -> list[str]:
        """The first few cells that hold text."""
        kind = self.cells.type.value_type if pa.types.is_dictionary(self.cells.type) else self.cells.type
        if kind not in (pa.string(), pa.large_string(), pa.string_view()):
            return []
        found: list[str] = []
        for start in range(0, len(self.cells), 1000):
            found += filter(
                None, pc.utf8_trim_whitespace(self.cells[start : start + 1000].cast(pa.string())).to_pylist()
            )
            if len(found) >= 100:
                break
        return found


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


def position(wanted: str | int | None) -> int | None:
    return int(wanted) if wanted is not None and str(wanted).isdecimal() else None


def read_table(table: pa.Table, part: Part, wanted: str | int | None) -> None:
    table = table.flatten()
    columns = [Column(name, _unnest(cells)) for name, cells in zip(table.column_names, table.columns, strict=True)]
    read_columns(columns, part, wanted)


def read_columns(columns: list[Column], part: Part, wanted: str | int | None) -> None:
    """Put the cells of the column that is wanted, or else of the obvious one, in `part`."""
    if not any(len(column.cells) for column in columns):
        return
    label = None
    if part.label_column is not None:
        label = (position(part.label_column) or _named(columns, part.label_column, part)[0] + 1) - 1
        part.labels = [cell or "" for cell in columns[label].cells.cast(pa.string()).to_pylist()]
    number = position(wanted)
    if number is not None and 1 <= number <= len(columns):
        index = number - 1
    else:
        index = _obvious(columns, [other for other in _named(columns, wanted, part) if other != label], part)
    chosen = columns[index]
    try:
        part.cells = chosen.cells.cast(pa.string())
    except pa.ArrowException:
        raise _refusal(f"Column {quote(chosen.name)} of {part.where} is not text", columns) from None
    if chosen.name or len(columns) > 1:
        part.notes.append(f"column {quote(chosen.name) if chosen.name else index + 1}")


def _named(columns: list[Column], wanted: str | int | None, part: Part) -> list[int]:
    """The columns that `wanted` may mean, by the strictest comparison that finds any."""
    if wanted is None:
        return list(range(len(columns)))
    name = str(wanted)
    for found in (
        [index for index, column in enumerate(columns) if column.name == name],
        [index for index, column in enumerate(columns) if fold(column.name) == fold(name)],
        [index for index, column in enumerate(columns) if f".{fold(name)}." in f".{fold(column.name)}."],
    ):
        if found:
            return found
    raise _refusal(f"{part.where} has no column {name!r}", columns)


def _obvious(columns: list[Column], candidates: list[int], part: Part) -> int:
    if len(candidates) == 1:
        return candidates[0]
    samples = {index: columns[index].sample() for index in candidates}
    used = [index for index in candidates if samples[index] or columns[index].name]
    textual = [index for index in used if samples[index] and not are_figures(samples[index])]
    preferred = [index for index in candidates if fold(columns[index].name.rpartition(".")[2]) in _PREFERRED]
    outermost = [index for index in preferred if "." not in columns[index].name]
    for found in (outermost, preferred, textual, used):
        if len(found) == 1:
            return found[0]
    raise _refusal(f"{part.where} has {'several columns' if textual else 'no column'} of text", columns)


def _refusal(cause: str, columns: list[Column]) -> MonkeyError:
    described = []
    for number, column in enumerate(columns[:30], start=1):
        sample = column.sample()
        shown = quote(sample[0], 20) if sample else "no text"
        described.append(" ".join([str(number), *column.name.split(), f"({shown})"]))
    more = f" and {len(columns) - 30:,} more" if len(columns) > 30 else ""
    return MonkeyError(f"{cause}. Choose one with --column, by name or position:\n{', '.join(described)}{more}")


def _unnest(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of lists, such as the tokens of each sentence, stands for their items."""
    return pc.list_flatten(cells) if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type) else cells
