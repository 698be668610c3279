"""The default SeqGAN beside two controls at its entropy: its MLE model, and that model held to the corpus's words."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import arguments, header, row, split
from transformers import AutoModelForCausalLM, AutoTokenizer

import hf_monkey
from hf_monkey import Monkey
from hf_monkey.corpus import load_corpus
from hf_monkey.evaluation.sweep import Point, Reading, Yardstick, read_at, sweep
from hf_monkey.sampling.engine import draw_many
from hf_monkey.sampling.lexicon import Lexicon, LexiconStepper
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import stepped_log_probs
from hf_monkey.sampling.stepper import Stepper, stepper_for
from hf_monkey.text.examples import lexicon_of

PLAYS = ["hamlet", "shakespeare:king-lear", "shakespeare:othello"]
SAMPLES, PENALTY = 4000, 4.0
NEAR = (0.6, 0.7, 0.8, 0.9)  # temperatures at which the controls pass SeqGAN's entropy
COLUMNS = ("Model", "Temperature", "Entropy", "Quality", "Test loss", "Distinct real words")


def yardstick_for(monkey: Monkey, test: Sequence[str]) -> Yardstick:
    """Quality is the share of words that are nowhere in Shakespeare or, for single words, a judge's loss."""
    return Yardstick(test, _shakespeare(), "shakespeare", monkey.alphabet.chars)


def held_to_words(monkey: Monkey, train: Sequence[str]) -> Stepper:
    return LexiconStepper(stepper_for(monkey.model), Lexicon(lexicon_of(train), monkey.alphabet), PENALTY)


def control_sweep(monkey: Monkey, train: list[str], test: list[str], temperatures: Sequence[float]) -> list[Point]:
    stepper, yardstick, points = held_to_words(monkey, train), yardstick_for(monkey, test), []
    encoded = monkey.alphabet.encode(test)
    for params in map(SamplingParams, temperatures):
        samples = draw_many(stepper, SAMPLES, stepper.config.text_limit, torch.Generator().manual_seed(2), params)
        nats = -stepped_log_probs(stepper, encoded.padded(np.arange(len(test))), params).sum()
        points.append(yardstick.point(params.temperature, samples, monkey.alphabet, float(nats) / len(encoded.ids)))
    return points


def cells(name: str, entropy: float, reading: Reading, yardstick: Yardstick) -> list[str]:
    quality = format(reading.quality, ".3f" if yardstick.judge else ".1%")
    return [
        name,
        f"{reading.temperature:.2f}",
        f"{entropy:.2f}",
        quality,
        f"{reading.loss:.3f}",
        f"{reading.distinct_words:,.0f}",
    ]


@torch.no_grad()
def fluency(texts: Sequence[str]) -> float:
    """Nats per character under distilgpt2, of each text between two line breaks."""
    model, tokenizer = _outside_model()
    nats = 0.0
    for start in range(0, len(texts), 50):
        batch = tokenizer([f"\n{text}\n" for text in texts[start : start + 50]], padding=True, return_tensors="pt")
        labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
        nats += float(model(**batch, labels=labels).loss) * int((labels[:, 1:] != -100).sum())
    return nats / sum(len(text) + 1 for text in texts)


@cache
def _shakespeare() -> list[str]:
    return load_corpus("shakespeare").texts


@cache
def _outside_model() -> tuple[Any, Any]:
    name = "distilbert/distilgpt2"
    return AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name, pad_token="<|endoftext|>")


def report(folder: Path, train: list[str], test: list[str], with_fluency: bool) -> list[list[str]]:
    gan, mle = Monkey.from_pretrained(folder), Monkey.from_pretrained(folder / "pretrained")
    test, yardstick = gan.alphabet.known(test), yardstick_for(gan, test)
    ours = sweep(gan, test, yardstick, SAMPLES, 1, [1.0])
    entropy, rows = ours[0].entropy.value, []
    models = {"SeqGAN": (stepper_for(gan.model), ours)}
    models["MLE"] = (stepper_for(mle.model), sweep(mle, test, yardstick, SAMPLES, 0, (*NEAR, 1.0)))
    if not yardstick.judge:
        models["MLE and the word list"] = (held_to_words(mle, train), control_sweep(mle, train, test, NEAR))
    for name, (stepper, points) in models.items():
        reading = read_at(points, entropy, slope=0.0)
        rows.append(cells(name, entropy, reading, yardstick))
        params, generator = SamplingParams(reading.temperature), torch.Generator().manual_seed(3)
        texts = gan.alphabet.decode(draw_many(stepper, 2000, stepper.config.text_limit, generator, params).tokens)
        rows[-1] += [
            f"{gan.fingerprints.holds(texts).mean():.1%}",
            f"{fluency(texts[:500]):.3f}" if with_fluency else "",
        ]
    return rows


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--corpora", nargs="+", default=PLAYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--fluency", action="store_true", help="also score 500 samples under distilgpt2")
    args = parser.parse_args()
    header("Corpus", "Seed", "Seconds", *COLUMNS, "Copies", "Loss under distilgpt2")
    for name in args.corpora:
        train, test = split(args.data, name)
        if args.fluency:
            row(name, "", "", "Real lines", *[""] * len(COLUMNS), f"{fluency(test):.3f}")
        for seed in args.seeds:
            folder, start = args.runs / f"seqgan-{name.rpartition(':')[2]}-{seed}", time.perf_counter()
            hf_monkey.train(train, folder, recipe="seqgan", seed=seed, resume=True, quiet=True)
            elapsed = time.perf_counter() - start
            for found in report(folder, train, test, args.fluency):
                row(name, seed, f"{elapsed:.0f}", *found)


if __name__ == "__main__":
    main()
