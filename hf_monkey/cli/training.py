"""The commands that make and measure models."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hf_monkey.cli.flags import typed, with_options
from hf_monkey.cli.shared import SOURCES, Json, print_json, print_lines
from hf_monkey.console import say
from hf_monkey.errors import Interrupted, MonkeyError, writing
from hf_monkey.evaluation.request import EvalRequest
from hf_monkey.hub.companions import Visit
from hf_monkey.hub.layout import METRICS, expanded
from hf_monkey.hub.locate import locate
from hf_monkey.runs.settings import EVERY

ESSENTIALS = ("column", "label", "label_by_file", "unit")  # they join the options that have no group


@with_options(*EVERY, first=ESSENTIALS)
def train(sources: Annotated[list[str] | None, SOURCES] = None, **given: Any) -> None:
    """Learn a list of short texts. The model's size and schedule follow from the corpus."""
    from hf_monkey.api import train_on

    try:
        monkey = train_on(list(sources or ()), typed(given))
    except Interrupted as stop:
        if os.environ.get("RANK", "0") == "0":
            again = [word for word in sys.argv[1:] if word not in ("--overwrite", "--resume")]
            how = "Start it as before, with --resume" if "RANK" in os.environ else "To go on"
            say(f"{stop} {how}:\n    {_command(again[0], '--resume', *again[1:])}")
        raise typer.Exit(128 + stop.signal) from None
    if monkey.folder and not given["quiet"] and os.environ.get("RANK", "0") == "0":
        folder = monkey.folder.relative_to(Path.cwd()) if monkey.folder.is_relative_to(Path.cwd()) else monkey.folder
        say(f"The model is in {folder}. Next:\n    {_command('sample', str(folder))}")


def _command(*words: str) -> str:
    """As it must be typed. cmd.exe would keep single quotes as part of a word."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["hf-monkey", *words])


@with_options(EvalRequest)
def evaluate(
    models: Annotated[list[str], typer.Argument(help="Folders or Hub ids. Each is compared with the first.")],
    as_json: Json = False,
    **given: Any,
) -> None:
    """Measure models, and say whether one beats another at equal entropy."""
    if (request := EvalRequest.of(options := typed(given))).data is None:
        raise MonkeyError("eval needs --data: examples that the models did not train on.")
    for model in models:
        locate(model)
    from hf_monkey.evaluation.report import PICTURE, evaluate

    report = evaluate(*models, **options)
    if as_json:
        print_json(report.models)
        for verdict in report.verdicts:
            say(verdict.sentence)
    else:
        print_lines([str(report)])
    say(f"The picture is {Path(request.output, PICTURE)}." if request.output else "-o DIR also draws the sweep.")


def plot(
    runs: Annotated[list[str], typer.Argument(help="Folders that `train` wrote.")],
    output: Annotated[str, typer.Option("-o", "--output", help="The picture: a .png, .svg or .pdf file.")],
) -> None:
    """Set the curves of several runs side by side."""
    if (path := expanded(output)).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise MonkeyError(f"{output} is no name for a picture. End it in .png, .svg or .pdf.")
    histories = {run: Visit(locate(run)).history() for run in runs}
    for run in (run for run, history in histories.items() if not history):
        raise MonkeyError(f"{run} has no figures in a {METRICS}. Give a folder that `train` wrote.")
    from hf_monkey.evaluation.plots import plot_curves

    with writing(path):
        plot_curves(histories, path)
    say(f"The picture is {path}.")
