"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter, deque
from itertools import islice

import datasets
import pyarrow.compute as pc
from datasets.exceptions import DatasetGenerationError

from hf_monkey.corpus.builders import build
from hf_monkey.corpus.grid import HEAD, is_label, read_grid
from hf_monkey.corpus.reading import Part
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import quote, reason

_NO_DELIMITER = "\x1f"  # for a single column, whose cells may hold commas without quotes
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n])"?[\r\n]+', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_PADDED_QUOTE = re.compile(r'" +')
_HEAD_CHARACTERS = 120_000  # below the csv module's limit on a field


def read_delimited(text: str, part: Part, wanted: str | int | None, tabs_first: bool) -> None:
    delimiters = "\t,;|" if tabs_first else ",;\t|"
    if hint := _EXCEL_HINT.match(text):
        delimiters, text = hint[1], text[hint.end() :]
    head = text[:_HEAD_CHARACTERS]
    delimiter, width = _layout(head, delimiters, wanted)
    quoting = csv.QUOTE_MINIMAL
    if line := _misquoted_line(text, delimiter):
        if delimiter not in ("\t", _NO_DELIMITER):
            raise MonkeyError(
                f"Line {line:,} of {part.where} has text after a closing quotation mark. "
                'Close the quoted cell before it, or write a quotation mark inside a cell as "".'
            )
        quoting = csv.QUOTE_NONE
        part.notes.append("quotation marks kept as text, since they do not enclose whole cells")
    rows = _rows(head, delimiter, quoting)
    # One column to spare takes a stray delimiter at the end of a row further down.
    names = [str(number) for number in range(max(map(len, rows), default=0) + 1)]
    try:
        table = build(
            datasets.Dataset.from_csv,
            text,
            sep=delimiter,
            header=None,
            column_names=names,
            features=datasets.Features({name: datasets.Value("string") for name in names}),
            na_filter=False,
            quoting=quoting,
            skip_blank_lines=False,
            skipinitialspace=', "' in head or '; "' in head,
        )
    except (DatasetGenerationError, ValueError) as error:
        raise MonkeyError(
            f"{part.where} is not a valid table: {reason(error.__cause__ or error)}.\n"
            "Check the quotes and delimiters there, or rename the file to .txt to read whole lines."
        ) from error
    for column in table.columns[width:]:
        if stray := next(filter(None, pc.unique(pc.utf8_trim_whitespace(column)).to_pylist()), None):
            raise MonkeyError(
                f"A row of {part.where} has more cells than the rest: {quote(stray)} is left over. "
                f"Quote each cell that holds a {delimiter!r}, or rename the file to .txt to read whole lines."
            )
    read_grid(table.columns[:width], part, wanted)


def _layout(head: str, delimiters: str, wanted: str | int | None) -> tuple[str, int]:
    """The delimiter that cuts the most rows alike, and the number of columns that it gives."""
    best, best_score = (_NO_DELIMITER, 1), (0.0, False)
    for delimiter in delimiters:
        rows = [row for row in _rows(head, delimiter) if any(cell.strip() for cell in row)]
        split = [row for row in rows if len(row) > 1]
        if not split or (len(rows[0]) == 1 and is_label(rows[0][0], wanted)):
            continue
        width, alike = Counter(map(len, split)).most_common(1)[0]
        labelled = next((row for row in split[:10] if any(is_label(cell, wanted) for cell in row)), None)
        # Where every row has both commas and semicolons, the commas are the likelier to be text.
        score = (alike / len(rows), delimiter == "\t" or (delimiter == ";" and delimiters[0] == ","))
        if score > best_score and (2 * len(split) > len(rows) or labelled is split[0] is rows[0]):
            best, best_score = (delimiter, len(labelled) if labelled else max(width, len(split[0]))), score
    return best


def _misquoted_line(text: str, delimiter: str) -> int | None:
    """The first line with a cell such as `"Hello," she said`, whose quotation marks the builder would swallow."""
    if '"' not in text:
        return None
    reader = csv.reader(
        (_PADDED_QUOTE.sub('"', line[0]) for line in _LINE.finditer(text)), delimiter=delimiter, strict=True
    )
    try:
        deque(reader, maxlen=0)
    except csv.Error as error:
        return reader.line_num if "expected after" in str(error) else None
    return None


def _rows(head: str, delimiter: str, quoting: int = csv.QUOTE_MINIMAL) -> list[list[str]]:
    quotechar = None if quoting == csv.QUOTE_NONE else '"'
    lines = io.StringIO(head, newline="")
    return list(islice(csv.reader(lines, delimiter=delimiter, quotechar=quotechar, skipinitialspace=True), HEAD))
