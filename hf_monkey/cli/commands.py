"""The list of commands. Each imports what it needs when it runs, so that --help and mistakes are answered at once."""

from typing import Annotated

import typer

from hf_monkey import __version__
from hf_monkey.cli import reading, sampling, sharing, training

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(training.train)
app.command()(sampling.sample)
app.command()(sampling.score)
app.command("eval")(training.evaluate)
app.command()(reading.corpus)
app.command()(sharing.push)
app.command()(sharing.export)
app.command()(sharing.demo)


def _version(asked: bool) -> None:
    if asked:
        print(f"hf-monkey {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_version)] = False,
) -> None:
    """Teach a character LSTM to invent lines, words and names."""
