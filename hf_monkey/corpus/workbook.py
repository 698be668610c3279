"""Excel workbooks, for which `datasets` has no builder."""

import datetime
import io
import re
import warnings
from contextlib import closing
from typing import Any

from hf_monkey.corpus.grid import is_label, read_grid
from hf_monkey.corpus.reading import Part, strings
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import quote, reason


def read_workbook(data: bytes, part: Part, wanted: str | int | None) -> None:
    try:
        sheets = _sheets(data)
    except Exception as error:  # openpyxl passes on whatever the zip and XML parsers raise
        raise MonkeyError(
            f"{part.where} is not a valid workbook: {reason(error)}. Save it again as .xlsx, with no password."
        ) from error
    if not sheets:
        return

    def rank(title: str) -> tuple[bool, int]:
        rows = sheets[title]
        return any(is_label(cell, wanted) for row in rows[:10] for cell in row), sum(map(any, rows))

    title = max(sheets, key=rank)
    rows = sheets.pop(title)
    if sheets:
        part.notes.append(f"sheet {quote(title)} ({', '.join(map(quote, sheets))} left out)")
    width = max(map(len, rows))
    read_grid([strings([row[i] if i < len(row) else "" for row in rows]) for i in range(width)], part, wanted)


def _sheets(data: bytes) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet that holds anything."""
    import openpyxl

    sheets = {}
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions, which do not touch the cells
        closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as workbook,
    ):
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs record a size that is too small
                sheets[sheet.title] = [[_as_typed(cell) for cell in row] for row in sheet.iter_rows()]
    return {title: rows for title, rows in sheets.items() if any(map(any, rows))}


def _as_typed(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    # Excel writes a control character, such as the CR in a cell of two lines, as _x000D_.
    return re.sub(r"_x(00[01][0-9A-F])_", lambda match: chr(int(match[1], 16)), str(value))
