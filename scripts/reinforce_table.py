"""REINFORCE toward rare rewards: by default, under a budget of calls, and beside TRL's RLOO trainer."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from common import arguments, default_model, header, loss_of, row, split

import hf_monkey
from hf_monkey import Monkey
from hf_monkey.rewards import regex

PATTERNS = [".*ius", "[^aeiou]*o[^aeiou]+o[^aeiou]*", "v.*a"]
RAW = {"allow_copies": True, "allow_repeats": True, "allow_offensive": True, "seed": 0}
TARGET, BUDGET = 0.8, 5000


def trl_seconds(folder: Path, pattern: str, output: Path) -> tuple[float, int]:
    """Until a batch's mean reward is `TARGET`, with our batch size, learning rate and KL weight."""
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
    from transformers.trainer_callback import PrinterCallback
    from trl import RLOOConfig, RLOOTrainer

    means: list[float] = []

    def reward(completions: list[str], **_: Any) -> list[float]:
        values = regex(pattern)(completions)
        means.append(float(np.mean(values)))
        return values

    class Stop(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            control.should_training_stop |= means[-1] >= TARGET

    config = RLOOConfig(
        str(output),
        per_device_train_batch_size=256,
        num_generations=256,
        max_completion_length=22,
        learning_rate=3e-3,
        lr_scheduler_type="constant",
        beta=0.075,
        max_steps=600,
        activation_checkpointing=False,
        bf16=False,
        use_cpu=True,
        save_strategy="no",
        disable_tqdm=True,
    )
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    prompts = Dataset.from_dict({"prompt": [""] * 600})
    trainer = RLOOTrainer(model, reward, config, prompts, processing_class=tokenizer, callbacks=[Stop()])
    trainer.remove_callback(PrinterCallback)
    start = time.perf_counter()
    trainer.train()
    return time.perf_counter() - start, len(means)


def steered(pretrained: Monkey, reward: Any, runs: Path, **settings: Any) -> Monkey:
    options = {"from_model": pretrained.folder, "epochs": 0, "overwrite": True, "quiet": True, **settings}
    return hf_monkey.train(output=runs / "scratch", rewards=[reward], **options)


def by_seed(pretrained: Monkey, name: str, reward: Any, runs: Path) -> None:
    """A row for each way to train. The figures are of 1,000 fresh samples."""
    before = np.mean(reward(pretrained.sample(10_000, **RAW)))
    ways = {"default": {}, "default, cut short": {"steps": BUDGET // 256}, "budget": {"max_reward_calls": BUDGET}}
    for way, settings in ways.items():
        results = []
        for seed in range(3):
            monkey = steered(pretrained, reward, runs, seed=seed, **settings)
            texts = monkey.sample(1000, **RAW)
            mean, distinct = np.mean(reward(texts)), len(set(texts)) / 1000
            results.append((f"{mean:.2f}", f"{distinct:.0%}", f"{loss_of(pretrained, texts):.2f}"))
        calls = f"{monkey.history[-1]['reward_calls']:,.0f}"
        row(name, f"{before:.3f}", way, calls, *map(", ".join, zip(*results, strict=True)))


def qed(texts: list[str]) -> list[float]:
    """How like a drug each molecule is, by RDKit, and 0 for a text that is no molecule."""
    from rdkit import Chem, rdBase
    from rdkit.Chem import QED

    with rdBase.BlockLogs():
        return [QED.qed(molecule) if (molecule := Chem.MolFromSmiles(text)) and text else 0.0 for text in texts]


def our_seconds(pretrained: Monkey, pattern: str, runs: Path, **settings: Any) -> tuple[float, int]:
    stamps = []

    def timed(texts: list[str]) -> list[float]:
        values = regex(pattern)(texts)
        stamps.append((time.perf_counter(), np.mean(values)))
        return values

    steered(pretrained, timed, runs, precision="fp32", anneal=False, steps=160, **settings)
    steps = next((number for number, (_, mean) in enumerate(stamps[:159], 1) if mean >= TARGET), None)
    return (stamps[steps][0] - stamps[0][0], steps) if steps else (float("nan"), 0)


def main() -> None:
    parser, parts = arguments(__doc__), ["patterns", "qed", "trl", "post"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="qed needs `pip install rdkit`")
    args = parser.parse_args()
    names = default_model(args.data, args.runs, "names")
    columns = ("Reward", "Before", "Training", "Calls", "After", "Distinct", "Loss under the pretrained model")

    if "patterns" in args.only:
        header(*columns)
        for pattern in PATTERNS:
            by_seed(names, f"`{pattern}`", regex(pattern), args.runs)

    if "qed" in args.only:
        header(*columns)
        by_seed(default_model(args.data, args.runs, "smiles_qm9_5k.csv"), "QED", qed, args.runs)

    if "trl" in args.only:
        header("Reward", "Seconds (steps)", "Without shaping", "TRL's", "Times as fast", "Without shaping")
        for pattern in PATTERNS:
            ours = our_seconds(names, pattern, args.runs)
            plain = our_seconds(names, pattern, args.runs, scale_rewards=False, repeat_penalty=False)
            theirs = trl_seconds(names.folder, pattern, args.runs / "trl")
            times = (f"{seconds:.1f} ({steps})" for seconds, steps in (ours, plain, theirs))
            row(f"`{pattern}`", *times, f"{theirs[0] / ours[0]:.1f}", f"{theirs[0] / plain[0]:.1f}")

    if "post" in args.only:
        header("Seed", "Mean reward at step 500", "Seconds", "A sample")
        for seed in range(3):
            folder = args.runs / f"reinforce-chrf-hamlet-{seed}"
            options = {"recipe": "reinforce-chrf", "seed": seed, "overwrite": True, "quiet": True}
            monkey = hf_monkey.train(split(args.data, "hamlet")[0], folder, **options)
            last = monkey.history[-1]
            row(seed, f"{last['reward']:.4f}", f"{last['seconds']:.0f}", f"`{monkey.sample(1, seed=0)[0]}`")


if __name__ == "__main__":
    main()
