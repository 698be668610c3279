"""Text files that have no format of their own."""

import re
from itertools import islice

from hf_monkey.corpus.columns import ALL, position
from hf_monkey.corpus.decoding import lines_of
from hf_monkey.corpus.delimited import best_separator, read_items, rows_of, several_items
from hf_monkey.corpus.fields import counted, cut_at_counts, mostly, separator_in
from hf_monkey.corpus.grid import read_grid
from hf_monkey.corpus.header import is_asked
from hf_monkey.corpus.markup import without_licence, without_markup
from hf_monkey.corpus.reading import WHOLE, Part, Reading
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, quote

_SAMPLE = 1000  # lines, from all over the file, that tell what it holds
_TABLE_FRAME = re.compile(r"^ *\| ?:?--[ |:-]*+\r?\n|^ *\||\| *+(?=\r?$)", re.MULTILINE)  # as Markdown draws it


def read_plain(text: str, suffix: str, part: Part, reading: Reading) -> None:
    if reading.separator != WHOLE:
        text = without_licence(text, part)
    step = max(text.count("\n"), text.count("\r")) // _SAMPLE + 1
    sample = [line[:10_000] for line in islice(filter(None, map(str.strip, lines_of(text))), 0, None, step)]
    if not sample:
        return
    if reading.separator not in (None, WHOLE):
        _read_fields(text, reading.separator, sample, part, reading)
    elif not (reading.columns and _read_table(text, suffix, sample, part, reading)):
        _read_lines(text, suffix, sample, part, reading)


def _read_fields(text: str, separator: str, sample: list[str], part: Part, reading: Reading) -> None:
    """Lines that all have as many fields are a table. Any others are a run of items."""
    if separator == "|" and mostly(line[0] == line[-1] == "|" for line in sample):
        text = _TABLE_FRAME.sub("", text)
    rows = rows_of(text, separator, part)
    widths = [len(row) for row in islice(filter(any, rows()), _SAMPLE)]
    if reading.columns or (len(sample) > 1 and len(set(widths)) == 1):
        read_grid(rows, part, reading, even=reading.separator is None and reading.column != ALL and separator in ",;")
    else:
        read_items(rows, separator, part)


def _read_table(text: str, suffix: str, sample: list[str], part: Part, reading: Reading) -> bool:
    """Read the columns that were asked for. False if the text has none, since it may be one of several sources."""
    if is_asked(sample[0], reading):
        read_grid(lambda: ([line] for line in lines_of(text)), part, reading)
        return True
    if reading.separator == WHOLE:
        return False
    by_position = any(map(position, reading.columns))
    evident = separator_in(sample, reading)
    separator = best_separator(text, ",;\t|", reading) or evident
    headed = separator and any(is_asked(cell.strip('" '), reading) for cell in sample[0].split(separator))
    if separator and (by_position or headed or evident):
        _read_fields(text, separator, sample, part, reading)
    elif suffix == ".smi":
        _read_fields(text, " ", sample, part, reading)
    elif counted(sample):
        read_grid(lambda: map(cut_at_counts, lines_of(text)), part, reading)
    elif by_position and mostly(" " in line for line in sample):
        raise MonkeyError(
            f"Nothing shows what parts the columns of {part.where}: {quote(sample[0])}. "
            f"Name it, as in {named('separator', 'space')}, or keep lines whole with {named('separator', WHOLE)}."
        )
    else:
        return False
    return True


def _read_lines(text: str, suffix: str, sample: list[str], part: Part, reading: Reading) -> None:
    if reading.column is not None:
        part.notes.append(f"plain text, so {named('column')} does not apply")
    if reading.unit in ("paragraph", "passage"):
        part.cells = [text]
        return
    part.cells = lines_of(text)
    if reading.separator == WHOLE:
        return
    if unmarked := without_markup(text, sample, suffix, part):
        part.cells, sample = unmarked
    if reading.unit == "line" and sample:
        _refuse_fields(suffix, sample, part, reading)
        if _is_continuous(text[:100_000]):
            part.notes.append(f"this looks like continuous text, which {named('unit', 'passage')} keeps together")


def _refuse_fields(suffix: str, sample: list[str], part: Part, reading: Reading) -> None:
    separator = separator_in(sample, reading)
    if separator and (len(sample) == 1 or not separator.isascii()):
        raise several_items(separator, sample[0], part)
    if separator or counted(sample) or (suffix == ".smi" and mostly(" " in line for line in sample)):
        raise MonkeyError(
            f"{part.where} seems to have several fields on a line: {quote(sample[0])}. Choose one, as in "
            f"{named('column', 1)}, take each with {named('column', 'all')}, "
            f"or keep lines whole with {named('separator', WHOLE)}."
        )


def _is_continuous(text: str) -> bool:
    """Whether the text is blocks of several lines, each of several words."""
    blocks = re.split(r"\n\s*\n", text.strip())
    lines = sum(len(block.splitlines()) for block in blocks)
    return len(blocks) >= 3 and 2 <= lines / len(blocks) <= 40 and len(text.split()) >= 4 * lines
