"""The built-in rewards besides chrF, and adapters for metrics and classifiers. Each lies between 0 and 1."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from hf_monkey.errors import MonkeyError
from hf_monkey.text.examples import lexicon_of, words_of

Reward = Callable[[list[str]], Any]


def _each(name: str, rate: Callable[[str], float]) -> Reward:
    return _named(name, lambda texts: [float(rate(text)) for text in texts])


def _named(name: str, reward: Any) -> Reward:
    reward.name = name
    return reward


def known_words(texts: Iterable[str]) -> Reward:
    """The share of a text's letters that stand in words of `texts`; 0 for a text without letters."""
    lexicon = lexicon_of(texts)

    def share(text: str) -> float:
        words = words_of(text)
        return sum(len(word) for word in words if word in lexicon) / max(sum(map(len, words)), 1)

    return _each("words", share)


def length(least: int, most: int | None = None) -> Reward:
    """1 for a text of `least` to `most` characters, and 1 / (1 + d) for one that is d characters off."""
    most = least if most is None else most
    if not 0 <= least <= most:
        raise MonkeyError(f"No length lies from {least} to {most}. Give the smaller number first.")
    return _each("length", lambda text: 1 / (1 + max(least - len(text), len(text) - most, 0)))


def regex(pattern: str) -> Reward:
    """1 for a text that the regular expression matches as a whole, else 0."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise MonkeyError(f"The reward's pattern {pattern!r} is invalid: {error}. Correct it.") from None
    return _each("regex", lambda text: bool(compiled.fullmatch(text)))


def novelty(texts: Iterable[str]) -> Reward:
    """1 for a text that is neither blank nor one of `texts`, else 0."""
    known = {"", *texts}
    return _each("novelty", lambda text: text.strip() not in known)


def discriminator(name: str | os.PathLike[str]) -> Reward:
    """The probability of `real` under a discriminator that SeqGAN saved."""
    import torch

    from hf_monkey.hub.files import load_model
    from hf_monkey.hub.locate import locate
    from hf_monkey.models.network import GeneratorNetwork

    model, alphabet = load_model(locate(name))
    if isinstance(model, GeneratorNetwork):
        raise MonkeyError(f"{name} is a generator. Give the folder `discriminator` of a SeqGAN run.")
    tokenizer = alphabet.tokenizer()

    @torch.no_grad()
    def real(texts: list[str]) -> list[float]:
        return model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(-1)[:, 1].tolist()

    return _named("discriminator", real)


def from_metric(metric: Any, key: str, **arguments: Any) -> Reward:
    """An `evaluate` module whose result `key` has one value for each prediction. It is called once for a batch."""
    return _named(f"{metric.name}:{key}", lambda texts: metric.compute(predictions=texts, **arguments)[key])


def from_pipeline(classifier: Any, label: str) -> Reward:
    """The score that a `text-classification` pipeline gives to `label`."""
    if label not in (labels := list(classifier.model.config.id2label.values())):
        raise MonkeyError(f"The classifier has no label {label!r}. Choose from: {', '.join(labels)}.")

    def score(texts: list[str]) -> list[float]:
        results = classifier(texts, top_k=None, batch_size=64, truncation=True)
        return [next(entry["score"] for entry in result if entry["label"] == label) for result in results]

    return _named(f"pipeline:{label}", score)
