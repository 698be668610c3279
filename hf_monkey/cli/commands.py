"""The commands. Each imports what it needs when it runs, so that --help and mistakes are answered at once."""

import json
import os
import shlex
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hf_monkey import __version__
from hf_monkey.cli.flags import typed, with_options
from hf_monkey.console import say, visible
from hf_monkey.corpus import clean, load_corpus
from hf_monkey.errors import Interrupted, MonkeyError
from hf_monkey.evaluation.request import EvalRequest
from hf_monkey.hub.locate import locate
from hf_monkey.messages import count
from hf_monkey.options import ReadOptions
from hf_monkey.sampling.request import Request
from hf_monkey.training.settings import Settings

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Sources = Annotated[
    list[str],
    typer.Argument(help="Files, folders, URLs, Hub datasets, - for standard input, or words, hamlet, shakespeare."),
]
Model = Annotated[str, typer.Argument(help="A folder that `train` wrote, or a Hub id.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"hf-monkey {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_version)] = False,
) -> None:
    """Teach a character LSTM to invent lines, words and names."""


@app.command()
@with_options(Settings)
def train(sources: Sources, **given: Any) -> None:
    """Learn a list of short texts. The model's size and schedule follow from the corpus."""
    from hf_monkey.training.api import train_on

    try:
        monkey = train_on(list(sources), typed(given))
    except Interrupted as stop:
        if os.environ.get("RANK", "0") == "0":
            again = [word for word in sys.argv[1:] if word not in ("--overwrite", "--resume")]
            how = "Start it as before, with --resume" if "RANK" in os.environ else "To go on"
            say(f"{stop} {how}:\n    {shlex.join(['hf-monkey', again[0], '--resume', *again[1:]])}")
        raise typer.Exit(128 + stop.signal) from None
    if monkey.folder and not given["quiet"] and os.environ.get("RANK", "0") == "0":
        folder = monkey.folder.relative_to(Path.cwd()) if monkey.folder.is_relative_to(Path.cwd()) else monkey.folder
        say(f"Saved in {folder}. Next:\n    {shlex.join(['hf-monkey', 'sample', str(folder)])}")


@app.command()
@with_options(Request)
def sample(model: Model, as_json: Json = False, **given: Any) -> None:
    """Print exactly n new, distinct texts. Exits with 1 if the model cannot give so many."""
    Request.of(options := typed(given))  # a mistake is reported before the slow import
    monkey = _load(model)
    for texts in monkey.stream(**options):
        if as_json:
            _print_json({"text": score["text"], "logprob": -float(score["nats"])} for score in monkey.score(texts))
        else:
            _print(texts)


@app.command()
@with_options(ReadOptions)
def score(
    model: Model,
    texts: Annotated[list[str] | None, typer.Argument(help="The texts to score.")] = None,
    data: Annotated[str | None, typer.Option(help="A source of more texts.")] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Say how likely texts are, and how many tries a monkey would need to type each."""
    if not texts and data is None:
        raise MonkeyError("There is nothing to score. Give texts, or --data SOURCE.")
    texts = list(texts or [])
    if data is not None:
        examples = load_corpus(data, **ReadOptions.of(given).reading)
        say(examples.summary)
        texts += examples.texts
    monkey, nats, characters = _load(model), 0.0, 0
    monkey.alphabet.encode([clean(text) for text in texts])  # a character that it lacks stops it before any output
    for start in range(0, len(texts), 2**16):
        scores: list[Any] = monkey.score(texts[start : start + 2**16])
        nats += sum(score["nats"] for score in scores)
        characters += sum(len(score["text"]) + 1 for score in scores)
        if as_json:
            _print_json(scores)
        else:
            _print(_SCORE.format_map(score) for score in scores)
    say(f"Loss {nats / characters:.4f} nats per character, over {count(len(texts), 'text')}.")


_SCORE = (
    "{text}\t{nats:.2f} nats\t{nats_per_char:.3f} a character\ttries: 10^{log10_tries:.1f}, "
    "by letter frequency 10^{log10_tries_frequency:.1f}, at random 10^{log10_tries_uniform:.1f}"
)


@app.command("eval")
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
        _print_json(report.models)
        for verdict in report.verdicts:
            say(verdict.sentence)
    else:
        _print([str(report)])
    say(f"The picture is {Path(request.output, PICTURE)}." if request.output else "-o DIR also draws the sweep.")


@app.command()
@with_options(ReadOptions)
def corpus(sources: Sources, **given: Any) -> None:
    """Print the examples exactly as training would get them."""
    examples = load_corpus(*sources, **ReadOptions.of(given).reading)
    say(examples.summary)
    for batch in examples.dataset.data.column("text").chunks:
        for start in range(0, len(batch), 2**16):
            _print(batch[start : start + 2**16].to_pylist())


@app.command()
def push(
    model: Model,
    repo: Annotated[str, typer.Argument(help="The Hub repository, such as owner/name.")],
    public: Annotated[bool, typer.Option("--public", help="Allow the repository to be public.")] = False,
    reveal_corpus: Annotated[
        bool, typer.Option("--reveal-corpus", help="Also push files from which the corpus can be read back.")
    ] = False,
) -> None:
    """Upload a model to the Hub, privately by default."""
    _print([_load(model).push_to_hub(repo, public, reveal_corpus)])


@app.command()
def demo(model: Model, port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 7860) -> None:
    """Serve a page, to this machine only, for trying a model."""
    if not find_spec("gradio"):
        raise MonkeyError("The demo needs Gradio. Install hf-monkey with the extra [demo].")
    monkey = _load(model)
    from hf_monkey.cli.demo import serve

    serve(monkey, port)


def _load(model: str) -> "Monkey":
    folder = locate(model)
    from hf_monkey.monkey import Monkey

    return Monkey.from_pretrained(folder)


def _print(lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    try:
        sys.stdout.write(visible(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def _print_json(records: Iterable[Any]) -> None:
    _print(map(json.JSONEncoder(ensure_ascii=False).encode, records))
