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
    best, choices = np.full(len(texts), -np.inf), np.zeros(len(texts), dtype=int)
    with progress_bar("Trying each label", shown=len(texts.ids) * len(config.labels) > 10**6) as advance:
        for number, (label, examples) in enumerate(zip(config.labels, config.label_counts, strict=True)):
            labelled = replace(texts, openers=np.full(len(texts), config.start_token(label)))
            log_joint = np.log(max(examples, 1)) - text_nats(model, labelled)
            choices[log_joint > best] = number
            best = np.maximum(best, log_joint)
            advance(number / len(config.labels))
    return [config.labels[choice] for choice in choices]
