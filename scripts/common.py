"""What the scripts share: the data and its split, timing, and whole processes with their peak memory."""

import argparse
import json
import os
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import hf_monkey
from hf_monkey.corpus import load_corpus

COMMAND = [sys.executable, "-m", "hf_monkey"]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=Path, help="the folder of NAME.train.txt and NAME.test.txt; see docs/benchmarks.md"
    )
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"), help="where models are written")
    return parser


def split(data: Path, name: str) -> tuple[list[str], list[str]]:
    """The pair of files for `name` if there is one; else that file or built-in corpus, split by the same rule."""
    if (data / f"{name}.train.txt").exists():
        train, test = (load_corpus(data / f"{name}.{part}.txt").texts for part in ("train", "test"))
        return train, test
    texts = load_corpus(data / name if (data / name).exists() else name).texts
    return [text for text in texts if not in_test(text)], [text for text in texts if in_test(text)]


def default_model(data: Path, runs: Path, name: str) -> Any:
    """The default MLE model of a corpus, which `mle_table.py` may have trained already."""
    folder = runs / f"mle-{name}-0"
    if not (folder / "config.json").exists():
        hf_monkey.train(split(data, name)[0], folder, quiet=True)
    return hf_monkey.Monkey.from_pretrained(folder)


def in_test(text: str) -> bool:
    return zlib.crc32(text.encode()) % 10 == 0


def loss_of(monkey: Any, texts: Sequence[str]) -> float:
    """Nats per character on those of `texts` that the model can spell."""
    scores = monkey.score(monkey.alphabet.known(texts))
    return sum(score["nats"] for score in scores) / sum(len(score["text"]) + 1 for score in scores)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Cost(NamedTuple):
    seconds: float
    peak: float  # MB of memory
    written: float  # MB


def process(*command: object, cwd: Path | None = None, **environment: str) -> Cost:
    # The peak of a child counts that of the process it was forked from, so a small one stands in between.
    meter = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_maxrss, used.ru_oublock)"
    )
    words = [sys.executable, "-S", "-c", meter, *map(str, command)]
    result = subprocess.run(words, capture_output=True, text=True, cwd=cwd, env={**os.environ, **environment})
    if result.returncode:
        raise SystemExit(result.stderr)
    elapsed, peak, blocks = map(float, result.stdout.split())
    return Cost(elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3), blocks * 512 / 1e6)


def write_lines(path: Path, texts: Sequence[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(texts) + "\n", encoding="utf-8")
    return path


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def history(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
