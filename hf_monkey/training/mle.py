"""Maximum likelihood: teach the generator to predict each next character of the examples.

loss = -sum_t log p(x_t | x_<t)
"""

import torch
from torch.nn import functional as F

from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.runs.checkpoint import Memo
from hf_monkey.runs.data import Stream
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import MleSettings

LEARNED_PER_SCORED = 8  # characters between two reports, for each that is held out, or reports would take the time


def train_mle(run: Run, model: MonkeyGenerator, stream: Stream, settings: MleSettings, time_share: float) -> None:
    """AdamW at a rate that falls linearly to zero. The monitor keeps the weights with the best held-out loss."""
    optimizer = run.optimizer("mle optimizer", adamw(model, settings))
    # A text that crosses the edge of a window goes on from the state that is carried over.
    carried = run.checkpoint.keep("mle state", Memo(state=[], nats=0.0, count=0), per_rank=True)

    def report() -> None:
        run.monitor.keep_if_best({"loss": run.world.mean(carried["nats"], carried["count"])}, settings.softening)
        carried.update(nats=0.0, count=0)
        model.train()

    fewest_steps = LEARNED_PER_SCORED * len(run.monitor.data.validation.ids) // (stream.rows * stream.window)
    model.train()
    for step in run.steps("mle", stream.steps, time_share, pace=8):
        inputs, targets = map(run.world.part_of, stream.batch(step.index))
        with run.autocast():
            logits, state = model.read(inputs, tuple(part.to(model.device) for part in carried["state"]))
        nats = F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), reduction="sum")

        optimizer.set_rate(rate_at(step.index, step.progress, settings))
        optimizer.descend(nats, targets.numel())

        carried["state"] = [part.detach() for part in state]
        carried["nats"] = carried["nats"] + nats.detach()
        carried["count"] += targets.numel()
        if step.reports and carried["count"] // targets.numel() >= fewest_steps:
            report()
    if carried["count"]:
        report()


def adamw(model: MonkeyGenerator, settings: MleSettings) -> torch.optim.AdamW:
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def rate_at(step: int, progress: float, settings: MleSettings) -> float:
    return settings.learning_rate * min((step + 1) / settings.warm_up, 1) * (1 - progress)
