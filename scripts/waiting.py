"""What whole runs cost, beside a checkout of another version. Run nothing else meanwhile."""

import random
import subprocess
import sys
from pathlib import Path

from common import COMMAND, Cost, arguments, header, history, process, row, write_lines

JOBS = {
    "readme": ("hamlet", "--method", "seqgan"),
    "names": ("{data}/names.train.txt",),
    "words": ("{data}/words.train.txt",),
    "limit": ("words", "--max-seconds", 40),
    "wide": ("{runs}/wide.txt", "--method", "seqgan", "--steps", 5, "--epochs", 1, "--discriminator-steps", 5),
}
BRIEF = ("{data}/hamlet.train.txt", "--epochs", 8, "--method", "seqgan", "--steps", 30)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("--only", nargs="+", choices=[*JOBS, "busy"], default=[*JOBS, "busy"])
    args = parser.parse_args()
    data, runs, pick = args.data.absolute(), args.runs.absolute(), random.Random(0)
    write_lines(runs / "wide.txt", ["".join(chr(0x4E00 + pick.randrange(3000)) for _ in range(8)) for _ in range(5000)])
    versions = {"this": Path(__file__).parents[1]} | ({"other": args.against.absolute()} if args.against else {})

    def train(checkout: Path, words: tuple[object, ...], **environment: str) -> tuple[Cost, dict[str, float]]:
        flags = [str(word).format(data=data, runs=runs) for word in words]
        output = runs / f"waiting-{checkout.name}"
        cost = process(*COMMAND, "train", *flags, "-o", output, "--overwrite", cwd=checkout, **environment)
        return cost, history(output)[-1]

    header("Job", "Version", "Seconds", "Of training", "Peak MB", "MB written", "Held-out loss")
    for name in [name for name in JOBS if name in args.only]:
        for version, checkout in versions.items():
            cost, last = train(checkout, JOBS[name])
            figures = (cost.seconds, last["seconds"], cost.peak, cost.written)
            row(name, version, *(f"{figure:,.0f}" for figure in figures), f"{last['held_out_loss']:.3f}")

    if "busy" in args.only:
        header(
            "Version", "Seconds of training", "With one core busy", "And on one thread", "Times as slow", "Same model"
        )
        for version, checkout in versions.items():
            idle = train(checkout, BRIEF)[1]["seconds"]
            model = (weights := runs / f"waiting-{checkout.name}" / "model.safetensors").read_bytes()
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
                try:
                    alone, busy = (
                        train(checkout, BRIEF, **env)[1]["seconds"] for env in ({"OMP_NUM_THREADS": "1"}, {})
                    )
                finally:
                    other.kill()
            row(
                version,
                f"{idle:.1f}",
                f"{busy:.1f}",
                f"{alone:.1f}",
                f"{busy / alone:.2f}",
                weights.read_bytes() == model,
            )


if __name__ == "__main__":
    main()
