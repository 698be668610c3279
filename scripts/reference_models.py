"""Train the reference models, refresh their cards in model_cards/, and, if asked, push them."""

import argparse
from pathlib import Path

import hf_monkey
from hf_monkey.hub.card import PLACEHOLDER

MODELS = {
    "hamlet": {"method": "seqgan"},
    "hamlet-meter": {"rewards": ["meter"]},
    "shakespeare": {},
    "shakespeare-meter": {"rewards": ["meter"]},
    "words": {},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--push", metavar="OWNER", help="push each, in public, to OWNER/monkey-NAME")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--runs", type=Path, default=Path("runs/reference"))
    args = parser.parse_args()
    for name in args.only:
        repo = args.push and f"{args.push}/monkey-{name}"
        options = {**MODELS[name], "push_to_hub": repo, "public": bool(repo), "overwrite": True}
        hf_monkey.train(name.partition("-")[0], args.runs / name, **options)
        card = (
            (args.runs / name / "README.md").read_text("utf-8").replace(PLACEHOLDER, repo or f"runs/reference/{name}")
        )
        (Path(__file__).parents[1] / "model_cards" / f"{name}.md").write_text(card, "utf-8")


if __name__ == "__main__":
    main()
