"""Time each feature beside its baseline, in one run. Run nothing else meanwhile."""

import random
import sys
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import baselines
import numpy as np
import torch
from common import (
    COMMAND,
    arguments,
    default_model,
    header,
    loss_of,
    process,
    row,
    seconds,
    split,
    write_lines,
)
from transformers import pipeline
from transformers.utils.logging import disable_progress_bar

import hf_monkey
from hf_monkey import Monkey
from hf_monkey.corpus import load_corpus
from hf_monkey.hub.files import load_model
from hf_monkey.rewards import ChrfReward
from hf_monkey.training.discriminator import realness
from hf_monkey.training.policy import Batch, Policy
from hf_monkey.training.rollouts import rollout_values

RAW = {"allow_copies": True, "allow_repeats": True, "allow_offensive": True}


def compare(work: str, ours: float, baseline: str, theirs: float, note: str = "") -> None:
    row(work, f"{ours:.3g}", baseline, f"{theirs:.3g}", f"{theirs / ours:,.{1 if theirs < 100 * ours else 0}f}", note)


class Benchmarks:
    def __init__(self, data: Path, runs: Path) -> None:
        self.data, self.runs = data, runs
        self.split = cache(partial(split, data))
        self.model = cache(partial(default_model, data, runs))

    def train(self, name: str, **settings: Any) -> Monkey:
        """In float32 like the baselines, unless the `settings` say otherwise."""
        options = {"precision": "fp32", "overwrite": True, "quiet": True, **settings}
        return hf_monkey.train(self.split(name)[0], self.runs / "scratch", **options)

    def sampling(self) -> None:
        for name, n in (("names", 20_000), ("hamlet", 2_000), ("words", 100_000)):
            monkey = self.model(name)
            plain, limit = baselines.PlainLstm.like(monkey), monkey.model.config.text_limit
            theirs = seconds(partial(baselines.plain_sampling, plain, monkey.alphabet, n, limit), 3 if n < 10**5 else 1)
            compare(f"`sample`, {n:,} of {name}", seconds(partial(monkey.sample, n, **RAW), 5), "plain loop", theirs)
            if n <= 20_000:
                generate = partial(pipeline("text-generation", model=str(monkey.folder)), "", num_return_sequences=n)
                compare(f"`pipeline`, {n:,} of {name}", seconds(generate), "plain loop", theirs)
        monkey = self.model("names")
        seen = monkey.sample(40_000, seed=0, **RAW)
        new = ~monkey.fingerprints.holds(seen) & np.isin(np.arange(len(seen)), np.unique(seen, return_index=True)[1])
        drawn = int(new.cumsum().searchsorted(20_000))
        ours, theirs = seconds(partial(monkey.sample, 20_000), 5), seconds(partial(monkey.sample, drawn, **RAW), 5)
        compare("20,000 new names", ours, f"the {drawn:,} unfiltered that hold them", theirs)

    def few(self) -> None:
        """Ten texts in a running process. A call takes as long as its longest text, so these are means of many."""
        for name, calls in (("names", 100), ("hamlet", 20)):
            monkey = self.model(name)
            plain, limit = baselines.PlainLstm.like(monkey), monkey.model.config.text_limit
            ways = [
                partial(baselines.plain_sampling, plain, monkey.alphabet, 10, limit),
                partial(monkey.sample, 10, **RAW),
                partial(monkey.sample, 10),
            ]
            times = [[np.mean([seconds(way, 1) for _ in range(calls)]) for way in ways] for _ in range(7)]
            theirs, raw, filtered = np.median(times, axis=0)
            compare(f"`sample`, 10 of {name}", raw, "plain loop", theirs)
            compare(f"`sample`, 10 new of {name}", filtered, "plain loop, unfiltered", theirs)

    def scoring(self) -> None:
        for name, n in (("names", 200_000), ("hamlet", 10_000), ("names", 10)):
            monkey = self.model(name)
            texts, plain = monkey.sample(n, seed=0, **RAW), baselines.PlainLstm.like(monkey)
            repeats = 1 if n > 1000 else 20
            theirs = seconds(partial(baselines.plain_scoring, plain, monkey.alphabet, texts), repeats)
            ours = seconds(partial(monkey.score, texts), repeats)
            compare(f"`score`, {n:,} of {name}", ours, "padded batches", theirs)

    def chrf(self) -> None:
        lines, texts = self.split("hamlet")[0], self.model("hamlet").sample(256, seed=0)
        ours = seconds(partial(ChrfReward(lines), texts), 10)
        compare(
            "chrF, 256 texts against Hamlet", ours, "fastchrf", seconds(partial(baselines.fast_chrf, texts, lines), 1)
        )

    def reinforce(self) -> None:
        """Every loop starts from the weights that the recipe ends with, at which all samples have the full length."""
        monkey, lines = self.train("hamlet", recipe="reinforce-chrf", steps=150), self.split("hamlet")[0]
        ours, plain = seconds_a_step(monkey, "reinforce", 100), baselines.PlainLstm.like(monkey).train()
        state = (plain, torch.optim.Adam(plain.parameters()), monkey.alphabet, lines)
        compare(
            "A step of `reinforce-chrf`", ours, "the post's loop", seconds(partial(baselines.posts_step, *state), 1)
        )
        theirs = seconds(lambda: [baselines.batched_step(*state) for _ in range(5)]) / 5
        compare("A step of `reinforce-chrf`", ours, "batched loop with fastchrf", theirs)

    def rollouts(self) -> None:
        monkey = self.model("hamlet")
        untrained = {"from_model": monkey.folder, "epochs": 0, "steps": 0, "discriminator_steps": 0}
        head = load_model(self.train("hamlet", recipe="seqgan-paper", **untrained).folder / "discriminator")[0].pooled
        plain = baselines.PlainLstm.like(monkey)
        tokens = baselines.plain_batch(plain, torch.ones(64, 1, dtype=torch.int64), 65, stop_early=False)
        batch = Batch(tokens, None, monkey.alphabet)
        ours = seconds(partial(rollout_values, Policy(monkey, 64), batch, partial(realness, head), 4))
        theirs = seconds(partial(baselines.plain_rollouts, plain, head, tokens, 4), 1)
        compare("4 rollouts of 64 lines", ours, "as in TextGAN-PyTorch", theirs)

    def makemore(self) -> None:
        """Its best test loss in 15,000 steps, against the fewest epochs at which our held-out loss is as low."""
        train, test = self.split("names")
        theirs, best = min(islice(baselines.makemore(train, test), 30), key=lambda point: point[1])
        for epochs in range(1, 10):
            monkey = self.train("names", epochs=epochs)
            if monkey.record.figures["held_out_loss"] <= best:
                break
        note = f"test loss {loss_of(monkey, test):.3f} ({best:.3f})"
        compare(f"Names, `--epochs {epochs}`", monkey.history[-1]["seconds"], "makemore's network", theirs, note)

    def thesaurus(self) -> None:
        train, test = self.split("words")
        theirs, their_loss = baselines.fake_words_procedure(train, test)
        monkey = self.train("words", recipe="thesaurus")
        note = f"loss {loss_of(monkey, test):.3f} ({their_loss:.3f})"
        compare("`thesaurus` on the words", monkey.history[-1]["seconds"], "the post's procedure", theirs, note)

    def arithmetic(self) -> None:
        """A weight costs 6 operations for each real character in MLE, and 2 more for each further forward pass."""
        header("Work", "Precision", "GFLOP/s on real characters", "Best matrix product", "Share")
        for precision, dtype in (("bf16", torch.bfloat16), ("fp32", torch.float32)):
            left, right = torch.randn(2, 2048, 2048).to(dtype)
            ways = [
                partial(torch.mm, left, right),
                partial(torch._C._nn.mkldnn_linear, left.to_mkldnn(), right.to_mkldnn()),
            ]
            peak = 2 * 2048**3 / min(seconds(way, 10) for way in ways)
            for name, settings in (("words", {"epochs": 5, "batch_size": 64}), ("hamlet", {})):
                monkey = self.train(name, precision=precision, **settings)
                per_step = monkey.record.settings["batch_size"] * monkey.record.settings["window"]
                rate = 6 * products(monkey) * per_step / seconds_a_step(monkey, "mle")
                row(f"MLE, {name}", precision, f"{rate / 1e9:.0f}", f"{peak / 1e9:.0f}", f"{rate / peak:.0%}")
            monkey = self.train("hamlet", recipe="reinforce-chrf", steps=60, precision=precision)
            characters = 256 * np.mean([len(text) + 1 for text in monkey.sample(1000, **RAW)])
            rate = 8 * products(monkey) * characters / seconds_a_step(monkey, "reinforce", 45)
            row("`reinforce-chrf`", precision, f"{rate / 1e9:.0f}", f"{peak / 1e9:.0f}", f"{rate / peak:.0%}")

    def starts(self) -> None:
        """Ten texts as a whole process, beside the import that none can do without."""
        names, hamlet = (self.model(name).folder for name in ("names", "hamlet"))
        ten = self.split("names")[1][:10]
        commands = {
            "`import torch`": [sys.executable, "-c", "import torch"],
            "`sample`, 10 names": [*COMMAND, "sample", names],
            "`sample`, 10 names that end in ly": [*COMMAND, "sample", names, "--suffix", "ly"],
            "`sample`, 10 lines": [*COMMAND, "sample", hamlet],
            "`sample`, 10 lines that hold lord": [*COMMAND, "sample", hamlet, "--contains", "lord"],
            "`sample`, 10 lines that hold monkey": [*COMMAND, "sample", hamlet, "--contains", "monkey"],
            "`sample base`, 10 words": [*COMMAND, "sample", "base"],
            "`score`, 10 names": [*COMMAND, "score", names, *ten],
            "`score base`, 10 names": [*COMMAND, "score", "base", *ten],
            "Python: load, and sample 10": [
                sys.executable,
                "-c",
                f"import hf_monkey; hf_monkey.Monkey.from_pretrained({str(names)!r}).sample()",
            ],
        }
        processes(commands, repeats=5)

    def commands(self) -> None:
        names, hamlet = (self.model(name).folder for name in ("names", "hamlet"))
        small, large = (
            self.data / "names.test.txt",
            write_lines(self.runs / "large.txt", load_corpus("shakespeare").texts),
        )
        train = [*COMMAND, "train", self.data / "hamlet.train.txt", "-o", self.runs / "scratch", "--overwrite"]
        second = [*train, "--from", hamlet, "--epochs", 0, "--steps", 50, "--method"]
        python = [sys.executable, "-c"]
        commands = {
            "`from transformers import PreTrainedModel`": [*python, "from transformers import PreTrainedModel"],
            "`--help`": [*COMMAND, "--help"],
            "`sample`, a million names": [*COMMAND, "sample", names, "-n", 10**6, "--allow-repeats"],
            "`score`, 2,985 names": [*COMMAND, "score", names, "--data", small],
            "`corpus`, 21 kB": [*COMMAND, "corpus", small],
            "`corpus`, 4 MB": [*COMMAND, "corpus", large],
            "`eval`, names": [*COMMAND, "eval", names, "--data", small],
            "`eval`, Hamlet": [*COMMAND, "eval", hamlet, "--data", self.data / "hamlet.test.txt"],
            "`train`, Markov model of Hamlet": [*train, "--architecture", "markov"],
            "`train`, 50 steps of REINFORCE": [*second, "reinforce"],
            "`train`, 50 steps of SeqGAN": [*second, "seqgan"],
            "`pipeline`: load, and sample 1": [
                *python,
                f"import hf_monkey, transformers; transformers.pipeline('text-generation', model={str(names)!r})('')",
            ],
            "Python: chrF of all Shakespeare": [
                *python,
                "from hf_monkey import corpus, rewards; rewards.ChrfReward(corpus.load_corpus('shakespeare').texts)",
            ],
        }
        processes(commands, repeats=1)


def processes(commands: dict[str, list[Any]], repeats: int) -> None:
    """A table of the shortest runs of `commands`, of which the first is an import."""
    header("Whole process", "Seconds", "Times that import", "Peak MB")
    rounds = [[process(*command) for command in commands.values()] for _ in range(repeats)]
    best = list(map(min, zip(*rounds, strict=True)))
    for label, (elapsed, peak, _) in zip(commands, best, strict=True):
        row(label, f"{elapsed:.2f}", f"{elapsed / best[0][0]:.2f}", f"{peak:.0f}")


def products(monkey: Monkey) -> int:
    """The weights that take part in matrix products."""
    return sum(p.numel() for name, p in monkey.model.named_parameters() if p.ndim == 2 and "embedding" not in name)


def seconds_a_step(monkey: Monkey, stage: str, after: int = 0) -> float:
    """By the run's own log, so its reports and checkpoints count too."""
    first, *_, last = (line for line in monkey.history if line["stage"] == stage and line["step"] >= after)
    return (last["seconds"] - first["seconds"]) / (last["step"] - first["step"])


def main() -> None:
    paired = ["sampling", "few", "scoring", "chrf", "reinforce", "rollouts", "thesaurus", "makemore"]
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=[*paired, "arithmetic", "starts", "commands"])
    args = parser.parse_args()
    disable_progress_bar()
    benchmarks = Benchmarks(args.data, args.runs)
    header("Work", "Seconds", "Baseline", "Its seconds", "Times as fast", "Note")
    for name in args.only or [*paired, "arithmetic", "starts", "commands"]:
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        getattr(benchmarks, name)()


if __name__ == "__main__":
    main()
