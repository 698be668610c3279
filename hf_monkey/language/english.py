"""What an invented word must know of English: which words are taken, and how each part of speech ends."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import cache
from string import ascii_lowercase

import regex
from spellchecker import SpellChecker

from hf_monkey.text.examples import words_of

_INFLECTED = "[^suio]s|[^e]ed|ing|est"
_OF_ADJECTIVES = "ous|ful|less|able|ible|ical|ive"
_OF_NOUNS = "ness|ment|ion|ism|ist|ship|hood|[ae]nce|ity|ogy|or|um"
_ENDINGS = {
    "noun": rf".*(?<!{_INFLECTED}|{_OF_ADJECTIVES}|ly|i[sz]e|ify)",
    "verb": rf".*(ify|(?<!{_INFLECTED}|{_OF_ADJECTIVES}|{_OF_NOUNS}|al|ic|[ae]nt|us|[aioy]))",
    "adjective": rf".*({_OF_ADJECTIVES}|ish|al|ic|[ae]nt|some|like|ine|id|ar|ian|ile|y)(?<!{_OF_NOUNS}|ly)",
    "adverb": r".*ly",
}
_NEGATIVE = regex.compile(r"\b(un(?!der|i)|non|anti|dis|mis|lack|not?\b|never\b|without\b)|less(ly|ness)?\b")


def is_negative(text: str) -> bool:
    """Whether a word or a meaning denies something. To an encoder, "joyless" is nearly as happy as "joyful"."""
    return bool(_NEGATIVE.search(text.lower()))


def ends_like(word: str, part_of_speech: str) -> bool:
    """Whether `word` could be the dictionary form of such a word. Any word passes for an unknown part of speech."""
    return bool(regex.fullmatch(_ENDINGS.get(part_of_speech, ".*"), word))


@cache
def common_words() -> list[str]:
    """The English words of pyspellchecker, the commonest first."""
    counts = SpellChecker().word_frequency.dictionary
    return sorted(counts, key=counts.__getitem__, reverse=True)


class RealWords:
    """The common words, and `more`."""

    def __init__(self, more: Iterable[str]) -> None:
        self.words = {*common_words(), *more}
        self.forward, self.backward = sorted(self.words), sorted(word[::-1] for word in self.words)

    def are_near(self, text: str) -> bool:
        """Whether every word of `text` is real, or would be with a letter added, dropped, changed or swapped."""
        return all(word in self.words or not self.words.isdisjoint(self._edits(word)) for word in words_of(text))

    def is_cut_short(self, word: str) -> bool:
        """Whether `word` is only the start of a real one."""
        return _shared(self.forward, word) == len(word)

    def _edits(self, word: str) -> Iterator[str]:
        """What stands before an edit must open some real word, and what follows it must close one."""
        for at in range(max(len(word) - _shared(self.backward, word[::-1]) - 2, 0), _shared(self.forward, word) + 1):
            head, tail, rest = word[:at], word[at:], word[at + 1 :]
            yield head + rest
            yield head + rest[:1] + tail[:1] + rest[1:]
            for letter in ascii_lowercase:
                yield head + letter + tail
                yield head + letter + rest


def _shared(ordered: list[str], word: str) -> int:
    """The most letters that any of the `ordered` words has in common with the start of `word`."""
    place = bisect(ordered, word)
    neighbours, size = ordered[max(place - 1, 0) : place + 1], 0
    while size < len(word) and any(other.startswith(word[: size + 1]) for other in neighbours):
        size += 1
    return size
