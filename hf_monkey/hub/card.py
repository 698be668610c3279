"""The model card: made from a run's record, and revised, with its owner's edits kept, when it is shared."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import yaml

from hf_monkey.console import table, visible
from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import CARD
from hf_monkey.messages import named, quote
from hf_monkey.models.configuration_monkey import OLDEST_TRANSFORMERS

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

# Stands in the card's snippet until a push knows the repository's name.
PLACEHOLDER = "FOLDER_OR_REPO_ID"
FIGURES = {
    "held_out_loss": "Held-out loss (nats per character)",
    "entropy": "Entropy of samples (nats per character)",
    "chrf": "Mean chrF of samples against the corpus",
    "reward": "Mean reward of samples",
    "distinct": "Share of distinct samples",
}
METHODS = {
    "mle": "maximum likelihood",
    "reinforce": "REINFORCE",
    "seqgan": "SeqGAN",
    "markov": "counting, with Kneser-Ney smoothing",
}
BASE_CREDIT = (
    "Its weights come from hf-monkey's base model (CC BY 4.0), "
    "which learned from Faker, Mimesis, GeoNames, pyspellchecker and WordNet."
)
# The sentences that a revision looks for.
_NEW = "None of these is in the corpus, and they were not picked by hand."
_UNCHECKED = "They were not picked by hand. Some may be examples that the model learned: that could not be checked."
_VERSION = f"It needs transformers {OLDEST_TRANSFORMERS} or later."
_UNFINISHED = "**This model's training was stopped before its end.**"

_BLOCK = re.compile(
    rf"(?P<lead>(^## Samples\s+)?(^({re.escape(_NEW)}|{re.escape(_UNCHECKED)})\s+)?)"
    r"^(?P<fence>`{3,}|~{3,})(?P<language>.*)\n(?P<lines>(.*\n)*?)(?P=fence)[ \t]*$\n*",
    re.MULTILINE,
)
# The wheel holds the template beside this file; a checkout holds it in model_cards/.
_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([_HERE, _HERE.parents[1] / "model_cards"]),
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["repr"] = repr


def render_card(monkey: "Monkey") -> str:
    record, model = monkey.record, monkey.model
    sizes = zip(model.config.labels, model.config.label_counts, strict=False)
    metadata: dict[str, object] = {
        "library_name": "transformers",
        "pipeline_tag": "text-generation",
        "tags": ["hf-monkey", "character-level", *filter(None, [record.method])],
    }
    return _TEMPLATES.get_template("generator.md.jinja").render(
        metadata=yaml.safe_dump(metadata, sort_keys=False).strip(),
        record=record,
        config=model.config,
        weights=sum(weights.numel() for weights in model.parameters()),
        characters=len(monkey.alphabet.chars),
        labels=table([["Label", "Examples"], *([repr(name), f"{size:,}"] for name, size in sizes)]),
        method=METHODS.get(record.method or ""),
        figures={label: record.figures[key] for key, label in FIGURES.items() if key in record.figures},
        settings=yaml.safe_dump(record.settings, sort_keys=False, default_flow_style=None).strip(),
        novelty=_NEW if monkey.knows_corpus else _UNCHECKED,
        version=_VERSION,
        unfinished=_UNFINISHED,
        base_credit=BASE_CREDIT,
        fenced=fenced,
        placeholder=PLACEHOLDER,
    )


def fenced(text: str, language: str = "text") -> str:
    """A Markdown block of code that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def revise_card(card: str, monkey: "Monkey", samples: list[str], name: str) -> str:
    """`card`, which may be an earlier release's or edited, made true of `monkey` under its new `name`.

    `samples` are those that the card was made with. They go if `monkey` has none.
    """
    if not monkey.record.samples:
        card = _without_samples(card, samples, render_card(monkey))
    if not monkey.knows_corpus:
        card = card.replace(_NEW, _UNCHECKED)
    for sentence in (_VERSION, *[_UNFINISHED] * monkey.record.unfinished):
        if sentence not in card:
            section = re.search(r"^## ", card, re.MULTILINE)
            place = section.start() if section else len(card)
            card = f"{card[:place].rstrip()}\n\n{sentence}\n\n{card[place:]}"
    if earlier := re.search(r'pipeline\("text-generation", model="(.+?)"', card):
        card = re.sub(rf'(model="|hf-monkey sample ){re.escape(earlier[1])}(?=["`\s])', rf"\g<1>{name}", card)
    return card.replace(PLACEHOLDER, name)


def _without_samples(card: str, samples: list[str], plain_card: str) -> str:
    lines = {line for sample in samples for line in visible(sample).split("\n") if line.strip()}

    def revised(block: re.Match[str]) -> str:
        is_ours = block["lead"] and block["language"] == "text"
        return "" if is_ours or lines.intersection(block["lines"].split("\n")) else block[0]

    card = _BLOCK.sub(revised, card) if lines or _NEW in card or _UNCHECKED in card else card
    for line in sorted(lines):
        quoted = re.compile(rf"(?<![^\W_]){re.escape(line)}(?![^\W_])")
        # The shortest samples, and words that any card has, may well be there by chance.
        if len(line.encode()) > 3 and quoted.search(card) and not quoted.search(plain_card):
            raise MonkeyError(
                f"{CARD} quotes the sample {quote(line)}, and samples can give the corpus away. "
                f"Take it out, or pass {named('reveal_corpus', True)}."
            )
    return card
