"""The oracle experiment of Yu et al. (2017): a random LSTM writes the data, so the true loss of samples is known.

Its 5,000 tokens become characters, so that the package's own training runs on them unchanged.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch
from common import header, row
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

import hf_monkey
from hf_monkey import Monkey, MonkeyConfig, MonkeyForCausalLM
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import EOS, FIRST_CHAR, NEVER
from hf_monkey.sampling.engine import draw_many
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import text_nats
from hf_monkey.sampling.stepper import stepper_for

TOKENS, WIDTH, LENGTH = 5000, 32, 20
ALPHABET = Alphabet(chr(0x4E00 + token) for token in range(TOKENS))
EQUAL_LOSS = 7.75
MLE = {"learning_rate": 0.02, "weight_decay": 0.3, "dropout": 0.3, "weight_dropout": 0}
PAPERS_RATE = {"policy_learning_rate": 0.01, "policy_batch_size": 64}
SECOND_STAGES = {
    "SeqGAN, default": {
        "method": "seqgan",
        "steps": 150,
        "policy_batch_size": 64,
        "policy_learning_rate": 0.002,
        "window_widths": [2],
        "discriminator_steps": 50,
        "anchor_weight": 0.3,
        "anchor_temperature": 0.8,
    },
    "SeqGAN, the paper's": {
        "recipe": "seqgan-paper",
        "steps": 30,
        "rollouts": 4,
        "discriminator_steps": 100,
        "discriminator_batches": 1,
        **PAPERS_RATE,
    },
    "Constant reward": {
        "method": "reinforce",
        "steps": 30,
        "rewards": [lambda texts: [1.0] * len(texts)],
        "baseline": "none",
        "scale_rewards": False,
        "kl_weight": 0,
        "anneal": False,
        **PAPERS_RATE,
    },
}


class Oracle(nn.Module):
    def __init__(self, weights: Path | None) -> None:
        super().__init__()
        self.e, self.r, self.o = nn.Embedding(TOKENS, WIDTH), nn.LSTM(WIDTH, WIDTH), nn.Linear(WIDTH, TOKENS)
        self.requires_grad_(False)
        for parameter in self.parameters():
            parameter.normal_()
        if weights:
            self.load_state_dict(load_file(weights))

    def write(self, n: int) -> list[str]:
        tokens, state = [torch.zeros(1, n, dtype=torch.int64)], None
        for _ in range(LENGTH):
            output, state = self.r(self.e(tokens[-1]), state)
            tokens.append(
                torch.searchsorted(self.o(output[0]).softmax(-1).cumsum(-1), torch.rand(n, 1)).clamp(max=TOKENS - 1).T
            )
        return ALPHABET.decode(torch.cat(tokens[1:]).T + FIRST_CHAR)

    def loss(self, tokens: Tensor) -> float:
        """Of `tokens` [texts, time], with our ids."""
        targets = tokens[:, :LENGTH].T - FIRST_CHAR
        outputs = self.r(self.e(F.pad(targets[:-1], (0, 0, 1, 0))))[0]
        return float(np.mean([F.cross_entropy(self.o(o), t) for o, t in zip(outputs, targets, strict=True)]))


def pretrain(train: list[str], valid: list[str], folder: Path, seed: int, epochs: int, width: int) -> Monkey:
    """A plain LSTM after MLE. Its texts then get the oracle's fixed length in place of an end token."""
    torch.manual_seed(seed)
    config = MonkeyConfig(vocab_size=ALPHABET.vocab_size, embedding_size=width, hidden_size=width, dense_sizes=[])
    blank = MonkeyForCausalLM(config)
    blank.model.embedding.weight.data *= 0.1  # most tokens are too rare to unlearn a large random vector
    Monkey(blank, ALPHABET).save_pretrained(folder / "blank")
    options = {"epochs": epochs, "seed": seed, "quiet": True, **MLE}
    monkey = hf_monkey.train(train, folder / "ending", from_model=folder / "blank", eval_data=valid, **options)
    monkey.model.lm_head.bias.data[EOS] = NEVER
    monkey.model.config.update({"longest_text": LENGTH, "ends_at_longest": True})
    monkey.save_pretrained(folder / "mle")
    return monkey


def figures(monkey: Monkey, oracle: Oracle, test: list[str], temperature: float) -> tuple[float, float]:
    params = SamplingParams(temperature)
    samples = draw_many(stepper_for(monkey.model), 1000, LENGTH, torch.Generator().manual_seed(0), params)
    return oracle.loss(samples.tokens), float(text_nats(monkey.model, ALPHABET.encode(test), params).mean() / LENGTH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, help="an oracle's weights; else one is drawn from the seed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--width", type=int, default=64, help="of the generator; the paper's is 32")
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    oracle, folder = Oracle(args.weights), args.runs / f"oracle-{args.seed}"
    shutil.rmtree(folder, ignore_errors=True)
    train, valid, test = (oracle.write(n) for n in (10_000, 200, 1000))
    print(f"The oracle's own loss: {oracle.loss(ALPHABET.encode(test).padded(np.arange(len(test)))):.2f}")

    temperatures = (1.0, 0.9, 0.8, 0.7, 0.6)
    header("Oracle's loss / held-out loss", *(f"T = {t}" for t in temperatures), f"At a held-out loss of {EQUAL_LOSS}")

    def report(name: str, monkey: Monkey) -> None:
        points = [figures(monkey, oracle, test, temperature) for temperature in temperatures]
        at_equal = np.interp(EQUAL_LOSS, *np.array(points).T[::-1], left=np.nan, right=np.nan)
        row(
            name,
            *("{:.2f} / {:.2f}".format(*point) for point in points),
            "-" if np.isnan(at_equal) else f"{at_equal:.2f}",
        )

    report("MLE", pretrain(train, valid, folder, args.seed, args.epochs, args.width))
    for number, (name, settings) in enumerate(SECOND_STAGES.items()):
        options = {"from_model": folder / "mle", "epochs": 0, "max_length": LENGTH, "seed": args.seed, "quiet": True}
        report(name, hf_monkey.train(train, folder / str(number), eval_data=valid, **options, **settings))


if __name__ == "__main__":
    main()
