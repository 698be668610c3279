"""What a run tells its user and leaves in its folder."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from safetensors.torch import save_file

from hf_monkey.console import table
from hf_monkey.evaluation.report import curve
from hf_monkey.evaluation.sweep import TEMPERATURES, Yardstick, compare, sweep
from hf_monkey.hub.files import save_model
from hf_monkey.hub.layout import DISCRIMINATOR, PRETRAINED, WEIGHTS, Record
from hf_monkey.models import MonkeyForSequenceClassification
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.monkey import Monkey
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.sampling.scoring import loss_on
from hf_monkey.text.examples import thinned
from hf_monkey.training.data import Data
from hf_monkey.training.folder import BEST_SAMPLES, COMPARISON, CURVES, METRICS, SETTINGS
from hf_monkey.training.probes import fresh_samples
from hf_monkey.training.recipe import as_recipe, for_card
from hf_monkey.training.run import Run

SAMPLES_COMPARED = 4000


@dataclass
class Outcome:
    run: Run
    data: Data
    record: Record
    pretrained: bool  # whether the model knew anything when the second stage began
    before: MonkeyGenerator | None = None  # the model at that time
    discriminator: MonkeyForSequenceClassification | None = None
    best_samples: dict[str, float] = field(default_factory=dict)
    _published: str | None = None

    def announce(self) -> None:
        s, model = self.run.settings, self.run.model
        if s.architecture == "markov":
            chosen = f"A Markov model of order {s.order}."
        else:
            stages = [f"MLE for {s.epochs:g} epochs"] if s.epochs else []
            stages += [f"{s.method} for {s.steps:,} steps"] if s.steps else []
            team = self.run.team
            where = f"{team.size} processes on {team.device.type}" if team.size > 1 else team.device.type
            chosen = f"An LSTM of {model.num_parameters():,} weights: {', then '.join(stages)} ({where})."
        self.run.say(f"{self.data.note} {chosen}")
        if self.run.clock["stage"]:
            self.run.say(f"Resuming {self.run.clock['stage']} at step {self.run.clock['step']:,}.")

    def publish_progress(self) -> None:
        """Keep a usable model in the folder. Within a stage, only its weights and the log change."""
        with self.run.folder.publishing() as stage:
            if self._published == self.run.clock["stage"]:
                save_file(self.run.sound.state_dict(), stage / WEIGHTS, {"format": "pt"})
                _write_lines(stage / METRICS, self.run.clock["history"])
            else:
                self._write(stage, self._saved(self.run.sound, "mle" if self.before is None else None))
        self._published = self.run.clock["stage"]

    def finish(self, rewards: WeightedRewards) -> bool:
        """Measure the model, publish the whole folder, and say how it went. True if the pretrained model was kept."""
        from hf_monkey.evaluation.plots import plot_curves, plot_sweeps

        run, s, history = self.run, self.run.settings, self.run.clock["history"]
        final, summary, curves = self._saved(run.model), [], None
        if s.method == "seqgan" and self.before:
            final, curves = self._compare(final, self._saved(self.before, "mle"))
            summary.append(final.record.verdict)
        if s.method == "reinforce" and self.before:
            summary.append(self._before_and_after(final, self.before, rewards))
        self._measure(final)
        if s.architecture == "markov":
            history.append({"stage": "markov", "step": 0, "seconds": round(run.seconds, 2), **final.record.figures})

        with run.folder.publishing(final=True) as stage:
            self._write(stage, final, measured=True)
            if self.discriminator:
                save_model(self.discriminator, final.tokenizer, stage / DISCRIMINATOR)
            if self.best_samples:
                _write_lines(stage / BEST_SAMPLES, ({"text": t, "reward": r} for t, r in self.best_samples.items()))
            plot_curves(history, stage / CURVES)
            if curves:
                plot_sweeps(curves, stage / COMPARISON)

        figures = final.record.figures
        run.say("\n".join(["", *(f"    {text}" for text in final.record.samples), ""]))
        summary.append(f"Held-out loss {figures['held_out_loss']:.3f} nats per character; chrF {figures['chrf']:.4f}.")
        run.say("\n".join(map(str, summary)))
        return final.model is self.before

    @property
    def final(self) -> Monkey:
        return self._saved(self.run.model)

    def _saved(self, model: MonkeyGenerator, method: str | None = None) -> Monkey:
        s = self.run.settings
        method = method or ("markov" if s.architecture == "markov" else s.method)
        record = replace(self.record, method=method, settings=for_card(s, method), figures=dict(self.record.figures))
        return Monkey(model, self.data.alphabet, self.data.fingerprints, record)

    def _write(self, folder: Path, saved: Monkey, measured: bool = False) -> None:
        saved.write(folder)
        if self.before and self.pretrained:
            before = self._saved(self.before, "mle")
            (self._measure(before) if measured else before).write(folder / PRETRAINED)
        recipe = yaml.safe_dump(as_recipe(self.run.settings), sort_keys=False, allow_unicode=True)
        (folder / SETTINGS).write_text(recipe, encoding="utf-8")
        _write_lines(folder / METRICS, self.run.clock["history"])

    def _measure(self, saved: Monkey) -> Monkey:
        from hf_monkey.evaluation.chrf_metric import mean_chrf

        model, data, record = saved.model.eval(), self.data, saved.record
        samples = fresh_samples(model, 1000, self.run.settings.max_length or min(model.config.text_limit, 200))
        texts = data.alphabet.decode(samples.tokens)
        record.figures = {
            "held_out_loss": loss_on(model, data.alphabet.encode(data.held_out)),
            "entropy": samples.entropy,
            "chrf": mean_chrf(texts, thinned(data.texts, 500_000)),
            "distinct": len(set(texts)) / len(texts),
        } | record.figures
        record.samples = saved.preview()
        return saved

    def _compare(self, final: Monkey, before: Monkey) -> tuple[Monkey, list[dict[str, Any]]]:
        """SeqGAN's model against its own start, and the one of them to keep."""
        corpus = [*thinned(self.data.texts), *self.data.held_out]
        yardstick = Yardstick(corpus, corpus, "the corpus", self.data.alphabet.chars)
        models = {"the pretrained model": before, "SeqGAN": final}
        sweeps = {
            name: sweep(saved, self.data.held_out, yardstick, SAMPLES_COMPARED, seed, TEMPERATURES)
            for seed, (name, saved) in enumerate(models.items())
        }
        first, second = sweeps
        verdict = compare(second, sweeps[second], first, sweeps[first], yardstick)
        final.record.verdict = verdict.sentence
        if self.run.settings.keep_better and verdict.outcome in ("worse", "apart"):
            final = before
            final.record.verdict = f"{verdict.sentence} So the pretrained model stays the final one."
        return final, [{"model": name, "sweep": curve(points, yardstick)} for name, points in sweeps.items()]

    def _before_and_after(self, final: Monkey, before: MonkeyGenerator, rewards: WeightedRewards) -> str:
        columns = []
        for model in (before, final.model):
            texts = self.data.alphabet.decode(fresh_samples(model, 1000, self.run.settings.max_length).tokens)
            parts = rewards(texts)
            column = {"reward": float((parts @ rewards.weights).mean()), "distinct": len(set(texts)) / len(texts)}
            columns.append(column | (rewards.means(parts) if len(rewards.weights) > 1 else {}))
        final.record.figures["reward"] = columns[1]["reward"]
        rows = [[key, *(f"{column[key]:.3f}" for column in columns)] for key in columns[0]]
        return table([["Of 1,000 samples", "before", "after"], *rows])


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
