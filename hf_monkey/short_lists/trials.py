"""Cross-validation: train on most of a short corpus in a few ways, and measure the loss on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch.nn import functional as F

from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.adapting import letters_for
from hf_monkey.models.network import GeneratorNetwork
from hf_monkey.models.specs import EOS, FIRST_CHAR
from hf_monkey.monkey import Monkey
from hf_monkey.runs.data import Data, Examples, Stream, split
from hf_monkey.runs.parent import adapted
from hf_monkey.runs.plan import build_model, plan
from hf_monkey.runs.settings import MarkovSettings, Settings
from hf_monkey.runs.threads import fit_threads
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import token_log_probs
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
    """Every trial has the same folds. They follow the texts' hashes, so one text under two labels is in one fold."""

    def __init__(self, corpus: Examples, base: Monkey) -> None:
        self.corpus, self.base = corpus, base
        ranks = np.unique(hashes([text.casefold() for text in corpus.texts]), return_inverse=True)[1]
        folds = np.clip(round(FOLDS * ENOUGH / corpus.size), 1, FOLDS)
        self.held = [ranks % FOLDS == fold for fold in range(folds)]

    def markov(self, settings: Settings) -> Trial:
        folds, order = self._folds(settings, None), MarkovSettings().order
        return Trial(min(self._loss([fit_markov(data, order, spread) for data in folds], folds) for spread in SPREADS))

    def lstm(self, settings: Settings) -> Trial:
        """The LSTM of `settings`, from the base model or from nothing."""
        from_base = bool(settings.lstm and settings.lstm.parent)
        parents: list[Monkey] | list[None] = self._parents if from_base else [None] * len(self.held)
        folds = self._folds(settings, parents[0])
        models = [_trained(settings, data, parent) for data, parent in zip(folds, parents, strict=True)]
        best = Trial(np.inf)
        for softening in SOFTENINGS:
            if not (loss := self._loss(models, folds, softening)) < best.loss:
                break
            best = Trial(loss, softening)
        return best

    def _loss(self, models: Sequence[GeneratorNetwork], folds: list[Data], softening: float = 1.0) -> float:
        """Characters that neither a fold nor the base model has are left out: no final model could write them."""
        log_probs = []
        for model, data in zip(models, folds, strict=True):
            learned = set("".join(data.examples.texts)).union(self.base.alphabet.chars)
            counted = torch.tensor([False] * FIRST_CHAR + [char in learned for char in data.alphabet.chars])
            counted[EOS] = True
            tokens, openers = data.validation.padded(np.arange(len(data.held_out))), data.validation.openers
            every = token_log_probs(model, tokens, SamplingParams(softening), torch.from_numpy(openers))
            log_probs.append(every[counted[tokens]])
        return -torch.cat(log_probs).mean().item()

    @cached_property
    def _parents(self) -> list[Monkey]:
        letters = letters_for(self.corpus.texts, self.base.alphabet)
        return [adapted(self.base, letters, self.corpus.where(~held)) for held in self.held]

    def _folds(self, settings: Settings, parent: Monkey | None) -> list[Data]:
        whole = split(self.corpus, None, parent, learns=True, casing=settings.common.casing, hold_out=False)
        return [
            replace(whole, examples=self.corpus.where(~held), held_out=self.corpus.where(held)) for held in self.held
        ]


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
            fit_threads(model)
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
