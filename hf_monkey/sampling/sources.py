"""Three sources of texts that meet a wish. All follow the stepper's own distribution given the wish."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.configuration_monkey import PAD, MonkeyGeneratorConfig
from hf_monkey.sampling.constraints.automaton import START, Automaton, compile_wish
from hf_monkey.sampling.constraints.guide import DistinctGuide, Survey, WishGuide
from hf_monkey.sampling.constraints.listing import answers
from hf_monkey.sampling.constraints.look_ahead import LookAhead
from hf_monkey.sampling.constraints.tracker import Tracker
from hf_monkey.sampling.constraints.wish import Wish
from hf_monkey.sampling.engine import draw, most_rows, stack_rows
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import Stepper
from hf_monkey.text.examples import MAX_LENGTH

PILOT = 512  # free samples that show how rare a wish is
PARTICLES, FEWEST_PARTICLES, PARTICLE_TOKENS = 4096, 512, 400_000  # a guided batch has fewer where texts are long
SURVEY_TOKENS = 25_000
SURVEYORS, MOST_SURVEYORS = 16, 2048  # the survey's particles: at least, for each state, and at most
RUNNERS_UP = 128  # however uneven their weights, so many particles offer at least one distinct text
LESSONS = 3  # guided batches from which the look-ahead goes on learning


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    cost: int  # the tokens drawn for them


class Sources:
    """`free` suits a common wish or none, `guided` a rare one, and `listed` one with few answers."""

    def __init__(
        self,
        stepper: Stepper,
        alphabet: Alphabet,
        wish: Wish,
        opener: int,
        params: SamplingParams,
        generator: torch.Generator,
    ) -> None:
        self.stepper, self.alphabet, self.wish, self.params, self.generator = stepper, alphabet, wish, params, generator
        automaton = _automaton(wish, alphabet, stepper.config) if wish else None
        prefix = torch.from_numpy(alphabet.encode([wish.prefix]).ids[:-1]).long().to(stepper.device)
        self.tracker = Tracker(automaton, prefix) if automaton else None
        self.limit = automaton.max_length if automaton else stepper.config.text_limit
        self.origin = Origin.after(stepper, prefix, torch.tensor([opener]))
        self.most_rows = most_rows(stepper, self.limit)
        self._pilot: list[Tensor] = []
        self._lessons = 0

    def free(self, rows: int) -> Batch:
        """Those of `rows` free samples that end and meet the wish."""
        samples = draw(self.stepper, rows, self.limit, self.generator, self.params, self.origin)
        good = self.tracker.accepts(samples.tokens) if self.tracker else samples.ended
        if self.tracker and sum(map(len, self._pilot)) < PILOT:
            self._pilot.append(samples.tokens)
        return Batch(self._texts(samples.tokens[good]), int(samples.mask.sum()))

    def guided(self, rows: int, distinct: bool) -> Batch:
        """The samples that `rows` steered particles are worth. Some free samples must have been drawn before."""
        if self._lessons <= LESSONS:
            self._look_ahead.fit()
        self._lessons += 1
        guide = (DistinctGuide if distinct else WishGuide)(
            self._look_ahead, rows, self.generator, observed=self._lessons <= LESSONS
        )
        samples = draw(self.stepper, rows, self.limit, self.generator, self.params, self.origin, guide)
        texts = self._texts(samples.tokens[guide.pick()])
        if isinstance(guide, DistinctGuide) and len(set(texts)) < rows // RUNNERS_UP:
            texts = list(dict.fromkeys(texts + self._texts(samples.tokens[guide.ranked()])))[: rows // RUNNERS_UP]
        return Batch(texts, int(samples.mask.sum()))

    def listed(self) -> dict[str, float]:
        """Every answer that the stepper can write, with its log-probability after the prefix."""
        assert self.tracker
        found = answers(self.stepper, self.origin, self.tracker, self.params)
        return {self.wish.prefix + text: log_prob for text, log_prob in found}

    def count(self, cap: int) -> int:
        """The number of answers, or `cap` if there are more."""
        return self.tracker.automaton.count(cap) if self.tracker else cap

    def has_longer_answers(self) -> bool:
        """Whether some answers lie beyond a `limit` that neither the wish nor the model has set."""
        assert self.tracker
        if self.wish.max_length or self.stepper.config.ends_at_longest:
            return False
        beyond = replace(self.tracker.automaton, min_length=self.limit + 1, max_length=MAX_LENGTH)
        return bool(beyond.shortest()[START] <= MAX_LENGTH)

    @cached_property
    def particles(self) -> int:
        """The size of the smallest guided batch. Some free samples must have been drawn before."""
        usual = sum(int((tokens != PAD).sum()) for tokens in self._pilot) / sum(map(len, self._pilot))
        return min(max(int(PARTICLE_TOKENS / (self._shortest + usual)), FEWEST_PARTICLES), PARTICLES)

    @cached_property
    def _shortest(self) -> int:
        """The fewest characters that an answer has after the prefix."""
        assert self.tracker
        return int(self.tracker.automaton.shortest()[START]) - self.tracker.skipped

    @cached_property
    def _look_ahead(self) -> LookAhead:
        """One that has learned from a survey, of texts as long as the shortest answer and a long free sample."""
        assert self.tracker
        pilot = stack_rows(self._pilot)
        written = pilot != PAD
        look_ahead = LookAhead(self.tracker, pilot[written].bincount(minlength=self.alphabet.vocab_size).float())
        horizon = self._shortest + int(written.sum(1).float().quantile(0.98))
        rows = min(
            max(SURVEY_TOKENS // horizon, SURVEYORS * (len(self.tracker.table) - len(self.wish.prefix))),
            MOST_SURVEYORS,
            self.most_rows,
        )
        survey = Survey(look_ahead, rows, self.generator)
        draw(
            self.stepper,
            rows,
            min(len(self.wish.prefix) + horizon, self.limit),
            self.generator,
            self.params,
            self.origin,
            survey,
        )
        return look_ahead

    def _texts(self, tokens: Tensor) -> list[str]:
        texts = self.alphabet.decode(tokens)
        return [self.wish.prefix + text for text in texts] if self.wish.prefix else texts


def _automaton(wish: Wish, alphabet: Alphabet, config: MonkeyGeneratorConfig) -> Automaton:
    automaton = compile_wish(wish, alphabet.chars, config.text_limit)
    if not config.ends_at_longest:
        return automaton
    if (shortest := int(automaton.shortest()[START])) > config.longest_text:
        raise MonkeyError(
            f"The wish needs {shortest} characters, but this model ends every text by {config.longest_text}. "
            "Wish for less, or train a model of longer texts."
        )
    return replace(automaton, max_length=min(automaton.max_length, config.longest_text))
