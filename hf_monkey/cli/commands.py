"""The list of commands. Each imports what it needs when it runs, so that --help and mistakes are answered at once."""

from functools import partial
from typing import Annotated

import typer

from hf_monkey import __version__
from hf_monkey.cli import language, reading, sampling, sharing, training
from hf_monkey.cli.flags import StrictCommand

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
command = partial(app.command, cls=StrictCommand)
command()(training.train)
command()(sampling.sample)
command()(sampling.score)
command()(language.thesaurus)
command()(language.verse)
command("eval")(training.evaluate)
command()(training.plot)
command()(reading.corpus)
command()(sharing.push)
command()(sharing.export)
command()(sharing.demo)


def _version(asked: bool) -> None:
    if asked:
        print(f"hf-monkey {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_version)] = False,
) -> None:
    """Teach a character LSTM to invent lines, words and names."""
