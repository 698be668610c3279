"""Entries as a booklet in Markdown or HTML, in which a dictionary's text stays text."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from hf_monkey.console import visible
from hf_monkey.errors import MonkeyError, writing
from hf_monkey.hub.layout import expanded
from hf_monkey.text.offensive import plain

MARK = "<!-- A booklet by hf-monkey thesaurus -->"
# Markup within a line, and what GitHub would turn into a link or an emoji.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~|#$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def booklet_path(output: str) -> Path:
    """Where a booklet may go: a new file, or an earlier booklet."""
    path = expanded(output)
    with writing(path):
        if not path.parent.is_dir():
            raise MonkeyError(f"There is no folder {path.parent}. Make it, or write the booklet elsewhere.")
        if path.exists() and not (path.is_file() and MARK.encode() in path.read_bytes()[:100]):
            raise MonkeyError(f"{path} exists and is no booklet. Give a new name, or remove it.")
    return path


def write_booklet(path: Path, entries: Sequence[Mapping[str, Any]], credit: str | None) -> None:
    is_html = path.suffix.lower() == ".html"

    def shown(value: object) -> object:
        return value if not isinstance(value, str) else visible(value if is_html else _MARKDOWN.sub(r"\\\g<0>", value))

    environment = Environment(
        loader=PackageLoader("hf_monkey.language", "."),
        autoescape=is_html,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    ordered = sorted(entries, key=lambda entry: plain(entry["headword"]))
    chapters = [(letter, list(group)) for letter, group in groupby(ordered, _initial)]
    template = environment.get_template(f"booklet{path.suffix.lower()}.jinja")
    with writing(path):
        path.write_text(template.render(chapters=chapters, credit=credit), encoding="utf-8")


def _initial(entry: Mapping[str, Any]) -> str:
    return plain(entry["headword"])[:1].upper()
