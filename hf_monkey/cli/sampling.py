"""The commands that use a model."""

from typing import Annotated, Any

import typer

from hf_monkey.cli.flags import typed, with_options
from hf_monkey.cli.shared import Json, Model, load, print_json, print_lines
from hf_monkey.console import say
from hf_monkey.corpus import clean, load_corpus
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count
from hf_monkey.options import ReadOptions
from hf_monkey.sampling.request import Request


@with_options(Request)
def sample(model: Model, as_json: Json = False, **given: Any) -> None:
    """Print exactly n new, distinct texts. Exits with 1 if the model cannot give so many."""
    Request.of(options := typed(given))  # a mistake is reported before the slow import
    monkey = load(model)
    for texts in monkey.stream(**options):
        if as_json:
            print_json({"text": score["text"], "logprob": -float(score["nats"])} for score in monkey.score(texts))
        else:
            print_lines(texts)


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
    monkey, nats, characters = load(model), 0.0, 0
    monkey.alphabet.encode([clean(text) for text in texts])  # a character that it lacks stops it before any output
    for start in range(0, len(texts), 2**16):
        scores: list[Any] = monkey.score(texts[start : start + 2**16])
        nats += sum(score["nats"] for score in scores)
        characters += sum(len(score["text"]) + 1 for score in scores)
        if as_json:
            print_json(scores)
        else:
            print_lines(_SCORE.format_map(score) for score in scores)
    say(f"Loss {nats / characters:.4f} nats per character, over {count(len(texts), 'text')}.")


_SCORE = (
    "{text}\t{nats:.2f} nats\t{nats_per_char:.3f} a character\ttries: 10^{log10_tries:.1f}, "
    "by letter frequency 10^{log10_tries_frequency:.1f}, at random 10^{log10_tries_uniform:.1f}"
)
