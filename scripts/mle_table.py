"""Test loss, time and memory of default training, beside a Kneser-Ney 6-gram."""

import random

from common import COMMAND, arguments, header, loss_of, process, row, split, write_lines

from hf_monkey import Monkey
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.kneser_ney import fit_kneser_ney


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["names", "hamlet", "words"], help="NAME, or NAME@EXAMPLES")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--long", type=float, metavar="SECONDS", help="use the recipe `long` for this time")
    args = parser.parse_args()
    flags = ["--recipe", "long", "--max-seconds", args.long] if args.long else []
    header("Corpus", "Examples", "Test loss by seed", "Kneser-Ney 6-gram", "Seconds", "Peak MB")
    for corpus in args.corpora:
        name, _, size = corpus.partition("@")
        train, test = split(args.data, name)
        train = random.Random(0).sample(train, int(size)) if size else train
        alphabet, label = Alphabet().extended(train), corpus.replace(":", "-")
        counted = Monkey(fit_kneser_ney(alphabet.encode(train), alphabet.vocab_size, 6), alphabet)
        source, losses, costs = write_lines(args.runs / f"{label}.txt", train), [], []
        for seed in args.seeds:
            folder = args.runs / f"{'long' if args.long else 'mle'}-{label}-{seed}"
            costs.append(process(*COMMAND, "train", source, "-o", folder, "--overwrite", "--seed", seed, *flags))
            losses.append(f"{loss_of(Monkey.from_pretrained(folder), test):.3f}")
        elapsed, peak, _ = map(max, zip(*costs, strict=True))
        row(
            name, f"{len(train):,}", ", ".join(losses), f"{loss_of(counted, test):.3f}", f"{elapsed:.0f}", f"{peak:.0f}"
        )


if __name__ == "__main__":
    main()
