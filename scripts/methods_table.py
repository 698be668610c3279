"""What each second stage buys on Hamlet: a table over seeds, and the picture of the first seed."""

from pathlib import Path

from common import arguments, header, row, split
from seqgan_table import COLUMNS, compared

import hf_monkey
from hf_monkey.evaluation.plots import plot_sweeps

# `seqgan-simple` and `reinforce-chrf` bring their own start; the others go on from the default SeqGAN's MLE model.
METHODS = {
    "seqgan": {},
    "seqgan-simple": {"steps": 100},
    "seqgan-paper": {"steps": 30, "rollouts": 4, "discriminator_steps": 100, "discriminator_batches": 2},
    "mixer": {},
    "reinforce-chrf": {},
}
CONTINUING = ("seqgan-paper", "mixer")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--picture", type=Path, default=Path("docs/methods.png"))
    args = parser.parse_args()
    train, test = split(args.data, "hamlet")
    header("Recipe", "Seed", *COLUMNS)
    for seed in args.seeds:
        start, curves = args.runs / f"seqgan-hamlet-{seed}" / "pretrained", []
        for recipe, settings in METHODS.items():
            folder = args.runs / f"{recipe}-hamlet-{seed}"
            options = {"from_model": start, "epochs": 0} if recipe in CONTINUING else {}
            # Resuming takes up a run that another script has finished.
            hf_monkey.train(train, folder, recipe=recipe, seed=seed, resume=True, quiet=True, **options, **settings)
            baseline = folder / "pretrained" if (folder / "pretrained").exists() else start
            cells, (mle, model) = compared(baseline, folder, test)
            row(f"`{recipe}`", seed, *cells)
            if recipe != "reinforce-chrf":  # far off the scale
                curves += [mle | {"model": "MLE"}] * (not curves) + [model | {"model": recipe}]
        if seed == args.seeds[0]:
            plot_sweeps(curves, args.picture)


if __name__ == "__main__":
    main()
