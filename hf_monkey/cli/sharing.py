"""The commands that take a model to other people."""

from importlib.util import find_spec
from typing import Annotated

import typer

from hf_monkey.cli.shared import Model, load, print_lines
from hf_monkey.errors import MonkeyError


def push(
    model: Model,
    repo: Annotated[str, typer.Argument(help="The Hub repository, such as owner/name.")],
    public: Annotated[bool, typer.Option("--public", help="Allow the repository to be public.")] = False,
    reveal_corpus: Annotated[
        bool, typer.Option("--reveal-corpus", help="Also push files from which the corpus can be read back.")
    ] = False,
) -> None:
    """Upload a model to the Hub, privately by default."""
    print_lines([load(model).push_to_hub(repo, public, reveal_corpus)])


def demo(model: Model, port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 7860) -> None:
    """Serve a page, to this machine only, for trying a model."""
    if not find_spec("gradio"):
        raise MonkeyError("The demo needs Gradio. Install hf-monkey with the extra [demo].")
    monkey = load(model)
    from hf_monkey.cli.demo import serve

    serve(monkey, port)
