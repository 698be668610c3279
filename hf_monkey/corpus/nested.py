"""JSON and YAML, with numbers, dates and words such as `No` left as they were typed.

An object is a tuple of pairs, which takes less memory than a dict and keeps a key that is repeated. A column is a
path of keys, joined by dots, to values that lie inside a list.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from hf_monkey.corpus.columns import SAMPLE, Column, choose
from hf_monkey.corpus.header import find_header
from hf_monkey.corpus.reading import Part, Reading
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason

_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=lambda _: None)
_CONTENT = re.compile(r"\S")
_DEEPEST = 100


def parse_json(text: str, where: str, lines: bool) -> Any:
    """The value in `text`, or a list of them if there are several or it is meant to be JSON Lines."""
    documents, end = [], 0
    try:
        while start := _CONTENT.search(text, end):
            document, end = _DECODER.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise MonkeyError(
            f"{where} is not valid JSON at line {error.lineno}, column {error.colno}: "
            f"{error.msg.removesuffix(' at')}. Mend it there."
        ) from None
    except RecursionError:
        raise _too_deep(where) from None
    return documents if len(documents) > 1 or (lines and not isinstance(documents[0], list)) else documents[0]


def parse_yaml(text: str, where: str) -> Any:
    """Built from the parser's events, since the loaders recurse without a limit and multiply aliases."""
    import yaml

    opened: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.AliasEvent):
                raise MonkeyError(f"{where} has a YAML alias, *{event.anchor}. Write its value out, or quote it.")
            if isinstance(event, yaml.ScalarEvent):
                opened[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                opened.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = opened.pop()
                is_object = isinstance(event, yaml.MappingEndEvent)
                opened[-1].append(tuple(zip(items[::2], items[1::2], strict=True)) if is_object else items)
            if len(opened) > _DEEPEST:
                raise _too_deep(where)
    except yaml.YAMLError as error:
        line = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        problem = getattr(error, "problem", None) or reason(error)
        raise MonkeyError(f"{where} is not valid YAML{line}: {problem}. Mend it there.") from None
    return opened[0][0] if len(opened[0]) == 1 else opened[0]


def read_nested(value: Any, part: Part, reading: Reading) -> None:
    if reading.headings and isinstance(value, tuple) and not _holds_list(value):
        value = [list(pair) for pair in value]  # where a table is wanted, keys and values are its two columns
    if not _holds_list(value):
        raise MonkeyError(f"{part.where} holds no list. Give a list of strings or a list of objects.")
    try:
        value = _with_named_rows(value, reading)
        samples: dict[str, list[str]] = defaultdict(list)
        _survey(value, "", False, samples)
        if not samples:
            return
        paths = list(samples)
        chosen, label = choose([Column(path[1:], samples[path]) for path in paths], part, reading)
        picker = _Picker(value, {paths[index] for index in chosen}, None if label is None else paths[label])
    except RecursionError:
        raise _too_deep(part.where) from None
    part.cells, part.labels = picker.cells, None if label is None else picker.labels
    part.columns = [(path[1:], partial(_cells_at, value, path)) for path in paths]


def _cells_at(value: Any, path: str) -> list[str]:
    return _Picker(value, {path}, None).cells


def _holds_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, tuple) and any(_holds_list(inner) for _, inner in value))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value) if isinstance(value, bool) else ""


def _with_named_rows(value: Any, reading: Reading) -> Any:
    """A list of lists is a table, which may have a header."""
    if isinstance(value, tuple):
        return tuple((key, _with_named_rows(inner, reading)) for key, inner in value)
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        head = [[_as_text(cell).strip() for cell in row] for row in value[:SAMPLE]]
        if find_header(head, "", reading) == 0:
            return [tuple(zip(head[0], row, strict=False)) for row in value[1:]]
    return value


def _items(values: list[Any]) -> Iterator[Any]:
    """A list in a list is a row, whose keys are its positions."""
    return (tuple(enumerate(item, start=1)) if isinstance(item, list) else item for item in values)


def _survey(value: Any, path: str, listed: bool, samples: dict[str, list[str]]) -> None:
    if isinstance(value, tuple):
        for key, inner in value:
            _survey(inner, f"{path}.{key}", listed, samples)
    elif isinstance(value, list):
        # Among objects, a bare string is short for an object with just that text, and is no column of its own.
        objects = [item for item in value if isinstance(item, tuple) and item]
        for item in _items(objects or value):
            _survey(item, path, True, samples)
    elif listed and value is not None and len(sample := samples[path]) < SAMPLE and (text := _as_text(value).strip()):
        sample.append(text)


class _Picker:
    """Gathers the values at some paths, each with the label that is beside it or in an object around it."""

    def __init__(self, value: Any, paths: set[str], label: str | None) -> None:
        self.cells: list[str] = []
        self.labels: list[str] = []
        self._paths, self._label = paths, label
        self._routes = paths | {path[: dot.start()] for path in paths for dot in re.finditer(r"\.", path)}
        self._pick(value, "", False, "")

    def _pick(self, value: Any, path: str, listed: bool, label: str) -> None:
        before = len(self.cells)
        if isinstance(value, list):
            for item in _items(value):
                self._pick(item, path, True, label)
        elif isinstance(value, tuple):
            label = self._label_in(value, path) or label
            for key, inner in value:
                if f"{path}.{key}" in self._routes:
                    self._pick(inner, f"{path}.{key}", listed, label)
        if listed and len(self.cells) == before:  # an item that lacks the value is a blank
            self.cells.append(_as_text(value))
            self.labels.append(label)

    def _label_in(self, value: Any, path: str) -> str:
        if self._label == path:
            return _as_text(value)
        if self._label is None or not isinstance(value, tuple) or not self._label.startswith(path):
            return ""
        return next(filter(None, (self._label_in(inner, f"{path}.{key}") for key, inner in value)), "")


def _too_deep(where: str) -> MonkeyError:
    return MonkeyError(f"{where} is nested too deeply. Give a flat list of strings.")
