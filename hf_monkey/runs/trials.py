"""Cross-validation: train on most of a short corpus in a few ways, and measure the loss on the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch.nn import functional as F

from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.adapting import letters_for
from hf_monkey.monkey import Monkey
from hf_monkey.runs.data import Data, Examples, Stream, split
from hf_monkey.runs.parent import adapted
from hf_monkey.runs.plan import build_model, plan
from hf_monkey.runs.settings import MarkovSettings, Settings
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import text_nats
from hf_monkey.text.fingerprints import hashes
from hf_monkey.training.markov import SPREADS, fit_markov
from hf_monkey.training.mle import adamw, rate_at

FOLDS = 5
ENOUGH = 1000  # held-out characters, after which no more folds are tried
SOFTENINGS = (1.0, 1.05, 1.1, 1.2, 1.35, 1.5, 1.75, 2.0)


@dataclass(frozen=True, order=True)
class Trial:
    loss: float
    softening: float = 1.0  # the temperature at which the loss was lowest


class Trials:
    """Every trial has the same folds. They follow the examples' hashes, so a text's twin under another label is too."""

    def __init__(self, corpus: Examples, base: Monkey) -> None:
        self.corpus, self.base = corpus, base
        ranks = np.unique(hashes([text.casefold() for text in corpus.texts]), return_inverse=True)[1]
        folds = np.clip(round(FOLDS * ENOUGH / corpus.size), 1, min(FOLDS, ranks.max()))
        self.held = [ranks % FOLDS == fold for fold in range(folds)]

    def markov(self, settings: Settings) -> Trial:
        folds, order = self._folds(settings, None), MarkovSettings().order
        losses = [
            _mean([text_nats(fit_markov(data, order, spread), data.validation) for data in folds], folds)
            for spread in SPREADS
        ]
        return Trial(min(losses))

    def lstm(self, settings: Settings) -> Trial:
        """The LSTM of `settings`, from the base model or from nothing."""
        from_base = bool(settings.lstm and settings.lstm.parent)
        parents: list[Monkey] | list[None] = self._parents if from_base else [None] * len(self.held)
        folds = self._folds(settings, parents[0])
        models = [_trained(settings, data, parent) for data, parent in zip(folds, parents, strict=True)]
        best = Trial(np.inf)
        for softening in SOFTENINGS:
            params = SamplingParams(softening)
            nats = (text_nats(model, data.validation, params) for model, data in zip(models, folds, strict=True))
            if not (loss := _mean(nats, folds)) < best.loss:
                break
            best = Trial(loss, softening)
        return best

    @cached_property
    def _parents(self) -> list[Monkey]:
        letters = letters_for(self.corpus.texts, self.base.alphabet)
        return [adapted(self.base, letters, self.corpus.where(~held)) for held in self.held]

    def _folds(self, settings: Settings, parent: Monkey | None) -> list[Data]:
        whole = split(self.corpus, None, parent, learns=True, casing=settings.common.casing, hold_out=False)
        return [
            replace(whole, examples=self.corpus.where(~held), held_out=self.corpus.where(held)) for held in self.held
        ]


def _mean(nats: Iterable[np.ndarray], folds: list[Data]) -> float:
    return float(sum(part.sum() for part in nats) / sum(len(data.validation.ids) for data in folds))


def _trained(settings: Settings, data: Data, parent: Monkey | None) -> MonkeyForCausalLM:
    """What `train_mle` does, on the CPU and with no run around it."""
    start = parent and parent.model
    assert start is None or isinstance(start, MonkeyForCausalLM)
    settings = plan(settings, data, start)
    lstm, mle, seed = settings.lstm, settings.mle, settings.common.seed
    assert lstm and mle
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        model = build_model(settings, data, start).train()
        stream = Stream(data.train, mle.batch_size, mle.window, lstm.epochs, seed, model.device)
        optimizer, state, steps = adamw(model, mle), None, stream.steps or 0
        for step in range(steps):
            inputs, targets = stream.batch(step)
            logits, state = model.read(inputs, state)
            F.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            for group in optimizer.param_groups:
                group["lr"] = rate_at(step, step / steps, mle)
            optimizer.step()
            optimizer.zero_grad()
            state = tuple(part.detach() for part in state)
    return model.eval()
