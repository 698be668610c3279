"""Rewards as users name them: `NAME[:ARGUMENT][=WEIGHT]`, `module:function[=WEIGHT]`, or Python callables."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from hf_monkey.errors import MonkeyError
from hf_monkey.importing import import_function
from hf_monkey.language.prosody import meter
from hf_monkey.messages import named, suggestion
from hf_monkey.rewards import builtin
from hf_monkey.rewards.builtin import Reward
from hf_monkey.rewards.chrf import ChrfReward
from hf_monkey.text.examples import thinned

BUILT_IN = {
    "chrf": "chrf",
    "words": "words",
    "novelty": "novelty",
    "meter": "meter",
    "length": r"length:\d+(-\d+)?",
    "regex": "regex:.*",
    "discriminator": "discriminator:.+",
}
USAGE = "chrf, words, novelty, meter, length:5-8, regex:PATTERN, discriminator:FOLDER or module:function"


@dataclass(frozen=True)
class RewardSpec:
    name: str
    weight: float | None = None
    function: Reward | None = None  # the user's own

    @classmethod
    def parse(cls, given: Any) -> Self:
        """Nothing is imported here, so this is safe on what a recipe file holds."""
        if isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real):
            spec = replace(cls.parse(given[0]), weight=float(given[1]))
        elif isinstance(given, str):
            weighted = re.fullmatch(r"(.+)=([-+]?(?:[\d.]*\d\.?(?:e[-+]?\d+)?|inf|nan))", given, re.DOTALL)
            spec = cls(weighted[1], float(weighted[2])) if weighted else cls(given)
        elif callable(given):
            owner = given if hasattr(given, "__qualname__") else type(given)
            label = getattr(given, "name", None)
            spec = cls(f"python:{label}" if label else f"{owner.__module__}:{owner.__qualname__}", None, given)
        else:
            raise MonkeyError(f"{given!r} is not a reward. Give a name, a function, or a pair of one and a weight.")
        if not math.isfinite(spec.weight or 0):
            raise MonkeyError(f"The reward {spec.name} cannot have the weight {spec.weight}. Give a finite number.")
        if (spec.built_in and not re.fullmatch(BUILT_IN[spec.kind], spec.name, re.DOTALL)) or (
            ":" not in spec.name and not spec.built_in
        ):
            raise MonkeyError(f"There is no reward {spec.name!r}.{suggestion(spec.name, BUILT_IN)} Give {USAGE}.")
        return spec

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def built_in(self) -> bool:
        return self.function is None and self.kind in BUILT_IN

    def __str__(self) -> str:
        return f"{self.name}={1.0 if self.weight is None else self.weight}"

    def imported(self) -> Self:
        """With the function of a `module:function`, which is looked for in the working folder as well."""
        if self.built_in or self.function:
            return self
        return replace(self, function=import_function(self.name, "the reward"))

    def build(self, examples: Sequence[str]) -> Reward:
        if self.function:
            return self.function
        if self.kind in ("chrf", "words", "novelty") and not examples:
            raise MonkeyError(f"The reward {self.kind} compares texts with the corpus. Name the corpus as well.")
        argument = self.name.partition(":")[2]
        match self.kind:
            case "chrf":
                return ChrfReward(thinned(examples))
            case "words":
                return builtin.known_words(examples)
            case "novelty":
                return builtin.novelty(examples)
            case "meter":
                return meter()
            case "length":
                return builtin.length(*map(int, argument.split("-")))
            case "regex":
                return builtin.regex(argument)
            case _:
                return builtin.discriminator(argument)


def combine(given: Sequence[Any], recipes: Sequence[str]) -> list[RewardSpec]:
    """The rewards of a run, from those `given` by the user and those that `recipes` name.

    A recipe only names a user's own reward, which must be given again and then takes its old place. Without such a
    name, given rewards replace the recipe's.
    """
    mine = [RewardSpec.parse(reward).imported() for reward in given]
    theirs = [RewardSpec.parse(reward) for reward in recipes]
    if all(spec.built_in for spec in theirs):
        return mine or theirs
    combined = []
    for spec in theirs:
        if again := next((other for other in mine if other.name == spec.name), None):
            mine.remove(again)
            spec = again if again.weight is not None else replace(again, weight=spec.weight)
        elif not spec.built_in:
            raise MonkeyError(
                f"These settings name the reward {spec.name}, and hf-monkey imports no code that a file names. "
                f"Pass it again with {named('rewards')}."
            )
        combined.append(spec)
    return combined + mine
