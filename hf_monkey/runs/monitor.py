"""Watches a generator on the held-out examples, and keeps its best weights. This disturbs no random numbers."""

from collections.abc import Mapping

import numpy as np
import torch

from hf_monkey.errors import Diverged
from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.models.specs import NEVER
from hf_monkey.runs.checkpoint import Checkpoint, Memo
from hf_monkey.runs.data import Data
from hf_monkey.runs.log import Log
from hf_monkey.runs.probes import preview
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import text_nats

BROKEN = 100.0  # a loss that no working model has


class Monitor:
    """`best` is the model that is saved if the run stops or goes wrong."""

    def __init__(
        self, model: MonkeyGenerator, best: MonkeyGenerator, data: Data, log: Log, checkpoint: Checkpoint
    ) -> None:
        self.model, self.best, self.data, self.log, self.world = model, best, data, log, checkpoint.world
        self._held_out = data.validation.subset(np.arange(self.world.rank, len(data.held_out), self.world.size))
        self._lowest = checkpoint.keep("mle best", Memo(loss=None))

    def held_out_loss(self, model: MonkeyGenerator, temperature: float = 1.0) -> float:
        """Each process scores a part, and all get the same figure. Without held-out examples it is 0."""
        nats = text_nats(model.eval(), self._held_out, SamplingParams(temperature))
        return self.world.mean(nats.sum(), len(self._held_out.ids))

    def keep_if_best(self, figures: Mapping[str, float], softening: float = 1.0) -> None:
        """Log `figures`, and keep the weights if their held-out loss is the lowest so far, at the best temperature.

        That temperature is at least `softening`. Without held-out examples, the latest weights are the best.
        """
        if not self.data.held_out:
            self.keep_unless_broken(figures)
            _soften(self.best, softening)
            return
        with self.log.clock.reporting():
            loss, temperature = self._calibrated(softening)
            if self._lowest["loss"] is None:  # the weights that training started from
                self._lowest["loss"] = self.held_out_loss(self.best)
            if loss < self._lowest["loss"]:
                self._lowest["loss"] = loss
                self.keep()
                _soften(self.best, temperature)
            self.log.add({**figures, "held_out_loss": loss}, lambda: preview(self.model, self.data))

    def keep_unless_broken(self, figures: Mapping[str, float] | None = None, tolerated: float = BROKEN) -> None:
        """Log any `figures`, and keep the weights unless their held-out loss is above what is `tolerated`."""
        with self.log.clock.reporting():
            loss = self.held_out_loss(self.model)
            if figures is not None:
                measured = {"held_out_loss": loss} if self.data.held_out else {}
                self.log.add({**figures, **measured}, lambda: preview(self.model, self.data))
        if not loss <= tolerated:
            raise Diverged(f"its held-out loss has reached {loss:.2f}")
        if not all(weights.isfinite().all() for weights in self.model.parameters()):
            raise Diverged("its weights are not finite")
        self.keep()

    def keep(self) -> None:
        self.best.load_state_dict(self.model.state_dict())

    def restore(self) -> None:
        self.model.load_state_dict(self.best.state_dict())
        self.model.eval()

    def _calibrated(self, least: float) -> tuple[float, float]:
        """The lowest held-out loss and its temperature, which is above 1 once the model grows too sure of itself."""
        loss, temperature = self.held_out_loss(self.model, least), least
        while temperature < 2 and (warmer := self.held_out_loss(self.model, temperature * 1.06)) < loss:
            loss, temperature = warmer, temperature * 1.06
        return loss, temperature


@torch.no_grad()
def _soften(model: MonkeyGenerator, temperature: float) -> None:
    """Fold a temperature into the output layer."""
    assert isinstance(model, MonkeyForCausalLM)
    model.lm_head.weight /= temperature
    model.lm_head.bias[model.lm_head.bias > NEVER / 2] /= temperature
