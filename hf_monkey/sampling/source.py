"""A stepper's texts that meet a wish, in its own distribution given the wish."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import GeneratorSpec
from hf_monkey.sampling.constraints.automaton import START, Automaton, compile_wish
from hf_monkey.sampling.constraints.listing import answers
from hf_monkey.sampling.constraints.tracker import Tracker
from hf_monkey.sampling.constraints.wish import Wish
from hf_monkey.sampling.engine import Guide, Samples, draw, most_rows
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import Stepper
from hf_monkey.text.examples import MAX_LENGTH

PILOT = 512  # free samples that show how rare a wish is


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    cost: int  # the tokens drawn for them


class Source:
    """`free` suits a common wish or none, and `listed` one with few answers. `GuidedSource` adds rare ones."""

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
        self.pilot: list[Tensor] = []

    def free(self, rows: int) -> Batch:
        """Those of `rows` free samples that end and meet the wish."""
        samples = self.draw(rows)
        good = self.tracker.accepts(samples.tokens) if self.tracker else samples.ended
        if self.tracker and sum(map(len, self.pilot)) < PILOT:
            self.pilot.append(samples.tokens)
        return Batch(self.texts(samples.tokens[good]), int(samples.mask.sum()))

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

    def draw(self, rows: int, guide: Guide | None = None, limit: int | None = None) -> Samples:
        limit = min(limit or self.limit, self.limit)
        return draw(self.stepper, rows, limit, self.generator, self.params, self.origin, guide)

    def texts(self, tokens: Tensor) -> list[str]:
        texts = self.alphabet.decode(tokens)
        return [self.wish.prefix + text for text in texts] if self.wish.prefix else texts


def _automaton(wish: Wish, alphabet: Alphabet, config: GeneratorSpec) -> Automaton:
    automaton = compile_wish(wish, alphabet.chars, config.text_limit)
    if not config.ends_at_longest:
        return automaton
    if (shortest := int(automaton.shortest()[START])) > config.longest_text:
        raise MonkeyError(
            f"The wish needs {shortest} characters, but this model ends every text by {config.longest_text}. "
            "Wish for less, or train a model of longer texts."
        )
    return replace(automaton, max_length=min(automaton.max_length, config.longest_text))
