"""JSON and JSON Lines.

The JSON builder of `datasets` turns "2020-01-02" into a timestamp whatever features it is given, and has to be told
where in an object the list is. So the standard parser reads these, with numbers left as they were typed.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from hf_monkey.corpus.columns import Column, read_columns
from hf_monkey.corpus.reading import Part, strings
from hf_monkey.errors import MonkeyError

# Objects come as tuples of pairs, which take less memory than dicts and keep a key that is repeated.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=lambda _: None)
_CONTENT = re.compile(r"\S")


def read_json(text: str, part: Part, wanted: str | int | None, lines: bool) -> None:
    found = _Columns()
    try:
        documents = _documents(text)
        first = list(islice(documents, 2))
        if len(first) > 1 or (lines and not isinstance(first[0], list)):
            found.add_items(chain(first, documents), "")
        else:
            found.add(first.pop(), "", None)
    except json.JSONDecodeError as error:
        raise MonkeyError(
            f"{part.where} is not valid JSON at line {error.lineno}, column {error.colno}: "
            f"{error.msg.removesuffix(' at')}. Mend it there."
        ) from None
    except RecursionError:
        raise MonkeyError(f"The JSON in {part.where} is nested too deeply. Give a flat list of strings.") from None
    if not found.items:
        raise MonkeyError(f"The JSON in {part.where} holds no list. Give a list of strings or a list of objects.")
    read_columns(found.columns(), part, wanted)


def _documents(text: str) -> Iterator[Any]:
    end = 0
    while start := _CONTENT.search(text, end):
        document, end = _DECODER.raw_decode(text, start.start())
        yield document


class _Columns:
    """Every value that is inside a list, filed under the keys that lead to it."""

    def __init__(self) -> None:
        self.items: Counter[str] = Counter()  # how many items the lists at each path have
        self._values: dict[tuple[str, str], list[str | None]] = defaultdict(list)

    def add(self, value: Any, path: str, within: str | None) -> None:
        """File `value`, which is at `path`, somewhere inside the list at the path `within`."""
        if isinstance(value, tuple):
            for key, inner in value:
                self.add(inner, f"{path}.{key}", within)
        elif isinstance(value, list):
            self.add_items(value, path)
        elif within is not None and value is not None:
            self._values[path, within].append(value if isinstance(value, str) else json.dumps(value))

    def add_items(self, items: Iterable[Any], path: str) -> None:
        number = 0
        for item in items:
            number += 1
            # A list in a list is a row, whose keys are its positions.
            self.add(tuple(enumerate(item, start=1)) if isinstance(item, list) else item, path, path)
        self.items[path] += number

    def columns(self) -> list[Column]:
        # An item that lacks a value is counted as a blank.
        return [
            Column(path.removeprefix("."), strings(values + [None] * (self.items[within] - len(values))))
            for (path, within), values in self._values.items()
        ]
