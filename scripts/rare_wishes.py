"""Rare wishes beside rejection sampling: where the wished text stands, how long the texts are, and the time taken."""

import re
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import arguments, default_model, header, row

import hf_monkey

RAW = {"allow_copies": True, "allow_repeats": True, "allow_offensive": True}
SEEDS, EACH, TIMED = 3, 500, 100
DRAWN = {"words": 1_000_000, "hamlet": 400_000}
WISHES = {
    "words": [("suffix", "ify"), ("suffix", "ump"), ("suffix", "hood"), ("contains", "graph"), ("contains", "quiz")],
    "hamlet": [("contains", "Ophelia"), ("contains", "Denmark"), ("contains", "sword"), ("suffix", "heaven!")],
}


def places_and_lengths(texts: list[str], kind: str, wished: str) -> np.ndarray:
    """[texts that meet the wish, 2]."""
    pattern = re.compile(re.escape(wished) + ("$" if kind == "suffix" else ""))
    return np.array([(found.start(), len(text)) for text in texts if (found := pattern.search(text))])


def timed(monkey: Any, n: int, **options: Any) -> tuple[list[str], float]:
    start = time.process_time()
    return monkey.sample(n, **RAW, **options), time.process_time() - start


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--models", type=Path, help="a folder that holds the models `words` and `hamlet`")
    args = parser.parse_args()
    header(
        "Model", "Wish", "Met once in", "Position (rejection's)", "Length (rejection's)", "CPU seconds", "Times as fast"
    )
    for name, wishes in WISHES.items():
        if args.models:
            monkey = hf_monkey.Monkey.from_pretrained(args.models / name)
        else:
            monkey = default_model(args.data, args.runs, name)
        free, spent = timed(monkey, DRAWN[name], seed=0)
        for kind, wished in wishes:
            wish = {kind: wished}
            texts = [text for seed in range(SEEDS) for text in monkey.sample(EACH, seed=seed, **RAW, **wish)]
            ours, theirs = (places_and_lengths(some, kind, wished) for some in (texts, free))
            errors = theirs.std(0) / len(theirs) ** 0.5
            cells = map("{:.1f} ({:.1f} ± {:.1f})".format, ours.mean(0), theirs.mean(0), errors)
            seconds = np.mean([timed(monkey, TIMED, seed=seed, **wish)[1] for seed in range(SEEDS)])
            gain = spent * TIMED / len(theirs) / seconds
            row(name, f"{kind} {wished}", f"{len(free) // len(theirs):,}", *cells, f"{seconds:.2f}", f"{gain:.1f}")


if __name__ == "__main__":
    main()
