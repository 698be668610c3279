"""Finds the header, if there is one, in a grid of strings from a CSV file or a worksheet."""

import re
from collections import Counter

import pyarrow as pa

from hf_monkey.corpus.columns import Column, are_figures, fold, is_figure, is_gap, position, read_columns
from hf_monkey.corpus.reading import Part
from hf_monkey.messages import count, quote

HEAD = 200  # rows that decide the layout
_MOST_TITLES = 10
_LABEL = re.compile(
    r"(?:(?:first|last|full|given|family|sur|fore|user) ?)?names?"
    r"|(?:text|word|line|title|sentence|example|label|value|id)s?"
)

Row = list[str]


def is_label(cell: str, wanted: str | int | None) -> bool:
    """Whether a cell is the column name that was asked for, or a very common one."""
    asked = wanted is not None and position(wanted) is None and fold(cell) == fold(str(wanted))
    return asked or _LABEL.fullmatch(fold(cell)) is not None


def read_grid(grid: list[pa.ChunkedArray], part: Part, wanted: str | int | None) -> None:
    """Read a table given as columns of equal length, with titles and header still in them."""
    named_too = part.label_column if wanted is None and position(part.label_column) is None else wanted
    heads = [[(cell or "").strip() for cell in column[:HEAD].to_pylist()] for column in grid]
    rows = [list(row) for row in zip(*heads, strict=True)]
    top = _top(rows, wanted)
    if _groups_columns(rows[top:], wanted):
        top += 1
    first = rows[top] if rows else [""] * len(grid)
    header = _is_header(first, [head[top + 1 :] for head in heads], part.name, named_too)
    # With no header to mark the start, a lone cell that touches the table may be a row with gaps, or a comment.
    while not header and top and any(rows[top - 1]) and not rows[top - 1][0].startswith("#"):
        top, header = top - 1, None
    if titles := [next(filter(None, row)) for row in rows[:top] if any(row)]:
        part.notes.append(f"{count(len(titles), 'row')} above the table left out ({quote(titles[0])})")
    names = first if header else [""] * len(grid)
    start = top + 1 if header else top
    read_columns([Column(name, cells[start:]) for name, cells in zip(names, grid, strict=True)], part, wanted)
    if header is None and len(part.cells):
        cell = part.cells[0].as_py() or ""
        part.notes.append(
            f"the first row ({quote(cell)}) is kept as an example: if it is a header, name it in --column"
        )
    elif not header:
        part.notes.append("no header")
    elif len(part.cells) and _is_header(rows[start], [head[start + 1 :] for head in heads], "", None):
        cell = part.cells[0].as_py() or ""
        part.notes.append(
            f"the row below the header ({quote(cell)}) is kept as an example: if it is a heading, delete it"
        )
    last = [cell for cell in (part.cells[-5:].to_pylist() if part.cells else []) if cell and cell.strip()]
    if len(grid) > 1 and last and fold(last[-1]).rstrip(":") in ("total", "totals", "grand total", "sum"):
        part.notes.append(f"the last row ({quote(last[-1])}) is kept as an example: if it is a sum, delete it")


def _top(rows: list[Row], wanted: str | int | None) -> int:
    """The index of the table's first row, below any titles."""
    widths = [sum(map(bool, row)) for row in rows]
    filled = [index for index, width in enumerate(widths) if width]
    if not filled:
        return 0
    usual = Counter(widths[index] for index in filled).most_common(1)[0][0]
    candidates = filled[: _MOST_TITLES + 1]
    # A row with a label is the header if what is above stands apart: narrower, a blank row away, or a phrase.
    for index in candidates:
        if widths[index] >= min(usual, 2) and any(is_label(cell, wanted) for cell in rows[index]):
            above = [other for other in candidates if other < index]
            phrases = all(widths[other] == 1 and " " in "".join(rows[other]) for other in above)
            if phrases or not widths[index - 1] or all(widths[other] < widths[index] for other in above):
                return index
    # Failing that, a title is a lone cell at the start of its row, over a wider table.
    left = min(next(column for column, cell in enumerate(rows[index]) if cell) for index in filled)
    below_titles = (index for index in candidates if usual == 1 or widths[index] > 1 or not rows[index][left])
    return next(below_titles, filled[0])


def _groups_columns(rows: list[Row], wanted: str | int | None) -> bool:
    """Whether the first row is the upper half of a header: a few headings over a fuller row of names."""
    if len(rows) < 3 or sum(map(bool, rows[0])) >= sum(map(bool, rows[1])) or any(map(is_figure, rows[1])):
        return False
    return _is_header(rows[1], [list(cells) for cells in zip(*rows[2:], strict=True)], "", wanted) is True


def _is_header(row: Row, below: list[list[str]], stem: str, wanted: str | int | None) -> bool | None:
    """Whether `row` names the columns `below`; None if nothing tells."""
    if any(is_label(cell, wanted) for cell in row):
        return True
    over_figures = [cell for cell, cells in zip(row, below, strict=True) if are_figures(cells) and not is_gap(cell)]
    if any(map(is_figure, over_figures)):
        return False if all(map(is_figure, over_figures)) else None
    if over_figures and sum(map(bool, row)) > 1:
        return True
    # A file is often named after its column: "city" in city.csv, "smiles" in smiles_qm9.csv.
    words = re.split(r"[\W_]+", stem.casefold())
    if any(len(cell) > 2 and (fold(cell) in words or f"{fold(cell)}s" in words) for cell in row):
        return True
    return None
