"""The commands that use a model."""

from operator import itemgetter
from typing import Annotated, Any

import typer

from hf_monkey.cli.flags import typed, with_options
from hf_monkey.cli.shared import Json, Model, load, print_json, print_lines
from hf_monkey.console import say
from hf_monkey.corpus import load_rows
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named
from hf_monkey.options import ReadOptions
from hf_monkey.sampling.request import SOURCES, Request, SourceName

_SCORE = (
    "{nats:.2f} nats\t{nats_per_char:.3f} a character\ttries: 10^{log10_tries:.1f}, "
    "by letter frequency 10^{log10_tries_frequency:.1f}, at random 10^{log10_tries_uniform:.1f}\t{unknown} unknown"
)
_ONE_CELL = str.maketrans({"\n": r"\n", "\t": r"\t"})


@with_options(Request)
def sample(model: Model, as_json: Json = False, **given: Any) -> None:
    """Print exactly n new, distinct texts. Exits with 1 if the model cannot give so many."""
    options = typed(given)
    options |= {name: list(map(SourceName, options[name])) for name in SOURCES if name in options}
    request = Request.of(options)  # a mistake is reported before the slow import
    monkey, printed = load(model), False
    from hf_monkey.sampling.odds import log_probs_of

    for texts in filter(None, monkey.stream(**options)):
        if as_json:
            log_probs = log_probs_of(monkey.network, monkey.alphabet, texts, request.label)
            print_json({"text": text, "logprob": log_prob} for text, log_prob in zip(texts, log_probs, strict=True))
        elif "\n" in monkey.alphabet.chars:
            print_lines([""] * printed + ["\n\n".join(texts)])
        else:
            print_lines(texts)
        printed = True


@with_options(ReadOptions)
def score(
    model: Model,
    texts: Annotated[list[str] | None, typer.Argument(help="The texts to score.")] = None,
    data: Annotated[list[str] | None, typer.Option(help="A source of more texts, one a row. Repeatable.")] = None,
    label: Annotated[str | None, typer.Option(help="Score the texts as this label's.")] = None,
    sort: Annotated[bool, typer.Option("--sort", help="Put the least likely texts, by the character, first.")] = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Say how likely texts are, and how many tries a monkey would need to type each."""
    texts, reading = list(texts or []), typed(given)
    if not texts and not data:
        raise MonkeyError(f"There is nothing to score. Give texts, or {named('data', 'SOURCE')}.")
    if reading and not data:
        raise MonkeyError(f"{named(next(iter(reading)))} says how to read a source. Give one with {named('data')}.")
    monkey = load(model)
    if data:
        unit = "passage" if "\n" in monkey.alphabet.chars else "line"
        rows = load_rows(*data, **ReadOptions.of({"unit": unit} | reading).reading)
        say(rows.summary)
        texts += rows.texts
    scores: list[Any] = monkey.score(texts, label)
    if sort:
        scores.sort(key=itemgetter("nats_per_char"), reverse=True)
    if as_json:
        print_json(scores)
    else:
        print_lines(map(_row, scores))
    say(_summary([score for score in scores if score["text"]] or scores))


def _row(score: Any) -> str:
    cells = [score["text"].translate(_ONE_CELL), _SCORE.format_map(score)]
    return "\t".join([*cells, score["label"]] if "label" in score else cells)


def _summary(scores: list[Any]) -> str:
    from hf_monkey.sampling.odds import UNKNOWN_NATS

    loss = sum(score["nats"] for score in scores) / sum(len(score["text"]) + 1 for score in scores)
    summary = f"Loss {loss:.4f} nats per character, over {count(len(scores), 'text')}."
    if unknown := sum(score["unknown"] for score in scores):
        summary += f" It counts {count(unknown, 'character')} that the model lacks, at {UNKNOWN_NATS:g} nats each."
    return summary
