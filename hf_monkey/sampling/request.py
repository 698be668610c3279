"""The options of `sample`."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from hf_monkey.options import ReadOptions, option
from hf_monkey.sampling.constraints.wish import MAX_LENGTH, Wish


@dataclass(frozen=True, kw_only=True)
class Request(ReadOptions):
    n: int = option(10, "How many texts to give.", 0, flags=("-n",))
    temperature: float = option(1.0, "Below 1 is safer, above 1 is wilder.", 0.01, 50)
    top_k: int | None = option(None, "Draw each character from the k likeliest; 0 means all.", 0)
    top_p: float | None = option(None, "Draw from the likeliest characters that add up to this share.", 1e-6, 1)
    seed: int | None = option(None, "The same seed gives the same texts.", 0, 2**63 - 1)

    prefix: str = option("", "Each text starts with this.", group="Wishes")
    suffix: str = option("", "Each text ends with this.", group="Wishes")
    contains: tuple[str, ...] = option((), "Each text holds this. Repeatable.", group="Wishes")
    pattern: str | None = option(None, "A regular expression that each whole text matches.", group="Wishes")
    min_length: int | None = option(None, "The fewest characters in a text.", 0, MAX_LENGTH, group="Wishes")
    max_length: int | None = option(None, "The most characters in a text.", 1, MAX_LENGTH, group="Wishes")
    exclude: Any = option(None, "A source of texts to leave out.", group="Wishes")
    allow_copies: bool = option(False, "Allow texts that are in the corpus.", group="Wishes")
    allow_repeats: bool = option(False, "Allow the same text more than once.", group="Wishes")

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.wish  # has checks of its own

    @cached_property
    def wish(self) -> Wish:
        return Wish(**{part.name: getattr(self, part.name) for part in fields(Wish)})
