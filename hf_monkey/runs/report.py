"""What a run says at its start, and what it measures and says at its end."""

from dataclasses import replace

import numpy as np

from hf_monkey.console import indented, table
from hf_monkey.evaluation.metrics import mean_chrf
from hf_monkey.evaluation.report import curve
from hf_monkey.evaluation.sweep import Point, Yardstick, compare, sweep
from hf_monkey.models import MonkeyForSequenceClassification
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.monkey import Monkey
from hf_monkey.runs.clock import Clock
from hf_monkey.runs.data import Data
from hf_monkey.runs.judge import Judge
from hf_monkey.runs.ledger import Ledger
from hf_monkey.runs.probes import fresh_samples
from hf_monkey.runs.publisher import Result
from hf_monkey.runs.settings import Settings
from hf_monkey.runs.world import World
from hf_monkey.sampling.scoring import loss_on
from hf_monkey.text.examples import thinned

MOST_MEASURED, MOST_COMPARED = 1000, 4000  # samples
TEMPERATURES = (0.4, 0.6, 0.7, 0.85, 1.0)
WARMER = (1.2,)  # only for two models whose entropies do not meet at those


def announcement(settings: Settings, model: MonkeyGenerator, world: World, clock: Clock) -> str:
    assert settings.lstm
    limit = settings.lstm.max_seconds
    stages = [f"MLE for {'up to ' if limit else ''}{settings.lstm.epochs:g} epochs"] if settings.mle else []
    if settings.mle and settings.mle.use_all_time:
        stages = ["MLE"]
    if settings.second:
        stages.append(f"{settings.method} for {'up to ' if limit else ''}{settings.second.steps:,} steps")
    where = f"{world.size} processes on {world.device.type}" if world.size > 1 else world.device.type
    return (
        f"An LSTM of {model.num_parameters():,} weights: {', then '.join(stages)}"
        + (f", within {limit:g} seconds" if limit else "")
        + f" ({where})."
        + (f"\nResuming {clock.stage} at step {clock.step:,}." if clock.stage else "")
    )


def after_reinforce(result: Result, start: Monkey, judge: Judge, ledger: Ledger | None, limit: int) -> Result:
    """The rewards before and after. They may be slow, so this adds at most a tenth to the calls of training."""
    n = ledger.for_report if ledger else min(judge.calls // 20, MOST_MEASURED)
    rewards, columns = judge.rewards, []
    for monkey in (start, result.final) if n else ():
        texts = monkey.alphabet.decode(fresh_samples(monkey.model, n, limit).tokens)
        if len(parts := (ledger or rewards)(texts)):
            column = {"reward": float((parts @ rewards.weights).mean()), "distinct": len(set(texts)) / len(texts)}
            columns.append(column | (rewards.means(parts) if len(rewards.weights) > 1 else {}))
    remark = f"The rewards were given {ledger.calls if ledger else judge.calls + 2 * n:,} texts in all."
    if len(columns) == 2:
        result.final.record.figures = {"reward": columns[1]["reward"]}
        rows = [[key, *(f"{column[key]:.3f}" for column in columns)] for key in columns[0]]
        remark = "\n".join([table([[f"Of {n:,} samples", "before", "after"], *rows]), remark])
    return replace(result, best_samples=judge.best, remark=remark)


def after_seqgan(
    result: Result, discriminator: MonkeyForSequenceClassification, data: Data, trained_on: int, keep_better: bool
) -> Result:
    """SeqGAN's model against its own start. The effort follows the number of samples that it was `trained_on`."""
    if not result.pretrained:
        return replace(result, discriminator=discriminator)
    n = int(np.clip(trained_on // 30, 100, MOST_COMPARED))
    corpus, held_out = [*thinned(data.examples.texts), *data.held_out.texts], thinned(data.held_out.texts, 50 * n)
    yardstick = Yardstick(corpus, corpus, "the corpus", data.alphabet.chars)
    models = {"the pretrained model": result.pretrained, "SeqGAN": result.final}
    sweeps: dict[str, list[Point]] = {name: [] for name in models}
    first, second = sweeps
    for temperatures in (TEMPERATURES, WARMER):
        for seed, (name, monkey) in enumerate(models.items()):
            sweeps[name] += sweep(monkey, held_out, yardstick, n, seed, temperatures)
        verdict = compare(second, sweeps[second], first, sweeps[first], yardstick)
        if verdict.outcome != "apart":
            break
    final, sentence = result.final, verdict.sentence
    if keep_better and verdict.outcome in ("worse", "apart"):
        final, sentence = result.pretrained, f"{sentence} So the pretrained model stays the final one."
    final = replace(final, record=replace(final.record, verdict=sentence))
    curves = [{"model": name, "sweep": curve(points, yardstick)} for name, points in sweeps.items()]
    return replace(result, final=final, discriminator=discriminator, sweeps=curves, remark=sentence)


def measured(result: Result, data: Data) -> Result:
    """With the figures and samples for the cards."""
    pretrained = result.pretrained and _measured(result.pretrained, data)
    return replace(result, final=_measured(result.final, data), pretrained=pretrained)


def summary(result: Result) -> str:
    record = result.final.record
    lines = ["", indented(record.samples), "", *filter(None, [result.remark])]
    if {"held_out_loss", "chrf"} <= record.figures.keys():
        lines.append(
            "Held-out loss {held_out_loss:.3f} nats per character; chrF {chrf:.4f}.".format_map(record.figures)
        )
    return "\n".join(lines)


def _measured(monkey: Monkey, data: Data) -> Monkey:
    model, config = monkey.model.eval(), monkey.model.config
    samples = fresh_samples(model, min(MOST_MEASURED, 2**22 // config.vocab_size), min(config.text_limit, 200))
    texts, figures = data.alphabet.decode(samples.tokens), {}
    if data.held_out:
        figures["held_out_loss"] = loss_on(model, data.validation)
    figures["entropy"] = samples.entropy
    if data.examples:
        figures["chrf"] = mean_chrf(texts, thinned(data.examples.texts, 500_000))
    figures["distinct"] = len(set(texts)) / len(texts)
    record = replace(monkey.record, figures=figures | monkey.record.figures, samples=monkey.preview(), unfinished=False)
    return replace(monkey, record=record)
