"""The default SeqGAN against its own MLE model at the temperature that gives the same entropy."""

import time
from pathlib import Path
from typing import Any

from common import arguments, header, row, split

import hf_monkey
from hf_monkey.evaluation.sweep import Verdict

PLAYS = ["hamlet", "shakespeare:king-lear", "shakespeare:othello"]
COLUMNS = ("Entropy", "Quality (MLE's)", "Times better", "Test loss (MLE's)", "Real words, of MLE's", "Copies")


def compared(baseline: Path, folder: Path, test: list[str]) -> tuple[list[str], list[dict[str, Any]]]:
    """The cells of `COLUMNS`, and both models' records."""
    report = hf_monkey.evaluate(baseline, folder, data=test, lexicon="shakespeare")
    return _cells(report.verdicts[0], report.models[1]), report.models


def _cells(verdict: Verdict, model: dict[str, Any]) -> list[str]:
    """Quality is the share of non-words by the whole of Shakespeare, or the judge's loss for single words."""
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
    parser.add_argument("--reuse", action="store_true", help="start from the models that mle_table.py has left")
    args = parser.parse_args()
    header("Corpus", "Seed", "Seconds", *COLUMNS)
    for name in args.corpora:
        train, test = split(args.data, name)
        for seed in args.seeds:
            folder, start = args.runs / f"seqgan-{name.rpartition(':')[2]}-{seed}", time.perf_counter()
            mle = args.runs / f"mle-{name}-{seed}"
            options = {"from_model": mle, "epochs": 0} if args.reuse else {}
            hf_monkey.train(train, folder, recipe="seqgan", seed=seed, overwrite=True, quiet=True, **options)
            row(name, seed, f"{time.perf_counter() - start:.0f}", *compared(folder / "pretrained", folder, test)[0])


if __name__ == "__main__":
    main()
