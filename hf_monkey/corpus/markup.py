"""Leaves out what a text file holds besides its text: list markers, headings, flags and a licence."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from hf_monkey.corpus.decoding import lines_of
from hf_monkey.corpus.fields import mostly
from hf_monkey.corpus.reading import Part
from hf_monkey.messages import count, quote

_MARKER = re.compile(r"\s*(?:[-*+•◦‣·]|\(?[0-9]{1,6}[.)])(?:\s+\[[ xX]\])?(?:\s+|$)")
_HEADING = re.compile(r"\s*#{1,6}(?:\s|$)")
_RULE = re.compile(r"\s*([-=*_])(?: ?\1){2,}\s*$")
_TITLE = re.compile(r"(?:\S+ ){0,4}\S*[^.!?,;\"”»]")
_FRONT_MATTER = re.compile(r"\A---\r?\n(?:\w+:.*\n)+---")
_INLINE = re.compile(r"[*_`\[\\]")
_FLAGS = re.compile(r"(?<!\\)/.*|\t.*|\s+\w\w:.*")
_BOOK = re.compile(
    r"^\*\*\* ?START OF TH\w+ PROJECT GUTENBERG[^*]{0,300}\**[^\n]*(.*?)"
    r"(?:^(?:\*\*\* ?END OF|End of) (?:TH\w+ )?PROJECT GUTENBERG|\Z)",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_MOST_TITLES = 3


def without_licence(text: str, part: Part) -> str:
    books = _BOOK.findall(text) if "START OF TH" in text[:100_000].upper() else []
    if not books:
        return text
    kept = "\n\n".join(books)
    part.notes.append(f"{count(len(text) - len(kept), 'character')} of Project Gutenberg's header and licence left out")
    return kept


def without_markup(
    text: str, sample: list[str], suffix: str, part: Part
) -> tuple[Iterator[str | None], list[str]] | None:
    """The lines of a list, a Markdown file or a spelling dictionary without their markup, and the sample likewise."""
    if sample[0].isdecimal() and (suffix == ".dic" or mostly((re.search(r"\w/\w+$", line) for line in sample), 0.3)):
        part.notes.append("a Hunspell dictionary, whose count and flags are left out")
        return (_FLAGS.sub("", line) for line in islice(lines_of(text.lstrip()), 1, None)), []
    markdown = suffix in (".md", ".markdown")
    items = [line for line in sample if not (_HEADING.match(line) or _RULE.match(line) or line.endswith(":"))]
    titles = next((index for index, line in enumerate(items[: _MOST_TITLES + 1]) if _MARKER.match(line)), 0)
    listed = len(items) - titles > max(titles, 1) and mostly(map(_MARKER.match, items[titles:]))
    if listed or markdown or (_HEADING.match(sample[0]) and 2 * len(items) > len(sample)):
        bare = [line[marker.end() :] if (marker := _MARKER.match(line)) else line for line in items[titles:]]
        return _unmarked(text, listed, markdown, part), bare
    return None


def _unmarked(text: str, listed: bool, markdown: bool, part: Part) -> Iterator[str | None]:
    """In a list, headings are also the lines before its first item, and a few words that lead a group of items."""
    front_matter = found[0].count("\n") if (found := _FRONT_MATTER.match(text)) else 0
    changed, headings, previous = 0, [], ""
    for number, line in enumerate(lines_of(text)):
        marker = _MARKER.match(line) if listed or markdown else None
        unlisted = line.strip() if listed and not marker else ""
        leads = unlisted and (not changed or unlisted.endswith(":") or (not previous and _TITLE.fullmatch(unlisted)))
        previous = line.strip()
        if leads or number < front_matter or _HEADING.match(line) or _RULE.match(line):
            headings.append(line)
            yield None
            continue
        item = line[marker.end() :] if marker else line
        if markdown and _INLINE.search(item):
            tokens = _markdown().parseInline(item)[0].children
            item = "".join(token.content for token in tokens)
        changed += item != line
        yield item
    if changed:
        part.notes.append(f"markup taken off {count(changed, 'line')}")
    if headings:
        part.notes.append(f"{count(len(headings), 'heading')} left out ({quote(headings[0])})")


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt()
