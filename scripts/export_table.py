"""The size, accuracy and speed of models' exports. It needs Node and onnxruntime."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from common import header, process, row

from hf_monkey import Monkey
from hf_monkey.models.specs import BOS, FIRST_CHAR


def node(folder: Path, code: str) -> list[str]:
    module = json.dumps((folder / "monkey.mjs").as_uri())
    return ["node", "--input-type=module", "-e", f"import {{ sample, score }} from {module}; {code}"]


def score_errors(monkey: Monkey, folder: Path) -> np.ndarray:
    """In percent, for 1,000 samples that the export has not seen."""
    texts = monkey.sample(1000, seed=7, allow_copies=True)
    code = f"console.log(JSON.stringify({json.dumps(texts)}.map((text) => score(text))))"
    theirs = json.loads(subprocess.run(node(folder, code), capture_output=True, check=True).stdout)
    return 100 * abs(np.array(theirs) / [score["nats"] for score in monkey.score(texts)] - 1)


def logit_error(monkey: Monkey, folder: Path) -> float:
    """The largest over the characters' logits, while 100 samples are read."""
    config, step = monkey.model.config, onnxruntime.InferenceSession(folder / "model.onnx")
    tokens = [token for text in monkey.sample(100, seed=7) for token in (BOS, *monkey.alphabet.encode([text]).ids[:-1])]
    expected = monkey.model.read(torch.tensor(list(map(int, tokens)))[:, None])[0].detach().numpy()
    h = c = np.zeros((1, config.hidden_size), np.float32)
    label, errors = {"label": [len(config.labels)]} if config.labels else {}, []
    for token, wanted in zip(tokens, expected, strict=True):
        logits, h, c = step.run(None, {"token": [int(token)], "h": h, "c": c, **label})
        errors.append(abs(logits - wanted)[0, FIRST_CHAR:].max())
    return max(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="folders that `train` wrote, or base")
    header("Model", "Weights", "monkey.mjs, kB", "Score error: mean, worst", "Ten texts in Node, s", "ONNX logit error")
    for name in parser.parse_args().models:
        monkey = Monkey.from_pretrained(name)
        with tempfile.TemporaryDirectory() as temporary:
            monkey.export(folder := Path(temporary), reveal_corpus=True)
            errors = score_errors(monkey, folder)
            times = [process(*node(folder, f"sample(10, {{ seed: {seed} }})"))[0] for seed in range(9)]
            row(
                Path(name).name,
                f"{monkey.model.num_parameters():,}",
                f"{(folder / 'monkey.mjs').stat().st_size / 1000:.0f}",
                f"{errors.mean():.2f}%, {errors.max():.2f}%",
                f"{statistics.median(times):.2f}",
                f"{logit_error(monkey, folder):.0e}",
            )


if __name__ == "__main__":
    main()
