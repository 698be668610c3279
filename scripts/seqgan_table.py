"""The default SeqGAN against its own MLE model at the temperature that gives the same entropy."""

import time
from pathlib import Path

from common import arguments, header, row, split

import hf_monkey

PLAYS = ["hamlet", "shakespeare:king-lear", "shakespeare:othello"]
COLUMNS = ("Entropy", "Quality (MLE's)", "Times better", "Test loss (MLE's)", "Real words, of MLE's", "Copies")


def measure(folder: Path, test: list[str], baseline: Path | None = None) -> list[str]:
    """Quality is the share of non-words by the whole of Shakespeare, or the judge's loss for single words."""
    report = hf_monkey.evaluate(baseline or folder / "pretrained", folder, data=test, lexicon="shakespeare")
    verdict, model = report.verdicts[0], report.models[1]
    ours, theirs = verdict.reading, verdict.baseline_reading
    if not ours or not theirs:
        return [f"{model['entropy']:.2f}", "no equal entropy", "", f"{model['loss']:.3f}", "", f"{model['copies']:.1%}"]
    style = ".3f" if model["judge_loss"] else ".1%"
    return [
        f"{verdict.entropy:.2f}",
        f"{ours.quality:{style}} ({theirs.quality:{style}})",
        verdict.outcome if model["judge_loss"] else f"{theirs.quality / ours.quality:.2f}",
        f"{ours.loss:.3f} ({theirs.loss:.3f})",
        f"{ours.distinct_words / theirs.distinct_words:.0%}",
        f"{model['copies']:.1%}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--corpora", nargs="+", default=PLAYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    header("Corpus", "Seed", "Seconds", *COLUMNS)
    for name in args.corpora:
        train, test = split(args.data, name)
        for seed in args.seeds:
            folder, start = args.runs / f"seqgan-{name.rpartition(':')[2]}-{seed}", time.perf_counter()
            hf_monkey.train(train, folder, method="seqgan", seed=seed, overwrite=True, quiet=True)
            row(name, seed, f"{time.perf_counter() - start:.0f}", *measure(folder, test))


if __name__ == "__main__":
    main()
