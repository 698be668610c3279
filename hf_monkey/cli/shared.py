"""What the commands share: their common arguments, loading a model, and printing results."""

import gc
import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hf_monkey.console import visible
from hf_monkey.errors import writing
from hf_monkey.hub.locate import locate

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

SOURCES = typer.Argument(
    help="Files, folders, URLs, Hub datasets, - for standard input, or words, hamlet, shakespeare."
)
Sources = Annotated[list[str], SOURCES]
Model = Annotated[str, typer.Argument(help="A folder that `train` wrote, a Hub id, or base.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def load(model: str) -> "Monkey":
    folder = locate(model)
    # Importing torch makes many objects that live to the end. Searching them for garbage, meanwhile and at the
    # exit, would take a good part of a short command.
    gc.disable()
    from hf_monkey.monkey import Monkey

    gc.freeze()
    gc.enable()
    return Monkey.from_pretrained(folder)


def print_lines(lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    with writing("standard output"):
        try:
            sys.stdout.write(visible(text) if sys.stdout.isatty() else text)
            sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again at its exit
            if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has enough
                raise typer.Exit from None
            raise


def print_json(records: Iterable[Any]) -> None:
    print_lines(map(json.JSONEncoder(ensure_ascii=False).encode, records))
