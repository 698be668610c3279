"""Tells whether the lines of a text file are records or runs of items, and so are not examples as they stand.

Commas and numbers are common in names and prose too, so a sign counts only where nearly every line shows it.
"""

import re
from collections.abc import Iterable

import regex

from hf_monkey.corpus.columns import is_figure
from hf_monkey.corpus.header import Row, is_heading
from hf_monkey.corpus.reading import Reading

_NUMBER = r"-?[0-9]+(?:[.,][0-9]+)*(?:e-?[0-9]+|%)?"
_LEADING = regex.compile(rf"({_NUMBER})(?::| -)?\s+(\S.*)")
_TRAILING = regex.compile(rf"(?r)(.*?\S)(?:(?:\s*[:=]\s*|\s+-\s+|\s+)({_NUMBER}))+")  # matched from the end


def mostly(signs: Iterable[object], share: float = 0.75) -> bool:
    shown = list(map(bool, signs))
    return bool(shown) and sum(shown) >= share * len(shown)


def separator_in(lines: list[str], reading: Reading) -> str | None:
    """What parts the fields of these lines, if they plainly have any."""
    return next((mark for mark in "\t|;,、，" if _are_items(lines, mark) or _are_records(lines, mark, reading)), None)


def counted(lines: list[str]) -> bool:
    """Whether each line is a text and its count or rank, as in `river 900`, rather than a name like `Apollo 11`."""
    for pattern, text_group, number_group in ((_TRAILING, 1, 2), (_LEADING, 2, 1)):
        matches = [pattern.fullmatch(line) for line in lines]
        if len(lines) < 2 or not mostly(matches[1:], 0.9):
            continue
        texts = [match[text_group] for match in matches if match]
        numbers = [float(re.sub(r"[^0-9.]|\.(?=.*\.)", "", match[number_group])) for match in matches if match]
        if not mostly(not is_figure(text) for text in texts) or len(set(texts)) < 0.9 * len(texts):
            continue
        ranked = numbers == sorted(numbers, reverse=True) or (pattern is _LEADING and numbers == sorted(numbers))
        words = mostly(" " not in text and (text.islower() or len(texts) >= 10) for text in texts)
        if len(texts) >= 2 and (words or (ranked and len(texts) >= 3)):
            return True
    return False


def cut_at_counts(line: str) -> Row:
    if match := _TRAILING.fullmatch(line.strip()):
        return [match[1], *reversed(match.captures(2))]
    match = _LEADING.fullmatch(line.strip())
    return [match[1], match[2]] if match else line.split()


def _are_records(lines: list[str], mark: str, reading: Reading) -> bool:
    rows = [[field.strip(' "') for field in line.strip(mark).split(mark)] for line in lines]
    if len(rows) < 2 or not mostly(len(row) > 1 and not all(map(is_figure, row)) for row in rows):
        return False
    if mark in "\t|":
        return True
    # Prose has a space after the mark. A figure inside a name, as in 1,2-dioxin, is not a whole field.
    tight = re.compile(rf'"{mark}"|[^\W\d]{mark}[A-Za-z]|[A-Za-z]{mark}\w')
    cut = [row for row in rows if len(row) > 1]
    return (
        mostly(map(tight.search, lines))
        or any(mostly(is_figure(row[index]) and len(row) > 2 for row in cut) for index in (0, 1))
        or mostly(is_figure(row[-1]) or (is_figure(row[0]) and not row[1][:1].isdigit()) for row in cut)
        or (mostly(len(row) == len(rows[0]) for row in rows) and any(is_heading(cell, reading) for cell in rows[0]))
    )


def _are_items(lines: list[str], mark: str) -> bool:
    """Whether the marks follow each other too closely for prose: three items on a line, or one and a mark."""
    items = [item for line in lines for item in line.split(mark) if item.strip()]
    if len(items) < 3 or mostly(map(is_figure, items)):
        return False
    words = sum(len(item.split()) for item in items) / len(items)
    if len(lines) == 1:
        return words <= 2.5
    run = len(items) >= 3 * len(lines) or mostly((line.endswith(mark) for line in lines[:-1]), 1)
    names = len(items) >= 4 * len(lines) and words <= 2.5 and mostly(map(str.istitle, items))
    # Scripts with other commas have no spaces to count words by.
    return mark.isascii() and (names or (run and words <= 1.25))
