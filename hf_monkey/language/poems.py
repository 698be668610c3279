"""Verse, a line at a time: many lines are drawn within the rules, and the one that needed the least forcing is kept."""

import os
import re
from collections.abc import Iterator
from copy import deepcopy

import torch

from hf_monkey.errors import MonkeyError
from hf_monkey.language.kinds import require_lines
from hf_monkey.language.pentameter import STOPS, LineGuide, Pentameter
from hf_monkey.language.prosody import is_heading
from hf_monkey.language.requests import SONNET, VerseRequest
from hf_monkey.language.rhymes import Rhymes, stress_patterns
from hf_monkey.messages import named
from hf_monkey.monkey import Monkey
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.labels import opener_of
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.text.examples import words_of

DRAFTS, TRIES = 512, 4  # lines drawn at once, and how often before giving up
WORD_COST = 0.5  # nats; without it nearly all words have one syllable, since those fit anywhere
LONGEST = 80  # characters in a line
_CAPITALS = re.compile(r"^\w|\bi\b|\bo\b(?!')")  # a line's first letter, "I" and "O", but not "o'clock"


class Poet:
    """Writes one poem."""

    def __init__(self, monkey: Monkey, request: VerseRequest) -> None:
        self.monkey, self.request = monkey, request
        self.opener = torch.tensor([opener_of(monkey.network.config, request.label)])
        require_lines(monkey)
        self.rules = Pentameter(stress_patterns(), monkey.alphabet)
        self.rhymes = Rhymes(self.rules.nodes, "".join(request.stanzas))
        network = monkey.network.eval()  # the rules are tables on the CPU
        self.stepper = stepper_for(network if network.device.type == "cpu" else deepcopy(network).cpu())
        self.generator = torch.Generator()
        self.generator.manual_seed(self.generator.seed() if request.seed is None else request.seed)
        self.goes_on = "\n" in monkey.alphabet.chars
        self.so_far = self._heading() if self.goes_on else ""  # what a model of passages has read

    def lines(self) -> Iterator[str]:
        """The poem's lines as they are written, with an empty one between stanzas."""
        letters = " ".join(self.request.stanzas)
        for number, letter in enumerate(letters, 1):
            if letter == " ":
                yield ""
                continue
            is_last = number == len(letters)
            line = self._line(self.rhymes.endings(letter), is_last)
            self.rhymes.end(letter, words_of(line)[-1])
            if self.goes_on:
                self.so_far += line + "\n"
            line = _CAPITALS.sub(lambda found: found[0].upper(), line)
            yield line + "." if is_last and line[-1] not in STOPS else line  # some corpora have no punctuation

    def _heading(self) -> str:
        """The name of a speaker, if the model's passages open with one. It is read, but is no part of the poem."""
        passages = self.monkey.preview(label=self.request.label, seed=self.generator.initial_seed())
        firsts = (passage.partition("\n")[0] for passage in passages)
        return next((first + "\n" for first in firsts if is_heading(first)), "")

    def _line(self, endings: list[str], is_last: bool) -> str:
        alphabet, params = self.monkey.alphabet, SamplingParams(self.request.temperature)
        prefix = torch.from_numpy(alphabet.encode([self.so_far]).ids[:-1]).long()
        origin = Origin.after(self.stepper, prefix, self.opener)
        for _ in range(TRIES):
            guide = LineGuide(self.rules, endings, is_last, DRAFTS)
            samples = draw(self.stepper, DRAFTS, len(prefix) + LONGEST, self.generator, params, origin, guide)
            merits = guide.log_weights - WORD_COST * self.rules.space[samples.tokens].sum(1)
            rows = merits.argsort(descending=True)
            rows = rows[(samples.ended & merits.isfinite())[rows]]
            for line in alphabet.decode(samples.tokens[rows]):
                if self._is_fresh(line):
                    return line
        raise MonkeyError(
            f"Found no line that scans and rhymes. Give a model of English lines, or an easier {named('rhyme')}."
        )

    def _is_fresh(self, line: str) -> bool:
        """Whether a line is no copy, and does not say a longer word twice."""
        words, corpus = [word for word in words_of(line) if len(word) > 3], self.monkey.fingerprints
        return len(set(words)) == len(words) and not (corpus and corpus.holds([line])[0])


def verse(
    model: str | os.PathLike[str] | Monkey,
    *,
    rhyme: str = SONNET,
    label: str | None = None,
    temperature: float | None = None,
    seed: int | None = None,
) -> str:
    """A poem of real words in iambic pentameter. The keywords are the flags of `hf-monkey verse`."""
    request = VerseRequest.of({"rhyme": rhyme, "label": label, "temperature": temperature, "seed": seed})
    return "\n".join(Poet(model if isinstance(model, Monkey) else Monkey.from_pretrained(model), request).lines())
