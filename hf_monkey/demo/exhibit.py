"""The model on show, and what it can do."""

from dataclasses import dataclass
from typing import Self

from hf_monkey.console import say
from hf_monkey.hub.card import METHODS
from hf_monkey.language.about import is_fetched
from hf_monkey.language.kinds import writes_words
from hf_monkey.messages import count, named
from hf_monkey.monkey import Monkey


@dataclass(frozen=True)
class Exhibit:
    """
    Attributes:
        lists: The models that write, by the titles of their lists: `monkey`, and what it was before a second stage.
        unit: What one of its texts is: "word", "line" or "passage".
        takes_meanings: Whether `about` would work, and without fetching anything.
    """

    monkey: Monkey
    name: str
    lists: dict[str, Monkey]
    unit: str
    takes_meanings: bool

    @classmethod
    def of(cls, monkey: Monkey, name: str) -> Self:
        lists = {"Samples": monkey}
        if monkey.visit and (before := monkey.visit.companions().pretrained):
            stage = METHODS.get(monkey.record.method or "", "the second stage")
            lists = {f"After {stage}": monkey, f"Before {stage}": before}
        chars = monkey.alphabet.chars
        unit = "passage" if "\n" in chars else "word" if writes_words(monkey) else "line"
        takes_meanings = unit == "word" and set("aeiou") <= set("".join(chars).lower())
        if takes_meanings and not is_fetched():
            takes_meanings = False
            say(f"The page will also take a meaning once `sample` with {named('about')} has fetched what that needs.")
        return cls(monkey, name, lists, unit, takes_meanings)

    @property
    def separator(self) -> str:
        """What parts its texts in a file."""
        return "\n\n" if self.unit == "passage" else "\n"

    @property
    def summary(self) -> str:
        record = self.monkey.record
        learned = f" that learned from {count(record.examples, 'example')}" if record.examples else ""
        sentences = [f"A character {self.monkey.model.config.kind}{learned}."]
        if record.unfinished:
            sentences.append("Its training has not finished.")
        if not self.monkey.knows_corpus:
            sentences.append("It cannot tell all its examples from new texts, so some of these may be copies.")
        return " ".join(sentences)
