"""Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from contextlib import closing
from typing import Any

from hf_monkey.corpus.decoding import check_unpacked
from hf_monkey.corpus.grid import read_grid
from hf_monkey.corpus.header import Row, is_heading
from hf_monkey.corpus.reading import Part, Reading
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import quote, reason

MAX_COLUMNS = 256


def read_workbook(data: bytes, part: Part, reading: Reading) -> None:
    try:
        check_unpacked(sum(file.file_size for file in zipfile.ZipFile(io.BytesIO(data)).infolist()), part.where)
        sheets = _sheets(data, part)
    except MonkeyError:
        raise
    except Exception as error:  # openpyxl passes on whatever the zip and XML parsers raise
        raise MonkeyError(
            f"{part.where} is not a valid workbook: {reason(error)}. Save it again as .xlsx, with no password."
        ) from error
    if not sheets:
        return

    def rank(title: str) -> tuple[bool, int]:
        rows = sheets[title]
        return any(is_heading(cell, reading) for row in rows[:10] for cell in row), sum(map(any, rows))

    title = max(sheets, key=rank)
    rows = sheets.pop(title)
    if sheets:
        part.notes.append(f"sheet {quote(title)} ({', '.join(map(quote, sheets))} left out)")
    read_grid(lambda: rows, part, reading)


def _sheets(data: bytes, part: Part) -> dict[str, list[Row]]:
    """The rows of each visible sheet that holds anything."""
    import openpyxl

    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions, which do not touch the cells
        closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as workbook,
    ):
        sheets = {sheet.title: _rows(sheet, part) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    return {title: rows for title, rows in sheets.items() if rows}


def _rows(sheet: Any, part: Part) -> list[Row]:
    """The rows down to the last that holds anything, each up to its last cell that does."""
    sheet.reset_dimensions()  # some programs record a size that is too small
    rows, beyond = [], False
    for cells in sheet.iter_rows():
        beyond = beyond or (len(cells) > MAX_COLUMNS and cells[-1].value is not None)
        filled = [index for index, cell in enumerate(cells[:MAX_COLUMNS]) if cell.value is not None]
        rows.append([_as_typed(cell) for cell in cells[: filled[-1] + 1]] if filled else [])
    while rows and not any(rows[-1]):
        rows.pop()
    if beyond:
        part.notes.append(f"cells past column {MAX_COLUMNS} of sheet {quote(sheet.title)} left out")
    return rows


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
