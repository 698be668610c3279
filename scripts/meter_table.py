"""What `--reward meter` teaches the default model of Hamlet, beside that model at the same entropy.

All figures are of unfiltered samples.
"""

import time
from collections.abc import Sequence

import numpy as np
from common import arguments, default_model, header, row, split

import hf_monkey
from hf_monkey.evaluation.sweep import TEMPERATURES, Point, Yardstick, sweep
from hf_monkey.language.prosody import faults

SAMPLES = 4000


def scanning(texts: Sequence[str]) -> float:
    return float(np.mean([not faults(text) for text in texts]))


def figures(point: Point) -> list[float]:
    return [point.entropy.value, scanning(point.texts), point.non_words, point.distinct_words, point.loss]


def show(name: str, values: Sequence[float], *more: str) -> None:
    entropy, scans, non_words, distinct, loss = values
    row(name, f"{entropy:.2f}", f"{scans:.1%}", f"{non_words:.1%}", f"{distinct:,.0f}", f"{loss:.3f}", *more)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    train, test = split(given.data, "hamlet")
    mle = default_model(given.data, given.runs, "hamlet")
    test, yardstick = mle.alphabet.known(test), Yardstick(train, train, "hamlet", mle.alphabet.chars)
    curve = np.array([figures(point) for point in sweep(mle, test, yardstick, SAMPLES, 0, TEMPERATURES)])

    print(f"Of the real lines, {scanning(train):.1%} scan.")
    header("Model", "Entropy", "Lines that scan", "Non-words", "Distinct real words", "Test loss", "CPU seconds")
    show("MLE", curve[TEMPERATURES.index(1.0)], "")
    for seed in given.seeds:
        start, folder = time.process_time(), given.runs / f"meter-{seed}"
        settings = {"from_model": mle.folder, "epochs": 0, "seed": seed, "overwrite": True, "quiet": True}
        taught = hf_monkey.train(train, folder, method="reinforce", rewards=["meter"], **settings)
        spent = time.process_time() - start
        (point,) = sweep(taught, test, yardstick, SAMPLES, seed, [1.0])
        show(f"meter, seed {seed}", figures(point), f"{spent:.0f}")
        show("MLE at that entropy", [np.interp(point.entropy.value, curve[:, 0], column) for column in curve.T], "")


if __name__ == "__main__":
    main()
