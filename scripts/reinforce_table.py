"""REINFORCE with default settings toward rare yes-or-no rewards on the names, and against TRL's RLOO trainer."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from common import arguments, default_model, header, history, loss_of, row, split

import hf_monkey
from hf_monkey.rewards import regex

PATTERNS = [".*ius", "[^aeiou]*o[^aeiou]+o[^aeiou]*", "v.*a"]
RAW = {"allow_copies": True, "allow_repeats": True, "seed": 0}
TARGET = 0.8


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


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=["steering", "trl", "post"], default=["steering", "trl", "post"])
    args = parser.parse_args()
    names, pretrained = split(args.data, "names")[0], default_model(args.data, args.runs, "names")
    steer = {"method": "reinforce", "from_model": pretrained.folder, "epochs": 0, "overwrite": True, "quiet": True}

    if "steering" in args.only:
        header("Reward", "Earned before", "Earned after", "Distinct of 1,000", "Loss under the pretrained", "Seconds")
        free = pretrained.sample(100_000, **RAW)
        for pattern in PATTERNS:
            results = []
            for seed in range(3):
                monkey = hf_monkey.train(names, args.runs / "scratch", rewards=[regex(pattern)], seed=seed, **steer)
                texts = monkey.sample(1000, **RAW)
                earned, distinct = np.mean(regex(pattern)(texts)), len(set(texts)) / 1000
                results.append((f"{earned:.0%}", f"{distinct:.0%}", f"{loss_of(pretrained, texts):.2f}"))
            before, elapsed = np.mean(regex(pattern)(free)), history(monkey.folder)[-1]["seconds"]
            row(f"`{pattern}`", f"{before:.2%}", *map(", ".join, zip(*results, strict=True)), f"{elapsed:.0f}")

    if "trl" in args.only:
        header("Reward", f"Seconds to a mean of {TARGET}", "Steps", "TRL's seconds", "Its steps", "Times as fast")
        for pattern in PATTERNS:
            stamps = []

            def timed(texts: list[str]) -> list[float]:
                values = regex(pattern)(texts)  # noqa: B023
                stamps.append((time.perf_counter(), np.mean(values)))  # noqa: B023
                return values

            hf_monkey.train(names, args.runs / "scratch", rewards=[timed], **steer)
            steps = next(number for number, (_, mean) in enumerate(stamps, 1) if mean >= TARGET)
            ours = stamps[steps][0] - stamps[0][0]
            theirs, their_steps = trl_seconds(pretrained.folder, pattern, args.runs / "trl")
            row(f"`{pattern}`", f"{ours:.1f}", steps, f"{theirs:.1f}", their_steps, f"{theirs / ours:.1f}")

    if "post" in args.only:
        header("Seed", "Mean reward at step 500", "Seconds", "A sample")
        for seed in range(3):
            folder = args.runs / f"reinforce-chrf-hamlet-{seed}"
            options = {"recipe": "reinforce-chrf", "seed": seed, "overwrite": True, "quiet": True}
            monkey = hf_monkey.train(split(args.data, "hamlet")[0], folder, **options)
            last = history(folder)[-1]
            row(seed, f"{last['reward']:.4f}", f"{last['seconds']:.0f}", f"`{monkey.sample(1, seed=0)[0]}`")


if __name__ == "__main__":
    main()
