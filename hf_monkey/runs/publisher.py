"""What a run leaves in its folder: a usable model all along, and everything else at the end."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from hf_monkey.hub.files import save_discriminator, save_weights
from hf_monkey.hub.layout import METRICS, PRETRAINED
from hf_monkey.models import MonkeyForSequenceClassification
from hf_monkey.monkey import Monkey
from hf_monkey.runs.folder import BEST_SAMPLES, COMPARISON, CURVES, SETTINGS, OutputFolder
from hf_monkey.runs.log import Log


@dataclass(frozen=True)
class Result:
    final: Monkey
    pretrained: Monkey | None = None  # the model before the second stage, if it knew anything
    discriminator: MonkeyForSequenceClassification | None = None
    best_samples: dict[str, float] = field(default_factory=dict)
    sweeps: list[dict[str, Any]] = field(default_factory=list)
    remark: str = ""  # for the user, on how the second stage went


class Publisher:
    def __init__(self, folder: OutputFolder, recipe: dict[str, Any], log: Log) -> None:
        self.folder, self.recipe, self.log = folder, recipe, log
        self._last: Result | None = None

    def progress(self, result: Result) -> None:
        """Of a result that was published before, only the weights and the log have changed."""
        with self.folder.publishing() as stage:
            if result is self._last:
                save_weights(result.final.model, stage)
                _write_lines(stage / METRICS, self.log.history)
            else:
                self._write(result, stage)
        self._last = result

    def final(self, result: Result) -> None:
        from hf_monkey.evaluation.plots import plot_curves, plot_sweeps

        with self.folder.publishing(final=True) as stage:
            self._write(result, stage)
            plot_curves({"": self.log.history}, stage / CURVES)
            if result.sweeps:
                plot_sweeps(result.sweeps, stage / COMPARISON)

    def _write(self, result: Result, folder: Path) -> None:
        result.final.write(folder)
        if result.pretrained:
            result.pretrained.write(folder / PRETRAINED)
        if result.discriminator:
            save_discriminator(result.discriminator, result.final.tokenizer, folder)
        if result.best_samples:
            best = ({"text": text, "reward": reward} for text, reward in result.best_samples.items())
            _write_lines(folder / BEST_SAMPLES, best)
        (folder / SETTINGS).write_text(yaml.safe_dump(self.recipe, sort_keys=False, allow_unicode=True), "utf-8")
        _write_lines(folder / METRICS, self.log.history)


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
