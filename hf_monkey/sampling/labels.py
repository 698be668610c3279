"""A label by the name that a user gives, and the label that suits a text."""

import difflib
from dataclasses import replace

import numpy as np

from hf_monkey.console import progress_bar
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named, quote
from hf_monkey.models.alphabet import Encoded
from hf_monkey.models.network import GeneratorNetwork
from hf_monkey.models.specs import GeneratorSpec
from hf_monkey.sampling.scoring import text_nats
from hf_monkey.text.examples import clean

SHOWN = 12  # labels named in a complaint
PAIRS = 2**15  # of a text and a label, scored at once


def opener_of(config: GeneratorSpec, label: str | None) -> int:
    """The start token of `label`, in whose name letter case does not count. None stands for any label."""
    if label is None or label in config.labels:
        return config.start_token(label)
    if not config.labels:
        raise MonkeyError(f"This model has no labels. Leave out {named('label')}, or train a model with labels.")
    typed, names = clean(label).casefold(), {name.casefold(): name for name in config.labels}
    if typed in names:
        return config.start_token(names[typed])
    if len(names) <= SHOWN:
        raise MonkeyError(f"The model has no label {quote(label)}. Choose from: {', '.join(config.labels)}.")
    holding = [name for name in names if typed in name]
    near = list(dict.fromkeys(holding + difflib.get_close_matches(typed, names, SHOWN // 2, cutoff=0)))[:SHOWN]
    raise MonkeyError(
        f"The model has no label {quote(label)}. The nearest of its {count(len(names), 'label')} are: "
        f"{', '.join(names[name] for name in near)}. Its config.json lists them all."
    )


def likeliest_labels(model: GeneratorNetwork, texts: Encoded) -> list[str]:
    """By Bayes' rule, with each label's share of the examples as its prior."""
    config = model.config
    openers = np.array([config.start_token(label) for label in config.labels])
    log_priors, choices = np.log(np.maximum(config.label_counts, 1)), []
    size = max(PAIRS // len(openers), 1)
    with progress_bar("Trying each label", shown=len(texts.ids) * len(openers) > 10**6) as advance:
        for first in range(0, len(texts), size):
            rows = np.arange(first, min(first + size, len(texts)))
            pairs = replace(texts.subset(rows.repeat(len(openers))), openers=np.tile(openers, len(rows)))
            choices += (log_priors - text_nats(model, pairs).reshape(len(rows), -1)).argmax(1).tolist()
            advance(len(choices) / len(texts))
    return [config.labels[choice] for choice in choices]
