"""Reads rows of strings, from a text file or a worksheet, with titles, header and total still in them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from hf_monkey.corpus.columns import ALL, SAMPLE, Column, are_figures, choose, fold
from hf_monkey.corpus.header import Row, find_header, unlike, width
from hf_monkey.corpus.reading import WHOLE, Part, Reading
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named, quote

Rows = Callable[[], Iterable[Row]]  # gives them anew each time, so that a large table is never held whole

_HEAD = 5 * SAMPLE  # rows that decide the layout
_TOTAL = re.compile(r"\s*(?:(?:grand |sub-?)?totals?|sum)(?: \(.*\))?\W*", re.IGNORECASE)


def read_grid(rows: Rows, part: Part, reading: Reading, even: bool = False) -> None:
    """Put the wanted cells in `part`. If the rows must be `even`, one with a cell too many is an error."""
    head = [[cell.strip() for cell in row] for row in islice(rows(), _HEAD)]
    header = find_header(head, part.name, reading)
    start = _first_row(head) if header is None else header + 1
    body = [row for row in head[start:] if any(row)]
    if reading.column == ALL:
        body += _first_of_each_column(islice(rows(), _HEAD, None))
    if not body:
        return
    if titles := [next(filter(None, row)) for row in head[: start if header is None else header] if any(row)]:
        part.notes.append(f"{count(len(titles), 'row')} above the table left out ({quote(titles[0])})")

    names = [] if header is None else head[header]
    if even:
        size = len(names) or max(len(body[0]), Counter(map(len, body)).most_common(1)[0][0])
    else:
        size = max(map(len, [names, *body]))
    columns = [Column(_at(names, i), [row[i] for row in body if _at(row, i)][:SAMPLE]) for i in range(size)]
    chosen, label = choose(columns, part, reading)

    def data() -> Iterable[Row]:
        return islice(rows(), start, None)

    def cells_at(index: int) -> list[str]:
        return [_at(row, index) for row in data()]

    part.columns = [(column.name, partial(cells_at, index)) for index, column in enumerate(columns)]
    cells: list[str | None] = []
    labels: list[str] = []
    heading, repeats, last = _at(names, chosen[0]).lower(), 0, body[0]
    for row in data():
        if even and len(row) > size:
            _refuse_extra(row[size:], part)
        picked = [_at(row, index) for index in chosen]
        if heading and picked[0].strip().lower() == heading and _repeats(row, names):
            repeats += 1
            cells.append(None)
        else:
            last = row if any(picked) else last
            cells += picked
        if label is not None:
            labels += [_at(row, label)] * (len(cells) - len(labels))
    part.cells, part.labels = cells, None if label is None else labels

    if repeats:
        part.notes.append(f"{count(repeats, 'repeated header')} left out")
    if size > 1 and _TOTAL.fullmatch(_at(last, chosen[0])):
        _leave_out_sums(last, data, [i for i, column in enumerate(columns) if are_figures(column.sample)], cells, part)
    _note_doubt(header is not None, body, _at(body[0], chosen[0]), part)


def _at(row: Row, index: int) -> str:
    return row[index] if index < len(row) else ""


def _first_of_each_column(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows, trimmed, that fill a column which none before them did. A column may begin far down."""
    seen: set[int] = set()
    for row in rows:
        filled = {index for index, cell in enumerate(row) if cell.strip()}
        if not filled <= seen:
            seen |= filled
            yield [cell.strip() for cell in row]


def _first_row(rows: list[Row]) -> int:
    """Where a table with no header starts: below comments, and below lone cells that a blank row sets apart."""
    wide = next((index for index, row in enumerate(rows[:10]) if width(row) > 1), 0)
    apart = (index + 1 for index in reversed(range(wide)) if not any(rows[index]) or rows[index][0].startswith("#"))
    return next(apart, 0)


def _repeats(row: Row, names: Row) -> bool:
    # Under the lone heading "word", the same again is more likely to be one of the words.
    headings = [fold(name) for name in names if name]
    return [fold(cell) for cell in row if cell.strip()] == headings and headings not in (["word"], ["words"])


def _leave_out_sums(last: Row, rows: Rows, figures: list[int], cells: list[str | None], part: Part) -> None:
    """A closing "Total" may be a name. It is none if it stands beside a sum, or a formula with no saved result."""
    if not figures or (width(last) > 1 and not any(_is_sum(last, rows(), index) for index in figures)):
        part.notes.append(f"the last row ({quote(next(filter(_TOTAL.fullmatch, last)))}) is kept, as it holds no sum")
        return
    sums = [index for index, cell in enumerate(cells) if cell and _TOTAL.fullmatch(cell)]
    for index in sums:
        cells[index] = None
    part.notes.append(f"{count(len(sums), 'row')} of sums left out")


def _is_sum(last: Row, rows: Iterable[Row], index: int) -> bool:
    """Whether the last row has the sum of a column, with a point or a comma as the decimal mark."""
    cells = [_at(row, index) for row in rows if not any(map(_TOTAL.fullmatch, row))]
    for mark in ".,":
        total = _number(_at(last, index), mark)
        if total and math.isclose(total, sum(_number(cell, mark) for cell in cells), rel_tol=0.005):
            return True
    return False


def _number(cell: str, mark: str) -> float:
    try:
        return float(re.sub(f"[^-0-9{mark}]", "", cell).replace(",", "."))
    except ValueError:
        return 0


def _refuse_extra(extra: Row, part: Part) -> None:
    if stray := next(filter(None, map(str.strip, extra)), None):
        raise MonkeyError(
            f"A row of {part.where} has more cells than the rest: {quote(stray)} is left over. "
            f"Quote each cell that holds the separator, or read whole lines with {named('separator', WHOLE)}."
        )


def _note_doubt(has_header: bool, body: list[Row], first: str, part: Part) -> None:
    differs = unlike(body[0], body[1:])
    if has_header and differs:
        part.notes.append(f"the row below the header ({quote(first)}) is kept: if it is a heading, delete it")
    elif not has_header and differs is None:
        part.notes.append(f"the first row ({quote(first)}) is kept: if it is a header, name it in {named('column')}")
    elif not has_header:
        part.notes.append("no header")
