"""Run the GPU tests, and time MLE, both second stages and sampling beside the plain loops, all in float32.

Our steps are timed by their run's log, so its reports and checkpoints count too.
`--device cpu --brief` goes through the same timings in a minute, to try the script itself.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import baselines
import numpy as np
import torch
from benchmark import RAW, compare, seconds_a_step
from common import header, seconds

import hf_monkey
from hf_monkey import Monkey
from hf_monkey.corpus import load_corpus
from hf_monkey.hub.files import load_model

GPU_TESTS = ["tests/test_gpu.py", "--dist", "load"]


class Timings:
    def __init__(self, lines: list[str], folder: Path, device: str, brief: bool) -> None:
        self.lines, self.folder, self.device = lines, folder, device
        self.steps, self.samples = (10, 200) if brief else (300, 20_000)
        self.monkey = self.train("mle", from_model="none", architecture="lstm", epochs=1 if brief else 20)
        self.encoded = self.monkey.alphabet.encode(self.monkey.alphabet.known(lines))
        self.onward = {"from_model": self.monkey.folder, "epochs": 0, "steps": self.steps}

    def train(self, name: str, **settings: Any) -> Monkey:
        hf_monkey.train(self.lines, self.folder / name, device=self.device, precision="fp32", quiet=True, **settings)
        return Monkey.from_pretrained(self.folder / name, self.device)

    def each(self, work: Callable[[], object]) -> float:
        """The seconds of one call, until the device has done it."""
        calls = max(self.steps // 15, 2)

        def all_calls() -> None:
            for _ in range(calls):
                work()
            torch.get_device_module(self.device).synchronize()

        return seconds(all_calls, 2) / calls

    def examples(self, n: int) -> torch.Tensor:
        return self.encoded.padded(np.random.randint(len(self.encoded), size=n)).to(self.device)

    def mle(self) -> None:
        """The plain loop has as many characters in a padded batch as ours has in a window."""
        settings, plain = self.monkey.record.settings, baselines.PlainLstm.like(self.monkey).train()
        texts = round(settings["batch_size"] * settings["window"] / self.encoded.sizes.mean())
        optimizer = torch.optim.Adam(plain.parameters())
        theirs = self.each(lambda: baselines.mle_step(plain, optimizer, self.examples(texts)))
        compare("A step of MLE", seconds_a_step(self.monkey, "mle"), "padded batches", theirs)

    def sampling(self) -> None:
        plain, limit = baselines.PlainLstm.like(self.monkey), self.monkey.model.config.text_limit
        for n in (10, self.samples // 20, self.samples):
            timed = self.each if n < self.samples else seconds
            theirs = timed(partial(baselines.plain_sampling, plain, self.monkey.alphabet, n, limit))
            compare(f"`sample`, {n:,} lines", timed(partial(self.monkey.sample, n, **RAW)), "plain loop", theirs)

    def reinforce(self) -> None:
        tuned = self.train("reinforce", rewards=["chrf"], policy_batch_size=256, max_length=60, **self.onward)
        plain = baselines.PlainLstm.like(tuned).train()
        step = partial(baselines.batched_step, plain, torch.optim.Adam(plain.parameters()), tuned.alphabet, self.lines)
        compare(
            "A step of REINFORCE", seconds_a_step(tuned, "reinforce"), "batched loop with fastchrf", self.each(step)
        )

    def seqgan(self) -> None:
        """The default makes four updates of each side from one draw, and the plain loop one."""
        onward = {"method": "seqgan", "discriminator_steps": 5, **self.onward}
        tuned, single = self.train("seqgan", **onward), self.train("single", minibatches=1, **onward)
        settings, plain = tuned.record.settings, baselines.PlainLstm.like(tuned).train()
        head = load_model(self.folder / "seqgan" / "discriminator")[0].pooled.to(self.device)
        optimizers = [torch.optim.Adam(model.parameters()) for model in (plain, head)]
        texts, limit = settings["policy_batch_size"], settings["max_length"]
        theirs = self.each(lambda: baselines.seqgan_step(plain, head, optimizers, self.examples(texts), limit))
        for work, monkey in (("one update", single), (f"{settings['minibatches']} updates", tuned)):
            compare(f"A step of SeqGAN, {work}", seconds_a_step(monkey, "seqgan"), "batched loop", theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="hamlet", help="a source of lines")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--brief", action="store_true", help="a few steps of everything")
    parser.add_argument("--no-tests", action="store_true", help="only the timings")
    args = parser.parse_args()
    status = 0
    if args.device == "cuda":
        print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    if args.device == "cuda" and not args.no_tests:
        status = subprocess.run([sys.executable, "-m", "pytest", *GPU_TESTS], cwd=Path(__file__).parents[1]).returncode
    with tempfile.TemporaryDirectory() as folder:
        timings = Timings(load_corpus(args.corpus).texts, Path(folder), args.device, args.brief)
        header("Work", "Seconds", "Baseline", "Its seconds", "Times as fast", "Note")
        for timing in (timings.mle, timings.sampling, timings.reinforce, timings.seqgan):
            timing()
    sys.exit(status)


if __name__ == "__main__":
    main()
