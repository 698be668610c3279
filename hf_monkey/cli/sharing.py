"""The commands that take a model to other people."""

from importlib.util import find_spec
from typing import Annotated

import typer

from hf_monkey.cli.shared import Model, load, print_lines
from hf_monkey.errors import MonkeyError

RevealCorpus = Annotated[
    bool, typer.Option("--reveal-corpus", help="Also share what can give the corpus away, such as its fingerprints.")
]
AllowUnfinished = Annotated[bool, typer.Option("--allow-unfinished", help="Share a model whose run did not finish.")]


def push(
    model: Model,
    repo: Annotated[str, typer.Argument(help="The Hub repository, such as owner/name.")],
    public: Annotated[bool, typer.Option("--public", help="Allow the repository to be public.")] = False,
    reveal_corpus: RevealCorpus = False,
    allow_unfinished: AllowUnfinished = False,
) -> None:
    """Upload a model to the Hub, privately by default."""
    print_lines([load(model).push_to_hub(repo, public, reveal_corpus, allow_unfinished)])


def export(
    model: Model,
    output: Annotated[str, typer.Option("-o", "--output", help="The folder to write to.")],
    reveal_corpus: RevealCorpus = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of the same names there.")] = False,
    allow_unfinished: AllowUnfinished = False,
) -> None:
    """Write a model as a JavaScript module, a web page and an ONNX graph."""
    load(model).export(output, reveal_corpus, overwrite, allow_unfinished)


def demo(model: Model, port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 7860) -> None:
    """Serve a page, to this machine only, for trying a model."""
    if not find_spec("gradio"):
        raise MonkeyError("The demo needs Gradio. Install hf-monkey with the extra [demo].")
    monkey = load(model)
    from hf_monkey.demo.server import serve

    serve(monkey, model, port)
