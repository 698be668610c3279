"""Tells a table's header from its titles and its data."""

import re
from itertools import filterfalse, zip_longest

from hf_monkey.corpus.columns import ALL, are_figures, fold, is_figure, is_gap, position
from hf_monkey.corpus.reading import Reading

Row = list[str]

_MOST_TITLES = 10
_SURE = re.compile(r"(?:(?:first|last|full|given|family|sur|fore|user) ?)?names?|text")
_COMMON = re.compile(r"(?:text|word|title|sentence|example|label|value)s?|id|lines|smiles")


def is_asked(cell: str, reading: Reading) -> bool:
    """Whether a cell is the name of a column that was asked for."""
    names = [str(name) for name in reading.columns if position(name) is None and name != ALL]
    return fold(cell) in map(fold, [*names, *reading.headings])


def is_heading(cell: str, reading: Reading) -> bool:
    return is_asked(cell, reading) or bool(_SURE.fullmatch(fold(cell)) or _COMMON.fullmatch(fold(cell)))


def width(row: Row) -> int:
    return sum(map(bool, row))


def find_header(rows: list[Row], stem: str, reading: Reading) -> int | None:
    """The index of the header among the first rows of a table, which are trimmed. `stem` is the file's name."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    top = filled[: _MOST_TITLES + 1]
    least = min(2, sorted(width(rows[index]) for index in filled)[len(filled) // 2]) if filled else 0

    def is_wider(index: int) -> bool:
        return all(width(row) < width(rows[index]) for row in rows[:index])

    def is_grouping(index: int) -> bool:
        """Whether a row's few headings stand over a fuller row of them."""
        below = rows[index + 1 :]
        return bool(below and width(below[0]) > width(rows[index]) and unlike(below[0], below[1:]))

    for index in filterfalse(is_grouping, top):
        row = rows[index]
        if (width(row) < least and row[0]) or not any(is_heading(cell, reading) for cell in row):
            continue
        # Titles over a single column are no narrower than it, so more must speak for a header below them.
        sure = any(is_asked(cell, reading) or _SURE.fullmatch(fold(cell)) for cell in row)
        phrases = all(width(above) <= 1 and " " in "".join(above) for above in rows[:index] if any(above))
        if is_wider(index) or ((sure or width(row) > 1) and not any(rows[index - 1])) or (sure and phrases):
            return index
    # The last, since a row of headings may have a narrower one above it that groups them.
    for index in reversed(top):
        if width(rows[index]) >= least and is_wider(index) and unlike(rows[index], rows[index + 1 :]):
            return index
    # A list is often named after its heading: "Dragon" or "Dragons" in dragons.csv.
    if top and least == 1 and fold(stem) == fold("".join(rows[top[0]])).removesuffix("s") + "s":
        return top[0]
    return None


def unlike(row: Row, below: list[Row]) -> bool | None:
    """Whether a row is of another kind than those below: text over figures, or lower case over capitals.

    It is None if nothing tells.
    """
    columns = [
        (cell, [other for other in cells if other])
        for cell, cells in zip(row, zip_longest(*below, fillvalue=""), strict=False)
        if not is_gap(cell)
    ]
    over_figures = [is_figure(cell) for cell, cells in columns if are_figures(cells)]
    if any(over_figures):
        return False if all(over_figures) else None
    if over_figures and width(row) > 1:
        return True
    capitals = any(len(cells) > 1 and all(other != other.lower() for other in cells) for _, cells in columns)
    return (capitals and all(cell.islower() and " " not in cell for cell, _ in columns)) or None
