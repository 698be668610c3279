"""How training scales: with the size of the corpus, and with the number of processes."""

import random

from common import COMMAND, arguments, header, history, loss_of, process, row, split, write_lines

from hf_monkey import Monkey
from hf_monkey.corpus import load_corpus


def spliced(megabytes: int, words: bool) -> list[str]:
    """Distinct texts of any total size: the first half of one built-in example, and the second half of another."""
    examples, pick = load_corpus("words" if words else "shakespeare").texts, random.Random(0).choice
    texts: dict[str, None] = {}
    for _ in range(int(megabytes * 1e6 * len(examples) / sum(len(text) + 1 for text in examples))):
        first, second = pick(examples), pick(examples)
        texts[first[: len(first) // 2] + second[len(second) // 2 :]] = None
    return list(texts)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=["size", "processes"], default=["size", "processes"])
    parser.add_argument("--megabytes", nargs="+", type=int, default=[5, 50])
    parser.add_argument("--words", action="store_true", help="make the large corpora of words instead of lines")
    args, flags = parser.parse_known_args()
    folder = args.runs / "scratch"
    train = [*COMMAND, "train", "-o", folder, "--overwrite", *flags]

    if "size" in args.only:
        header("MB", "`corpus`: seconds", "Peak MB", "`train`: seconds", "Peak MB", "Held-out loss")
        for megabytes in args.megabytes:
            source = write_lines(args.runs / "large.txt", spliced(megabytes, args.words))
            costs = [*process(*COMMAND, "corpus", source)[:2], *process(*train, source)[:2]]
            row(megabytes, *(f"{cost:.0f}" for cost in costs), f"{history(folder)[-1]['held_out_loss']:.3f}")

    if "processes" in args.only:
        header("One-thread processes", "Seconds of MLE on the words", "Times as fast", "Test loss")
        alone = 0.0
        for processes in (1, 2):
            process(*train, args.data / "words.train.txt", "--epochs", 2, "--processes", processes, OMP_NUM_THREADS="1")
            spent = history(folder)[-1]["seconds"]
            alone = alone or spent
            loss = loss_of(Monkey.from_pretrained(folder), split(args.data, "words")[1])
            row(processes, f"{spent:.1f}", f"{alone / spent:.2f}", f"{loss:.3f}")


if __name__ == "__main__":
    main()
