"""Texygen's COCO captions: BLEU against the whole test file, and self-BLEU, for SeqGAN and its MLE model."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from common import COMMAND, arguments, header, process, row

from hf_monkey import Monkey
from hf_monkey.evaluation.metrics import self_bleu

ORDERS = (2, 3, 4, 5)


def grams(words: Sequence[str], n: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(words[start:] for start in range(n)), strict=False))


class Bleu:
    """NLTK's `sentence_bleu` with smoothing method 1, against references that are counted once."""

    def __init__(self, references: list[list[str]]) -> None:
        self.lengths, self.most = set(map(len, references)), Counter[tuple[str, ...]]()
        for reference in references:
            for n in range(1, max(ORDERS) + 1):
                for gram, count in grams(reference, n).items():
                    self.most[gram] = max(self.most[gram], count)

    def __call__(self, words: list[str], order: int) -> float:
        own = [grams(words, n) for n in range(1, order + 1)]
        matches = [sum(min(count, self.most[gram]) for gram, count in counts.items()) for counts in own]
        if not matches[0]:
            return 0.0
        logs = [math.log((found or 0.1) / max(counts.total(), 1)) for found, counts in zip(matches, own, strict=True)]
        nearest = min(self.lengths, key=lambda length: (abs(length - len(words)), length))
        return math.exp(np.mean(logs) + min(1 - nearest / len(words), 0))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    bleu = Bleu([line.split() for line in (args.data / "coco.test.txt").read_text("utf-8").splitlines()])
    header("Seed", "Model", "BLEU-2 to 5", "Self-BLEU-2 to 5", "Seconds", "Peak MB", "MB written")
    for seed in args.seeds:
        folder = args.runs / f"coco-{seed}"
        flags = ["--method", "seqgan", "--seed", seed, "-o", folder, "--resume"]
        cost = process(*COMMAND, "train", args.data / "coco.train.txt", *flags)
        for name, path, temperature in (
            ("SeqGAN", folder, 1.0),
            ("MLE", folder / "pretrained", 1.0),
            ("MLE at 0.7", folder / "pretrained", 0.7),
        ):
            raw = {"allow_copies": True, "allow_repeats": True, "temperature": temperature, "seed": 0}
            texts = [text.split() for text in Monkey.from_pretrained(path).sample(10_000, **raw)]
            quality = [np.mean([bleu(words, order) for words in texts]) for order in ORDERS]
            sameness = [self_bleu(texts, order) for order in ORDERS]
            figures = (", ".join(f"{value:.3f}" for value in values) for values in (quality, sameness))
            row(seed, name, *figures, *(f"{figure:,.0f}" for figure in cost))


if __name__ == "__main__":
    main()
