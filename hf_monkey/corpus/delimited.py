"""Text whose lines a separator cuts into fields."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice

from hf_monkey.corpus.columns import SAMPLE
from hf_monkey.corpus.decoding import lines_of
from hf_monkey.corpus.grid import Rows, read_grid
from hf_monkey.corpus.header import Row, is_heading
from hf_monkey.corpus.reading import SEPARATORS, WHOLE, Part, Reading
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, quote

_UNIT_SEPARATOR = "\x1f"  # for a single column, whose cells may hold commas without quotes
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[\r\n]+', re.IGNORECASE)
_PADDED_QUOTE = re.compile(r'" +')
_QUOTED = re.compile(r"""\s*(?:'(.*)'|"(.*)"|“(.*)”|‘(.*)’)\s*""")

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole chapter, to be cut into words or paragraphs


def read_delimited(text: str, likely: str, part: Part, reading: Reading) -> None:
    """Read a CSV or TSV file, whose separator is one of `likely` unless the user or the file names it."""
    separator = reading.separator
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or best_separator(text, likely, reading) or WHOLE
    rows = rows_of(text, separator, part)
    first = list(islice(filter(any, rows()), 2))
    if len(first) == 1 < len(first[0]) and not reading.columns and not any(is_heading(c, reading) for c in first[0]):
        if reading.separator is None:
            raise several_items(separator, separator.join(first[0]), part)
        read_items(rows, separator, part)
    else:
        read_grid(rows, part, reading, even=separator != " ")


def best_separator(text: str, likely: str, reading: Reading) -> str | None:
    """The separator that cuts the most rows alike, or None if the text is a single column."""
    best, best_score = None, (0.0, False)
    for separator in likely:
        rows = [row for row in islice(_parse(text[:200_000], separator), SAMPLE) if "".join(row).strip()]
        cut = [row for row in rows if len(row) > 1]
        if not cut or (len(rows[0]) == 1 and is_heading(rows[0][0], reading)):
            continue
        alike = Counter(map(len, cut)).most_common(1)[0][1]
        headed = len(rows[0]) > 1 and any(is_heading(cell, reading) for cell in rows[0])
        # Where every row has both commas and semicolons, the commas are the likelier to be text.
        score = (alike / len(rows), separator == "\t" or (separator == ";" and likely[0] == ","))
        if score > best_score and (2 * len(cut) > len(rows) or headed):
            best, best_score = separator, score
    return best


def rows_of(text: str, separator: str, part: Part) -> Rows:
    """A space stands for any white space. Only a separator of one character knows about quotes."""
    if separator == " ":
        return lambda: map(str.split, lines_of(text))
    if len(separator) > 1 and separator != WHOLE:
        return lambda: (line.split(separator) for line in lines_of(text))
    delimiter = _UNIT_SEPARATOR if separator == WHOLE else separator
    line = _misquoted_line(text, delimiter)
    if line and delimiter in ",;":
        raise MonkeyError(
            f"Line {line:,} of {part.where} has a quoted cell that is not closed, or text after its closing "
            'quotation mark. Close the cell, or write a quotation mark inside a cell as "".'
        )
    if line:
        part.notes.append("quotation marks kept as text, since they do not enclose whole cells")
    return lambda: _parse(text, delimiter, quoted=not line)


def read_items(rows: Rows, separator: str, part: Part) -> None:
    """Take every field as an example."""
    items = [item for item in chain.from_iterable(rows()) if item.strip()]
    if len(items) == 1:  # the quotes were round the whole line
        items = items[0].split(separator)
    if all(map(_QUOTED.fullmatch, items)):
        items = [item.strip()[1:-1] for item in items]
    part.cells = items
    part.notes.append(f"items parted by {separator!r}")


def several_items(separator: str, line: str, part: Part) -> MonkeyError:
    word = next((word for word, character in SEPARATORS.items() if character == separator), separator)
    return MonkeyError(
        f"{part.where} seems to have several items on a line: {quote(line)}. "
        f"Part them with {named('separator', word)}, or keep lines whole with {named('separator', WHOLE)}."
    )


def _parse(text: str, delimiter: str, quoted: bool = True) -> Iterator[Row]:
    quotechar = '"' if quoted else None
    return csv.reader(lines_of(text, "\n"), delimiter=delimiter, quotechar=quotechar, skipinitialspace=True)


def _misquoted_line(text: str, delimiter: str) -> int | None:
    """The first line with a cell such as `"Hello," she said`, whose quotation marks would be swallowed."""
    if '"' not in text:
        return None
    lines = lines_of(_PADDED_QUOTE.sub('"', text), "\n")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        deque(reader, maxlen=0)
    except csv.Error:
        return reader.line_num
    return None
