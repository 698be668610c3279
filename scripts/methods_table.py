"""What each second stage buys on Hamlet: a table over seeds, and the picture of the first seed."""

from pathlib import Path

from common import arguments, header, row, split
from seqgan_table import COLUMNS, SAMPLES, cells, control_sweep, yardstick_for

import hf_monkey
from hf_monkey import Monkey
from hf_monkey.evaluation.plots import plot_sweeps
from hf_monkey.evaluation.report import curve
from hf_monkey.evaluation.sweep import compare, sweep

# `seqgan-simple` brings its own start; the others go on from the default SeqGAN's MLE model.
METHODS = {
    "seqgan": {},
    "seqgan-simple": {"steps": 100},
    "seqgan-paper": {"steps": 30, "rollouts": 4, "discriminator_steps": 100, "discriminator_batches": 2},
    "mixer": {},
}
CONTINUING = ("seqgan-paper", "mixer")
TEMPERATURES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--recipes", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--picture", type=Path, default=Path("docs/methods.png"))
    args = parser.parse_args()
    train, test = split(args.data, "hamlet")
    header("Seed", *COLUMNS)
    for seed in args.seeds:
        start, sweeps = args.runs / f"seqgan-hamlet-{seed}" / "pretrained", {}
        for recipe in args.recipes:
            folder = args.runs / f"{recipe}-hamlet-{seed}"
            options = METHODS[recipe] | ({"from_model": start, "epochs": 0} if recipe in CONTINUING else {})
            # Resuming takes up a run that another script has finished.
            monkey = hf_monkey.train(train, folder, recipe=recipe, seed=seed, resume=True, quiet=True, **options)
            mle, known = Monkey.from_pretrained(folder / "pretrained"), monkey.alphabet.known(test)
            yardstick = yardstick_for(monkey, known)
            if recipe not in CONTINUING:
                baseline = sweep(mle, known, yardstick, SAMPLES, 0, TEMPERATURES)
            if recipe == "seqgan":
                sweeps = {"MLE": baseline, "MLE and the word list": control_sweep(mle, train, known, TEMPERATURES)}
            sweeps[recipe] = sweep(monkey, known, yardstick, SAMPLES, 1, TEMPERATURES)
            verdict = compare(
                recipe, sweeps[recipe], "MLE", sweeps["MLE"] if recipe in CONTINUING else baseline, yardstick
            )
            for name, reading in ((f"`{recipe}`", verdict.reading), ("its MLE model", verdict.baseline_reading)):
                row(seed, *cells(name, verdict.entropy, reading, yardstick))
        if seed == args.seeds[0]:
            plot_sweeps(
                [{"model": name, "sweep": curve(points, yardstick)} for name, points in sweeps.items()], args.picture
            )


if __name__ == "__main__":
    main()
