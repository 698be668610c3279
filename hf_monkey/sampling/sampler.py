"""Exactly n texts that meet a wish and pass the filters, or the reason why there are fewer."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from hf_monkey.errors import TooFewSamples
from hf_monkey.messages import count, named
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.sampling.filters import Filter, Filters
from hf_monkey.sampling.guided import PARTICLES, GuidedSource
from hf_monkey.sampling.labels import opener_of
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.source import PILOT, Source
from hf_monkey.sampling.stepper import Stepper

PATIENCE = 2_000_000  # tokens drawn in vain before giving up
CREDIT = 1_000  # each text found pays for this many more draws
MOST_LISTED = 300_000
BATCH = 2**15
_SINGULAR = {"are": "is", "were": "was", "have": "has", "hold": "holds", "end": "ends"}


class Sampler:
    """One call of `sample`, which takes its texts from the cheapest source.

    Free samples are filtered for as long as enough of them meet the wish. Then a guide steers the engine. Once
    more texts were drawn than the wish has answers, all the answers are listed and scored instead.
    """

    def __init__(
        self,
        stepper: Stepper,
        alphabet: Alphabet,
        request: Request,
        filters: Iterable[Filter],
        patience: int = PATIENCE,
    ) -> None:
        self.request, self.filters, self.patience = request, Filters(filters), patience
        self.generator = torch.Generator(stepper.device)
        self.generator.manual_seed(self.generator.seed() if request.seed is None else request.seed)
        temperature = request.temperature or stepper.config.default_temperature
        params = SamplingParams(temperature, request.top_k, request.top_p)
        opener = opener_of(stepper.config, request.label)
        self.source = Source(stepper, alphabet, request.wish, opener, params, self.generator)
        self.drawn = self.missed = 0

    def batches(self, n: int, needed: int | None = None) -> Iterator[list[str]]:
        """`n` texts, as they are found. Raises `TooFewSamples` after the last if they are fewer, or than `needed`."""
        needed = n if needed is None else needed
        found, patience = 0, float(self.patience)
        guided: GuidedSource | None = None
        tried = kept = 0  # by the current source; older batches count for less, since new texts get rarer
        while found < n and patience > 0:
            if self._worth_listing(n):
                yield from self._listed(found, n, needed)
                return
            wanted = min(n - found, BATCH)
            rows = int((wanted + 2 * wanted**0.5) * (tried + 1) / (kept + 1)) + 1
            if self.request.wish and not guided:
                if self._worth_guiding(rows):
                    guided = GuidedSource(self.source, distinct=not self.request.allow_repeats)
                    tried, kept, rows = 0, 0, guided.particles_each * wanted
                elif self.drawn < PILOT:
                    rows = min(rows, 2 * PILOT)
            rows = min(max(rows, guided.fewest_rows if guided else 0), self.source.most_rows)
            batch = guided.batch(rows) if guided else self.source.free(rows)
            texts = self.filters(batch.texts)
            self.missed += 0 if guided and batch.texts else rows - len(batch.texts)
            self.drawn, tried, kept = self.drawn + rows, tried // 4 + rows, kept // 4 + len(texts)
            patience = min(patience + batch.cost * (CREDIT * len(texts) / rows - 1), self.patience)
            if texts := texts[: n - found]:
                found += len(texts)
                yield texts
        if found < needed:
            why = self._why(self.missed, "missed the wish" if self.request.wish else "did not end")
            raise TooFewSamples(f"Found {found:,} of {count(needed, 'text')} in {self.drawn:,} tries{why}")

    def _worth_listing(self, n: int) -> bool:
        cap = min(max(self.drawn, n), MOST_LISTED)
        return self.source.count(cap + 1) <= cap

    def _worth_guiding(self, rows: int) -> bool:
        return self.drawn >= PILOT and self.missed > 0.8 * self.drawn and rows > PARTICLES

    def _listed(self, found: int, n: int, needed: int) -> Iterator[list[str]]:
        """The rest of the `n` texts from among all the answers, drawn by their exact probabilities."""
        self.filters.rejected.clear()
        answers = self.source.listed()
        choices = np.array(self.filters(list(answers)), dtype=object)
        log_probs = np.array([answers[text] for text in choices])
        random = np.random.default_rng(self.generator.initial_seed())
        if self.request.allow_repeats and len(choices):
            probs = np.exp(log_probs - np.logaddexp.reduce(log_probs))
            for done in range(found, n, BATCH):
                yield random.choice(choices, min(n - done, BATCH), p=probs).tolist()
            return
        order = np.argsort(-log_probs - random.gumbel(size=len(choices)))
        yield choices[order[: min(n - found, len(order))]].tolist()
        if (found := found + len(choices)) < needed:
            verdict = "no more exist"
            if self.source.has_longer_answers():
                verdict = f"others have over {self.source.limit:,} characters, which takes a {named('max_length')}"
            why = self._why(self.source.count(MOST_LISTED) - len(answers), "have no chance under these settings")
            raise TooFewSamples(f"Found {found:,} of {count(needed, 'text')}: {verdict}{why}")

    def _why(self, lost: int, fate: str) -> str:
        """The end of a complaint: what became of the `lost` texts and of those filtered out, and what may help."""
        rejected = (+self.filters.rejected).most_common()
        causes = [(lost, fate), *((number, one.reason) for one, number in rejected)]
        counts = ", ".join(_tally(number, reason) for number, reason in sorted(causes, reverse=True) if number)
        wider = "loosen the wishes" if self.request.wish else f"raise {named('temperature')}"
        remedies = ["Ask for fewer", wider, *(one.remedy for one, _ in rejected if one.remedy)][:4]
        return f"{f' ({counts})' if counts else ''}. {', '.join(remedies[:-1])}, or {remedies[-1]}."


def _tally(number: int, reason: str) -> str:
    verb, space, rest = reason.partition(" ")
    return f"{number:,} {_SINGULAR.get(verb, verb) if number == 1 else verb}{space}{rest}"
