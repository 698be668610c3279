"""What a text must pass beside the wish, and a tally of why texts were left out."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress

from hf_monkey.corpus import load_corpus
from hf_monkey.messages import named
from hf_monkey.sampling.request import Request
from hf_monkey.text.fingerprints import Fingerprints


@dataclass(frozen=True)
class Filter:
    """`keeps` says for each of some texts whether it stays. A report reads "12 `reason`", and offers the `remedy`."""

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


def filters_for(request: Request, fingerprints: Fingerprints | None) -> list[Filter]:
    """The filters that a request asks for, the cheap ones first."""
    filters = [Filter("were malformed", lambda texts: map(_well_formed, texts))]
    if fingerprints and not request.allow_copies:
        remedy = f"pass {named('allow_copies', True)}"
        filters.append(Filter("are in the corpus", lambda texts: (~fingerprints.holds(texts)).tolist(), remedy))
    if request.exclude is not None:
        excluded = set(load_corpus(request.exclude, **request.reading).texts)
        filters.append(Filter("are excluded", lambda texts: (text not in excluded for text in texts), "exclude less"))
    if not request.allow_repeats:
        filters.append(_first_sightings())
    return filters


def _well_formed(text: str) -> bool:
    """Whether reading the text back from a file would give the same text."""
    return bool(text) and text == text.strip() and unicodedata.is_normalized("NFC", text)


def _first_sightings() -> Filter:
    seen: set[str] = set()

    def keeps(texts: list[str]) -> Iterable[bool]:
        for text in texts:
            yield text not in seen
            seen.add(text)

    return Filter("were repeats", lambda texts: list(keeps(texts)), f"pass {named('allow_repeats', True)}")
