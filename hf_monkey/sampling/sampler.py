"""Exactly n texts that meet a wish and are new, or the reason why there are fewer."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.sampling.automaton import START, Automaton, compile_wish
from hf_monkey.sampling.engine import draw, most_rows, stack_rows
from hf_monkey.sampling.guide import LookAhead, Tracker, WishGuide
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.scoring import text_nats
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.text.fingerprints import Fingerprints

PATIENCE = 2_000_000  # tokens drawn in vain before giving up
CREDIT = 1_000  # each text found pays for this many more draws
PILOT, PARTICLES = 512, 4096
MOST_LISTED = 300_000


class Sampler:
    """One call of `sample`. Texts come from the cheapest of three sources that give the same distribution.

    Free samples are filtered for as long as enough of them meet the wish. Then a guide steers the engine. Once
    more texts were drawn than the wish has answers, all the answers are listed and scored instead.
    """

    def __init__(
        self,
        model: MonkeyGenerator,
        alphabet: Alphabet,
        fingerprints: Fingerprints | None,
        request: Request,
        patience: int = PATIENCE,
    ) -> None:
        self.patience = patience
        self.model, self.alphabet, self.request, self.wish = model, alphabet, request, request.wish
        self.params = SamplingParams(request.temperature, request.top_k, request.top_p)
        self.generator = torch.Generator(model.device)
        self.generator.manual_seed(self.generator.seed() if request.seed is None else request.seed)
        self.fingerprints = None if request.allow_copies else fingerprints
        self.excluded = set() if request.exclude is None else set(load_corpus(request.exclude, **request.reading).texts)
        self.seen: set[str] = set()
        self.rejected: Counter[str] = Counter()

        self.limit, self.tracker = model.config.text_limit, None
        self.stepper = stepper_for(model)
        if self.wish:
            self.limit = self.automaton.max_length
            prefix = torch.from_numpy(alphabet.encode([self.wish.prefix]).ids[:-1]).long().to(model.device)
            self.tracker = Tracker(self.automaton, prefix)
        self.origin = Origin.after(self.stepper, prefix if self.wish else None)
        self.pilot: list[Tensor] = []  # free samples, to fit the look-ahead to
        self.drawn = self.met = 0

    @cached_property
    def automaton(self) -> Automaton:
        config = self.model.config
        automaton = compile_wish(self.wish, self.alphabet.chars, config.text_limit)
        shortest = int(automaton.shortest()[START])
        if config.ends_at_longest and shortest > config.longest_text:
            raise MonkeyError(
                f"The wish needs {shortest} characters, but this model ends every text by {config.longest_text}. "
                "Wish for less, or train with a larger --max-length."
            )
        most = config.longest_text if config.ends_at_longest else shortest + config.text_limit
        return replace(automaton, max_length=min(automaton.max_length, most))

    def batches(self) -> Iterator[list[str]]:
        """The texts, as they are found. Raises `TooFewSamples` after the last if they are fewer than n."""
        n, found, patience = self.request.n, 0, float(self.patience)
        source: Callable[[int], tuple[list[str], int]] = self._free
        tried = kept = 0  # by the current source; older batches count for less, since new texts get rarer
        while found < n and patience > 0:
            if self._worth_listing(n):
                for texts in self._listed(n - found):
                    found += len(texts)
                    yield texts
                if found < n:
                    raise TooFewSamples(f"Found {found:,} of {n:,} texts: no more exist{self._why()}")
                return
            rows = int((n - found + 2 * (n - found) ** 0.5) * (tried + 1) / (kept + 1)) + 1
            if self.tracker and source == self._free:
                if self._worth_guiding(rows):
                    source, tried, kept, rows = self._guided, 0, 0, 4 * (n - found)
                elif self.drawn < PILOT:
                    rows = min(rows, 2 * PILOT)
            rows = min(max(rows, PARTICLES if source == self._guided else 0), most_rows(self.stepper, self.limit))
            candidates, spent = source(rows)
            texts = self._new(candidates)
            self.drawn, tried, kept = self.drawn + rows, tried // 4 + rows, kept // 4 + len(texts)
            patience = min(patience + spent * (CREDIT * len(texts) / rows - 1), self.patience)
            if texts := texts[: n - found]:
                found += len(texts)
                yield texts
        if found < n:
            raise TooFewSamples(f"Found {found:,} of {n:,} texts in {self.drawn:,} tries{self._why()}")

    def _worth_listing(self, n: int) -> bool:
        cap = min(max(self.drawn, n), MOST_LISTED)
        return bool(self.wish) and self.automaton.count(cap + 1) <= cap

    def _worth_guiding(self, rows: int) -> bool:
        return self.drawn >= PILOT and self.met < self.drawn / 5 and rows > PARTICLES

    def _free(self, rows: int) -> tuple[list[str], int]:
        """Texts of `rows` free samples that end and meet the wish, and the number of tokens drawn for them."""
        samples = draw(self.stepper, rows, self.limit, self.generator, self.params, self.origin)
        good = self.tracker.accepts(samples.tokens) if self.tracker else samples.ended
        self.met += (met := int(good.sum()))
        self.rejected["missed the wish" if self.wish else "did not end"] += rows - met
        if self.tracker and self.drawn < PARTICLES:
            self.pilot.append(samples.tokens)
        return self._texts(samples.tokens[good]), int(samples.mask.sum())

    @cached_property
    def _look_ahead(self) -> LookAhead:
        assert self.tracker
        return LookAhead(self.tracker, stack_rows(self.pilot))

    def _guided(self, rows: int) -> tuple[list[str], int]:
        guide = WishGuide(self._look_ahead, rows, self.generator)
        samples = draw(self.stepper, rows, self.limit, self.generator, self.params, self.origin, guide)
        return self._texts(samples.tokens[guide.pick()]), int(samples.mask.sum())

    def _listed(self, n: int) -> Iterator[list[str]]:
        """Up to `n` of all the answers, drawn by their exact probabilities."""
        self.rejected.clear()
        texts = self._new(list(self.automaton.texts()))
        skip = len(self.wish.prefix)
        log_probs = -text_nats(self.model, self.alphabet.encode(texts), self.params, skip)
        possible = np.isfinite(log_probs)
        self.rejected["are ruled out by --top-k or --top-p"] += int((~possible).sum())
        choices, log_probs = np.array(texts, dtype=object)[possible], log_probs[possible]
        random = np.random.default_rng(self.generator.initial_seed())
        if not self.request.allow_repeats:
            yield choices[np.argsort(-log_probs - random.gumbel(size=len(choices)))[:n]].tolist()
        elif len(choices):
            probs = np.exp(log_probs - np.logaddexp.reduce(log_probs))
            for done in range(0, n, 2**15):
                yield random.choice(choices, min(n - done, 2**15), p=probs).tolist()

    def _texts(self, tokens: Tensor) -> list[str]:
        texts = self.alphabet.decode(tokens)
        return [self.wish.prefix + text for text in texts] if self.wish.prefix else texts

    def _new(self, texts: list[str]) -> list[str]:
        """The texts that the request allows. Reading one back from a file must give the same text."""

        def keep(kept: list[str], reason: str) -> list[str]:
            self.rejected[reason] += len(texts) - len(kept)
            return kept

        normal = unicodedata.is_normalized
        tidy = [text for text in texts if text and text == text.strip() and normal("NFC", text)]
        texts = keep(tidy, "were blank or untrimmed")
        if self.fingerprints:
            texts = keep(list(compress(texts, (~self.fingerprints.holds(texts)).tolist())), "are in the corpus")
        if self.excluded:
            texts = keep([text for text in texts if text not in self.excluded], "are excluded")
        if not self.request.allow_repeats:
            texts = keep([text for text in dict.fromkeys(texts) if text not in self.seen], "were repeats")
            self.seen.update(texts)
        return texts

    def _why(self) -> str:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in self.rejected.most_common() if count)
        remedy = "loosen the wishes" if self.wish else "raise --temperature"
        return f"{f' ({counts})' if counts else ''}. Ask for fewer, {remedy}, or allow copies or repeats."
