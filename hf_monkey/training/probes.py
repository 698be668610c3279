"""Quick looks at a model while it trains. None of them disturbs the run's random numbers."""

import torch

from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.sampling.engine import Samples, draw_many
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import text_nats
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.data import Data
from hf_monkey.training.run import Run


def held_out_loss(run: Run, model: MonkeyGenerator, data: Data, temperature: float = 1.0) -> float:
    """Each process scores a part, and all get the same figure."""
    part = data.alphabet.encode(data.held_out[run.team.rank :: run.team.size])
    return run.team.mean(text_nats(model.eval(), part, SamplingParams(temperature)).sum(), len(part.ids))


def fresh_samples(model: MonkeyGenerator, n: int, limit: int, seed: int = 0) -> Samples:
    return draw_many(stepper_for(model.eval()), n, limit, torch.Generator(model.device).manual_seed(seed))


def preview(model: MonkeyGenerator, data: Data) -> list[str]:
    if not all(weights.isfinite().all() for weights in model.parameters()):
        return []
    texts = data.alphabet.decode(fresh_samples(model, 8, min(model.config.text_limit, 100)).tokens)
    return ["  ".join(texts)] if sum(map(len, texts)) < 86 else texts[:3]
