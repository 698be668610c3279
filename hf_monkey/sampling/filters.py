"""What a text must pass beside the wish, and a tally of why texts were left out."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from hf_monkey.errors import MonkeyError
from hf_monkey.importing import import_function
from hf_monkey.messages import count, named, reason
from hf_monkey.sampling.constraints.wish import BLANK_LINE
from hf_monkey.sampling.request import Request
from hf_monkey.text.examples import words_of
from hf_monkey.text.fingerprints import Fingerprints
from hf_monkey.text.offensive import STEMS, offensive_words, plain
from hf_monkey.text.sequences import broken_sequences, compound_emoji, is_fragile, starts_with_mark


@dataclass(frozen=True)
class Filter:
    """`keeps` says for each of some texts whether it stays. A report reads "12 `reason`", and offers the `remedy`.

    The reason opens with its verb, and nothing after that verb is plural, as it may also follow a 1.
    """

    reason: str
    keeps: Callable[[list[str]], Iterable[bool]]
    remedy: str | None = None


class Filters:
    """Filters applied in turn, each to what those before it left."""

    def __init__(self, filters: Iterable[Filter]) -> None:
        self.filters = list(filters)
        self.rejected: Counter[Filter] = Counter()

    def __call__(self, texts: list[str]) -> list[str]:
        for one in self.filters:
            if texts:
                kept = list(compress(texts, one.keeps(texts)))
                self.rejected[one] += len(texts) - len(kept)
                texts = kept
        return texts


def filters_for(request: Request, corpus: Fingerprints | None, chars: Sequence[str]) -> list[Filter]:
    """The filters that a request asks of a model with the characters `chars`, the cheap ones first."""
    filters = [Filter("were malformed", lambda texts: map(_is_tidy, texts))]
    if is_fragile("".join(chars)):
        filters.append(Filter("hold a broken sequence", lambda texts: (_is_whole(text, corpus) for text in texts)))

    avoided = []
    if corpus and not request.allow_copies:
        avoided.append(corpus)
        filters.append(_no_copies(corpus, "are in the corpus", f"use {named('allow_copies', True)}"))
    if excluded := [*request.read(request.exclude, "passage" if "\n" in chars else "line"), *request.like]:
        avoided.append(Fingerprints.of(excluded))
        filters.append(_no_copies(avoided[-1], "are excluded", "exclude less"))

    if not request.allow_offensive:
        filters.append(_inoffensive(corpus, [request.prefix, request.suffix, *request.contains]))
    if request.block:
        filters.append(_unblocked(request.read(request.block)))
    if not request.allow_repeats:
        filters.append(_first_sightings())
    if request.min_distance > 1:
        filters.append(_distant(avoided, chars))
    return filters + [_where(function) for function in request.where]


def _is_tidy(text: str) -> bool:
    """Whether reading the text back from a file would give the same text."""
    normal = text == text.strip() and unicodedata.is_normalized("NFC", text)
    return bool(text) and normal and not ("\n" in text and BLANK_LINE.search(text))


def _is_whole(text: str, corpus: Fingerprints | None) -> bool:
    if not is_fragile(text):
        return True
    if starts_with_mark(text):
        return False
    if not (corpus and corpus.folded):
        return not broken_sequences(text)
    doubtful = broken_sequences(text) + compound_emoji(text)
    return not (doubtful and corpus.foreign(doubtful))


def _no_copies(examples: Fingerprints, fate: str, remedy: str) -> Filter:
    return Filter(fate, lambda texts: (~examples.copies(texts)).tolist(), remedy)


def _inoffensive(corpus: Fingerprints | None, wished: list[str]) -> Filter:
    """A mild word that the user has wished for stays: to them, "Peter" is a name and no French verb."""
    welcome = {word for word in words_of(plain(" ".join(wished))) if not any(stem in word for stem in STEMS)}

    def keeps(texts: list[str]) -> Iterable[bool]:
        texts = list(map(plain, texts))
        words = offensive_words("\n".join(texts)) - welcome
        words = corpus.foreign(words) if corpus else words
        return (words.isdisjoint(words_of(text)) for text in texts) if words else [True] * len(texts)

    return Filter("are offensive", keeps, f"use {named('allow_offensive', True)}")


def _unblocked(entries: list[str]) -> Filter:
    blocked = set(map(plain, entries)) - {""}
    sizes = set(map(len, blocked))

    def is_free(text: str) -> bool:
        return blocked.isdisjoint(text[at : at + size] for size in sizes for at in range(len(text) - size + 1))

    return Filter("are blocked", lambda texts: map(is_free, map(plain, texts)), "block less")


def _first_sightings() -> Filter:
    seen: set[str] = set()

    def keeps(texts: list[str]) -> Iterator[bool]:
        for text in texts:
            is_new = text not in seen
            seen.add(text)
            yield is_new

    return Filter("were given already", keeps, f"use {named('allow_repeats', True)}")


def _distant(avoided: list[Fingerprints], chars: Sequence[str]) -> Filter:
    if not avoided:
        raise MonkeyError(
            f"{named('min_distance', 2)} has no examples to keep away from: copies are allowed, or the model has no "
            f"fingerprints. Name the examples with {named('exclude')}."
        )
    letters = {char.lower() for char in chars}

    def is_distant(text: str) -> bool:
        return not any(examples.one_edit_from(text, letters) for examples in avoided)

    return Filter("are one edit from an example", lambda texts: map(is_distant, texts), f"drop {named('min_distance')}")


def _where(given: Any) -> Filter:
    function = import_function(given, "the filter") if isinstance(given, str) else given
    name = named("where", given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__))

    def keeps(texts: list[str]) -> list[bool]:
        try:
            result = function(list(texts))
            verdicts = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else None
        except Exception as error:  # the user's code may raise anything
            raise MonkeyError(
                f"{name} raised {type(error).__name__}: {reason(error)}. Mend it; it is given a list of texts."
            ) from error
        if verdicts is None or len(verdicts) != len(texts):
            got = f"a {type(result).__name__}" if verdicts is None else count(len(verdicts), "value")
            raise MonkeyError(f"{name} returned {got} for {count(len(texts), 'text')}. Return a boolean for each.")
        verdicts = [verdict.tolist() if hasattr(verdict, "tolist") else verdict for verdict in verdicts]
        if odd := [verdict for verdict in verdicts if verdict not in (True, False)]:
            raise MonkeyError(f"{name} returned {odd[0]!r:.40} for a text. Return True or False for each.")
        return verdicts

    return Filter(f"failed {name}", keeps, f"loosen {named('where')}")
