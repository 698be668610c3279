"""`eval`: every figure for each model, and each later model's verdict against the first."""

import os
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from hf_monkey.console import table
from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError, writing
from hf_monkey.evaluation.metrics import mean_chrf, self_bleu
from hf_monkey.evaluation.request import EvalRequest
from hf_monkey.evaluation.sweep import TEMPERATURES, Point, Verdict, Yardstick, at_temperature_1, compare, sweep
from hf_monkey.hub.layout import expanded, write_json
from hf_monkey.keywords import EvalKeywords
from hf_monkey.messages import named
from hf_monkey.monkey import Monkey
from hf_monkey.options import spelled_out
from hf_monkey.sampling.scoring import loss_on
from hf_monkey.text.examples import thinned

REPORT, PICTURE = "report.json", "quality_diversity.png"
_ROWS = {
    "loss": ("held-out loss", ".3f"),
    "skipped": ("examples it cannot spell", ","),
    "entropy": ("entropy", ".3f"),
    "judge_loss": ("judge's loss", ".3f"),
    "non_words": ("non-words", ".1%"),
    "distinct_words": ("distinct real words", ","),
    "copies": ("copies", ".1%"),
    "distinct": ("distinct samples", ".1%"),
    "self_bleu": ("self-BLEU", ".3f"),
    "chrf": ("chrF", ".4f"),
    "length_mean": ("mean length", ".1f"),
    "length_std": ("its deviation", ".1f"),
}


@dataclass(frozen=True)
class Report:
    """`models` has a record for each model, as `eval --json` prints it."""

    models: list[dict[str, Any]]
    verdicts: list[Verdict]

    def __str__(self) -> str:
        rows = [["", *(model["model"] for model in self.models)]]
        for key, (label, style) in _ROWS.items():
            if any(model[key] is not None for model in self.models):
                rows.append([label, *("-" if m[key] is None else format(m[key], style) for m in self.models)])
        lexicon = f"Real words are those of {self.models[0]['lexicon']}."
        return "\n".join([table(rows), lexicon, *(verdict.sentence for verdict in self.verdicts)])

    def save(self, folder: Path) -> None:
        from hf_monkey.evaluation.plots import plot_sweeps

        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            write_json(folder / REPORT, asdict(self))
            plot_sweeps(self.models, folder / PICTURE)


@spelled_out(EvalKeywords)
def evaluate(*models: Monkey | str | os.PathLike[str], **options: Unpack[EvalKeywords]) -> Report:
    """Compare generators on `data`. The options are the flags of `hf-monkey eval`."""
    request = EvalRequest.of(options)
    given = [one for model in models for one in (model if isinstance(model, list | tuple) else [model])]
    if not given or request.data is None:
        raise MonkeyError(f"Evaluation needs a model, and {named('data')}: examples that it did not train on.")
    output = expanded(request.output) if request.output else None
    with writing(output):
        if output and output.is_file():
            raise MonkeyError(f"{output} is a file. Give a folder for the report.")
    by_name: dict[str, Monkey] = {}
    for number, model in enumerate(given, 1):
        name = str(model.folder or f"model {number}") if isinstance(model, Monkey) else str(model)
        by_name[f"{name} ({number})" if name in by_name else name] = (
            model if isinstance(model, Monkey) else Monkey.from_pretrained(model)
        )
    data = load_corpus(request.data, **request.reading)
    lexicon = data if request.lexicon is None else load_corpus(request.lexicon, **request.reading)
    chars = [char for monkey in by_name.values() for char in monkey.alphabet.chars]
    yardstick = Yardstick(data.texts, lexicon.texts, lexicon.name, chars)

    records, sweeps = [], {}
    for number, (name, monkey) in enumerate(by_name.items()):
        if not (known := monkey.alphabet.known(data.texts)):
            raise MonkeyError(f"{name} lacks some character of every example. Give data in its alphabet.")
        # The sweep scores its texts once for each temperature, so it gets a part of large data.
        part = thinned(known, 200_000)
        sweeps[name] = sweep(monkey, part, yardstick, request.samples, request.seed + number, TEMPERATURES)
        records.append({"model": name, **_figures(monkey, sweeps[name], data.texts, known, yardstick)})
    first, *others = sweeps
    verdicts = [compare(name, sweeps[name], first, sweeps[first], yardstick) for name in others]
    for record, verdict in zip(records, [None, *verdicts], strict=True):
        record["verdict"] = verdict and asdict(verdict)
    report = Report(records, verdicts)
    if output:
        report.save(output)
    return report


def curve(points: list[Point], yardstick: Yardstick) -> list[dict[str, float]]:
    return [
        {
            "temperature": point.temperature,
            "entropy": point.entropy.value,
            yardstick.name: point.quality.value,
            "distinct_words": point.distinct_words,
            "loss": point.loss,
        }
        for point in points
    ]


def _figures(
    monkey: Monkey, points: list[Point], data: list[str], known: list[str], yardstick: Yardstick
) -> dict[str, Any]:
    point = at_temperature_1(points)
    texts, lengths = point.texts, [len(text) for text in point.texts]
    return {
        "loss": loss_on(monkey.model, monkey.alphabet.encode(known)),
        "skipped": len(data) - len(known),
        "entropy": point.entropy.value,
        "judge_loss": point.quality.value if yardstick.judge else None,
        "non_words": point.non_words,
        "lexicon": yardstick.lexicon_name,
        "distinct_words": point.distinct_words,
        "copies": float(monkey.fingerprints.holds(texts).mean()) if monkey.fingerprints else None,
        "distinct": len(set(texts)) / len(texts),
        "self_bleu": self_bleu([text if yardstick.judge else text.split() for text in texts[:1000]]),
        "chrf": mean_chrf(texts, thinned(data)),
        "length_mean": float(np.mean(lengths)),
        "length_std": float(np.std(lengths)),
        "lengths": dict(sorted(Counter(lengths).items())),
        "sweep": curve(points, yardstick),
    }
