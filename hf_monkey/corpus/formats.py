"""Picks the reader for a file, by its name or else by its content."""

import re
from pathlib import PurePath

from hf_monkey.corpus.decoding import decode, unpack
from hf_monkey.corpus.delimited import read_delimited
from hf_monkey.corpus.nested import parse_json, parse_yaml, read_nested
from hf_monkey.corpus.plain import read_plain
from hf_monkey.corpus.reading import WHOLE, Part, Reading
from hf_monkey.corpus.typed import read_parquet
from hf_monkey.corpus.workbook import read_workbook
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named

_DELIMITED = {".csv": ",;\t|", ".tsv": "\t,;|"}  # the likelier separators first
_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yaml", ".yml")
SUFFIXES = (".txt", *_DELIMITED, *_JSON, ".parquet", ".xlsx")  # those that are read from a folder

_TO_CONVERT = {
    "an archive. Unpack it, and give the folder": ".zip .7z .rar .tar .tgz .bz2 .xz .zst",
    "a kind of spreadsheet that cannot be read. Save it as .xlsx or .csv": ".xls .xlsb .ods .fods .numbers",
    "a document. Save it as plain text (.txt)": ".doc .docx .odt .rtf .pdf .pages .epub",
}
_MARKED_UP = {
    "subtitles with time stamps": re.compile(r"^[\d:]+:\d\d[,.]\d+ --> \d|\A\[Script Info\]", re.MULTILINE),
    "HTML or XML": re.compile(r"\A\s*<(?:!doctype |\?xml |html[ >])", re.IGNORECASE),
}
_CODE_FENCE = re.compile(r"\s*```\w*\r?\n(.*\n)```\s*", re.DOTALL)
_STARTS_AS_LIST = re.compile(r"""\s*(?:\[\s*["'{\[]|\{\s*")""")


def split_name(filename: str) -> tuple[str, str]:
    """The stem and the lower-case suffix of a file name, looking through `.gz`."""
    path = PurePath(filename)
    if path.suffix.lower() == ".gz":
        path = PurePath(path.stem)
    return path.stem, path.suffix.lower()


def read_bytes(data: bytes, where: str, filename: str, reading: Reading) -> Part:
    stem, suffix = split_name(filename)
    for advice, suffixes in _TO_CONVERT.items():
        if suffix in suffixes.split():
            raise MonkeyError(f"{where} is {advice}.")
    part = Part(where, stem)
    data = unpack(data, where)
    if not data:
        part.notes.append("empty")
    elif suffix == ".parquet":
        read_parquet(data, part, reading)
    elif suffix in (".xlsx", ".xlsm"):
        read_workbook(data, part, reading)
    else:
        _read_text(decode(data, part, reading.encoding), suffix, part, reading)
    return part


def _read_text(text: str, suffix: str, part: Part, reading: Reading) -> None:
    if reading.separator != WHOLE and (fenced := _CODE_FENCE.fullmatch(text)) and "```" not in fenced[1]:
        text = fenced[1]
        part.notes.append("Markdown code fence left out")
    if not text or text.isspace():
        part.notes.append("blank")
    elif suffix in _JSON:
        read_nested(parse_json(text, part.where, lines=suffix != ".json"), part, reading)
    elif suffix in _YAML:
        read_nested(parse_yaml(text, part.where), part, reading)
    elif suffix in _DELIMITED:
        read_delimited(text, _DELIMITED[suffix], part, reading)
    elif reading.separator is not None:
        read_plain(text, suffix, part, reading)
    else:
        _read_by_content(text, suffix, part, reading)


def _read_by_content(text: str, suffix: str, part: Part, reading: Reading) -> None:
    for kind, sign in _MARKED_UP.items():
        if sign.search(text[:1000]):
            raise MonkeyError(
                f"{part.where} holds {kind}. Export its text alone, as a .txt file, "
                f"or learn every line as it is with {named('separator', WHOLE)}."
            )
    if start := _STARTS_AS_LIST.match(text):
        try:
            # A list as Python prints it, in single quotes, is YAML.
            value = parse_yaml(text, part.where) if "'" in start[0] else parse_json(text, part.where, lines=False)
        except MonkeyError:
            pass  # it only started that way
        else:
            part.notes.append("read as JSON")
            return read_nested(value, part, reading)
    return read_plain(text, suffix, part, reading)
