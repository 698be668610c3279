"""The figures of docs/names.md: the eleven short lists, and one labelled model against ten separate ones."""

import time
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from common import arguments, header, loss_of, row, split

import hf_monkey
from hf_monkey import Monkey
from hf_monkey.corpus import load_corpus
from hf_monkey.hub.locate import BASE


def trained(source: Any, runs: Path, **settings: Any) -> Monkey:
    return hf_monkey.train(source, runs / "short-list", overwrite=True, quiet=True, **settings)


def short_lists(data: Path, runs: Path, seeds: int) -> None:
    """The capitalised list has the first seed. "New to base" leaves out test names that the base model learned."""
    base, table = Monkey.from_pretrained(BASE), []
    header(
        "List", "Default", "Markov", "Capitalised", "Odd case", "Default, new to base", "Markov, new to base", "CPU s"
    )
    for path in sorted((data / "small").glob("*.train.txt")):
        name = path.name.removesuffix(".train.txt")
        train, test = split(path.parent, name)
        markov = trained(train, runs, architecture="markov")
        test = markov.alphabet.known(test)  # every model is scored on the same names
        new = [text for text, held in zip(test, base.fingerprints.holds(test), strict=True) if not held]
        start = time.process_time()
        models = [trained(train, runs, seed=seed) for seed in range(seeds)]
        seconds = (time.process_time() - start) / seeds
        capitalised = trained([text.title() for text in train], runs)
        samples = capitalised.sample(2000, seed=0, temperature=1.0, allow_repeats=True)
        table.append(
            [
                mean(loss_of(model, test) for model in models),
                loss_of(markov, test),
                loss_of(capitalised, [text.title() for text in test]),
                mean(text != text.title() for text in samples),
                mean(loss_of(model, new) for model in models),
                loss_of(markov, new),
                seconds,
            ]
        )
        row(name, *cells(table[-1]))
    row("Mean", *cells(np.mean(table, 0)))


def cells(figures: Any) -> list[str]:
    forms = [".3f", ".3f", ".3f", ".2%", ".3f", ".3f", ".1f"]
    return [format(figure, form) for figure, form in zip(figures, forms, strict=True)]


def labels(data: Path, runs: Path, seeds: int) -> None:
    """Each name is scored under its own label. A label is guessed by Bayes' rule, with its share as the prior."""
    path = data / "forenames.train.csv"
    train, test = (load_corpus(source, label="origin") for source in (path, data / "forenames.test.csv"))
    groups: dict[str, list[str]] = {}
    for text, label in zip(train.texts, train.labels, strict=True):
        groups.setdefault(label, []).append(text)
    prior = np.log(list(map(len, groups.values())))
    truth = np.array([list(groups).index(label) for label in test.labels])
    sizes = np.array([len(text) + 1 for text in test.texts])
    # The loss counts the names whose letters all occur under their own label, which every model can spell.
    letters = {label: set("".join(texts).lower()) for label, texts in groups.items()}
    spelled = np.array(
        [letters[label] >= set(text.lower()) for text, label in zip(test.texts, test.labels, strict=True)]
    )

    def measure(separate: bool, **settings: Any) -> tuple[float, float]:
        if separate:
            scores = [trained(texts, runs, **settings).score(test.texts) for texts in groups.values()]
        else:
            model = trained(path, runs, label="origin", **settings)
            scores = [model.score(test.texts, label) for label in groups]
        nats = np.array([[score["nats"] for score in column] for column in scores]).T
        own = nats[np.arange(len(truth)), truth]
        return own[spelled].sum() / sizes[spelled].sum(), ((prior - nats).argmax(1) == truth).mean()

    header("Model", "Loss", "Label right")
    for name, separate, ways in (
        ("One labelled default model", False, [{"seed": seed} for seed in range(seeds)]),
        ("Ten default models", True, [{"seed": seed} for seed in range(seeds)]),
        ("One labelled Markov model", False, [{"architecture": "markov"}]),
        ("Ten Markov models", True, [{"architecture": "markov"}]),
        ("Ten Markov models of order 4", True, [{"architecture": "markov", "order": 4}]),
    ):
        loss, right = np.mean([measure(separate, **settings) for settings in ways], 0)
        row(name, f"{loss:.3f}", f"{right:.1%}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["short_lists", "labels"])
    given = parser.parse_args()
    for table in (short_lists, labels):
        if given.only in (None, table.__name__):
            table(given.data, given.runs, given.seeds)
