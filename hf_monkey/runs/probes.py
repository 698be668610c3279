"""Quick looks at a model while it trains. None of them disturbs the run's random numbers."""

import torch

from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.monkey import Monkey
from hf_monkey.runs.data import Data
from hf_monkey.sampling.engine import Samples, draw_many
from hf_monkey.sampling.stepper import stepper_for


def fresh_samples(model: MonkeyGenerator, n: int, limit: int, seed: int = 0) -> Samples:
    return draw_many(stepper_for(model.eval()), n, limit, torch.Generator(model.device).manual_seed(seed))


def preview(model: MonkeyGenerator, data: Data) -> list[str]:
    """A few lines of samples, for the progress."""
    if not all(weights.isfinite().all() for weights in model.parameters()):
        return []
    monkey = Monkey(model, data.alphabet, data.fingerprints)
    texts = monkey.preview(8 if model.config.longest_text < 30 else 3, allow_copies=True)
    return ["  ".join(texts)] if sum(map(len, texts)) < 86 else [text[:100] for text in texts[:3]]
