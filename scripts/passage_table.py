"""Default training on the passages of Tiny Shakespeare, scored on the last tenth of the file as nanoGPT is."""

from common import arguments, header, row

import hf_monkey


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    text = (args.data / "tiny_shakespeare.txt").read_text("utf-8")
    train, test = text[: len(text) * 9 // 10], text[len(text) * 9 // 10 :]
    # Repeats stay in the test, since they are in the file.
    passages = [block.strip() for block in test.split("\n\n") if block.strip()]
    header("Seed", "Nats over the file's characters", "Loss", "Seconds of training")
    for seed in args.seeds:
        folder = args.runs / f"passages-{seed}"
        monkey = hf_monkey.train([train], folder, unit="passage", seed=seed, resume=True, quiet=True)
        nats = sum(score["nats"] for score in monkey.score(passages))
        loss = nats / sum(len(passage) + 1 for passage in passages)
        row(seed, f"{nats / len(test):.3f}", f"{loss:.3f}", f"{monkey.history[-1]['seconds']:.0f}")


if __name__ == "__main__":
    main()
