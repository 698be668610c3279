"""Maximum likelihood: teach the generator to predict each next character of the examples."""

import math

import torch
from torch.nn import functional as F

from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.configuration_monkey import NEVER
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.training.checkpoint import Memo
from hf_monkey.training.data import Data, Stream
from hf_monkey.training.probes import held_out_loss, preview
from hf_monkey.training.run import Run

WARM_UP = 20  # steps


def train_mle(run: Run, data: Data) -> None:
    """AdamW at a rate that falls linearly to zero. Ends with the weights that had the best held-out loss."""
    settings, team, model = run.settings, run.team, run.model
    if "mle" in run.clock["done"]:
        return
    epochs = math.inf if settings.use_all_time else settings.epochs
    rows = max(settings.batch_size, team.size)
    stream = Stream(data.train, rows, settings.window, epochs, settings.seed, team.device)
    total = None if settings.use_all_time else math.ceil(epochs * len(data.train.ids) / (rows * settings.window))

    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = run.keep("mle optimizer", torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True))
    best = run.keep("mle best", Memo(loss=held_out_loss(run, run.sound, data)))
    carried = run.keep("mle state", Memo(state=[], nats=0.0, count=0), per_rank=True)

    def check() -> None:
        loss, temperature = calibrated(run, data)
        if loss < best["loss"]:
            best["loss"] = loss
            run.approve()
            soften(run.sound, temperature)
        figures = {"loss": team.mean(carried["nats"], carried["count"]), "held_out_loss": loss}
        run.log(figures, lambda: preview(model, data))
        carried.update(nats=0.0, count=0)

    with run.surviving():
        for step in run.steps("mle", total, share=1.0 if settings.method == "mle" else 0.5, pace=8):
            for group in optimizer.param_groups:
                group["lr"] = settings.learning_rate * min((step.index + 1) / WARM_UP, 1) * (1 - step.progress)
            inputs, targets = (part[:, team.rank :: team.size] for part in stream.batch(step.index))
            if not model.training:
                model.train()
            with run.autocast():
                logits, state = model.read(inputs, tuple(part.to(team.device) for part in carried["state"]))
            nats = F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), reduction="sum")
            run.descend(optimizer, nats, targets.numel())

            carried["state"] = [part.detach() for part in state]
            carried["nats"] = carried["nats"] + nats.detach()  # a restored sum is on the CPU
            carried["count"] += targets.numel()
            if step.reports:
                check()
        if carried["count"]:
            check()
    model.load_state_dict(run.sound.state_dict())
    model.eval()


def calibrated(run: Run, data: Data) -> tuple[float, float]:
    """The lowest held-out loss and its temperature, which is above 1 once the model grows too sure of itself."""
    loss, temperature = held_out_loss(run, run.model, data), 1.0
    while temperature < 2 and (warmer := held_out_loss(run, run.model, data, temperature * 1.06)) < loss:
        loss, temperature = warmer, temperature * 1.06
    return loss, temperature


@torch.no_grad()
def soften(model: MonkeyGenerator, temperature: float) -> None:
    """Fold a temperature into the output layer."""
    assert isinstance(model, MonkeyForCausalLM)
    model.lm_head.weight /= temperature
    model.lm_head.bias[model.lm_head.bias > NEVER / 2] /= temperature
