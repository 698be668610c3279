"""The options of `sample`."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from hf_monkey.corpus import UNITS, clean, load_corpus
from hf_monkey.corpus.examples import refuse_surrogates
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.options import ReadOptions, option
from hf_monkey.sampling.constraints.wish import MAX_LENGTH, Wish
from hf_monkey.text.examples import words_of

SOURCES = ("exclude", "block", "lexicon", "data")  # the options that take sources of examples
MOST_RANKED = 10**7


class SourceName(str):
    """A string that names a source even in a list, where a plain string is an example."""

    __slots__ = ()


@dataclass(frozen=True, kw_only=True)
class Request(ReadOptions):
    n: int = option(10, "How many texts to give.", 0, flags=("-n",))
    label: str | None = option(None, "Write texts of this label; else they mix as the corpus does.")
    temperature: float | None = option(None, "Below 1 is safer, above 1 is wilder; else the model's own.", 0.01, 50)
    top_k: int | None = option(None, "Draw each character from the k likeliest; 0 means all.", 0)
    top_p: float | None = option(None, "Draw from the likeliest characters that add up to this share.", 1e-6, 1)
    seed: int | None = option(None, "The same seed gives the same texts.", 0, 2**63 - 1)

    prefix: str = option("", "Each text starts with this.", group="Wishes")
    suffix: str = option("", "Each text ends with this.", group="Wishes")
    contains: tuple[str, ...] = option((), "Each text holds this. Repeatable.", group="Wishes")
    pattern: str | None = option(None, "A regular expression that each whole text matches.", group="Wishes")
    min_length: int | None = option(None, "The fewest characters in a text.", 0, MAX_LENGTH, group="Wishes")
    max_length: int | None = option(None, "The most characters in a text.", 1, MAX_LENGTH, group="Wishes")
    like: tuple[str, ...] = option((), "Lean toward this example, and leave it out. Repeatable.", group="Wishes")
    about: tuple[str, ...] = option((), "Invent words that evoke this meaning, best first.", group="Wishes")
    lexicon: tuple[Any, ...] = option((), "Write only the words of this source. Repeatable.", group="Wishes")

    exclude: tuple[Any, ...] = option((), "Leave out the examples of this source. Repeatable.", group="Filters")
    block: tuple[Any, ...] = option((), "Leave out what holds an entry of this source. Repeatable.", group="Filters")
    min_distance: int = option(1, "2 leaves out what is one edit from an example.", 1, 2, group="Filters")
    where: tuple[Any, ...] = option((), "module:function, from texts to booleans. Repeatable.", group="Filters")
    allow_copies: bool = option(False, "Allow texts that are in the corpus.", group="Filters")
    allow_repeats: bool = option(False, "Allow the same text more than once.", group="Filters")
    allow_offensive: bool = option(False, "Allow slurs and obscenities.", group="Filters")

    rank_by: tuple[Any, ...] = option((), "Give the best by this reward, best first. Repeatable.", group="Ranking")
    best_of: int | None = option(None, "How many texts to rank; else ten times n.", 1, MOST_RANKED, group="Ranking")
    data: tuple[Any, ...] = option((), "The examples for the rewards chrf, words and novelty.", group="Ranking")

    unit: Any = option(
        None, "What one example of a source is; else as the model's are.", choices=UNITS, group="Reading"
    )

    def __post_init__(self) -> None:
        for name in SOURCES:
            object.__setattr__(self, name, _sources(getattr(self, name)))
        super().__post_init__()
        refuse_surrogates("\n".join([*self.like, *self.about]))  # typed in another encoding than the locale's
        object.__setattr__(self, "like", tuple(map(clean, self.like)))
        _ = self.wish  # has checks of its own
        if not all(self.like):
            raise MonkeyError(f"{named('like')} is blank. Give an example to lean toward.")
        if not all(map(words_of, self.about)):
            raise MonkeyError(f"{named('about')} holds no word. Give a meaning, such as 'ocean, speed'.")
        if not all(isinstance(function, str) or callable(function) for function in self.where):
            raise MonkeyError(f"{named('where')} takes a function from texts to booleans, or its module:function.")
        if not any(getattr(self, name) for name in SOURCES):
            self._refuse_reading()
        self._check_ranking()

    @cached_property
    def wish(self) -> Wish:
        return Wish(**{part.name: getattr(self, part.name) for part in fields(Wish)})

    @property
    def pool(self) -> int:
        """How many texts are ranked."""
        return self.best_of or min(10 * self.n, MOST_RANKED)

    def read(self, sources: tuple[Any, ...], usual_unit: str = "line") -> list[str]:
        reading = self.reading
        reading["unit"] = self.unit or usual_unit
        return load_corpus(*sources, **reading).texts if sources else []

    def _refuse_reading(self) -> None:
        for name, value in self.reading.items():
            if value is not None:
                takers = f"{named('exclude')}, {named('block')} or {named('lexicon')}"
                raise MonkeyError(f"{named(name)} says how to read a source, and none is given. Add {takers}.")

    def _check_ranking(self) -> None:
        for name in ("data",) if self.about else ("best_of", "data"):
            if getattr(self, name) and not self.rank_by:
                raise MonkeyError(f"{named(name)} has no use without {named('rank_by')}. Name a reward to rank by.")
        if (self.rank_by or self.about) and self.pool < self.n:
            raise MonkeyError(
                f"The best {self.n:,} cannot be picked from {self.pool:,} texts. "
                f"Lower {named('n')}, or raise {named('best_of')}."
            )


def _sources(given: Any) -> list[Any]:
    """One source, or a list of several. A list of plain strings is one source: the examples themselves."""
    if given is None:
        return []
    if not isinstance(given, list | tuple):
        given = [given]
    elif given and all(isinstance(item, str) and not isinstance(item, SourceName) for item in given):
        return [given]
    return [SourceName(item) if isinstance(item, str) else item for item in given]
