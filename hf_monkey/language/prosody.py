"""Stress and rhyme, by the CMU Pronouncing Dictionary. A vowel's sound ends in its stress: 1 main, 2 lesser, 0 none."""

from collections.abc import Callable
from functools import cache

import regex

from hf_monkey.language.nltk_data import nltk_corpus

SYLLABLES = 10
FAULT = 0.65  # each fault multiplies a line's reward by this
_WORD = regex.compile(r"[\p{L}\p{N}]+(?:'\p{L}+)*")


@cache
def pronunciations() -> dict[str, list[list[str]]]:
    return nltk_corpus("cmudict").dict()


def stresses(sounds: list[str]) -> str:
    return "".join(sound[-1] for sound in sounds if sound[-1].isdigit())


def fits(pattern: str, before: int) -> bool:
    """Whether a word of these stresses may follow `before` syllables: a longer word's main stress is on an even one."""
    return len(pattern) == 1 or all((before + at) % 2 for at, stress in enumerate(pattern) if stress == "1")


def rhyme_of(sounds: list[str]) -> tuple[str, str] | None:
    """The consonant before the last vowel, and the sounds from that vowel on; None unless it has the main stress.

    Two words are a true rhyme if only the second part is the same: "leave" and "believe" are none.
    """
    if not stresses(sounds).endswith("1"):
        return None
    vowel = max(at for at, sound in enumerate(sounds) if sound.endswith("1"))
    consonants = " ".join(sounds[:vowel])
    return "" if consonants[-1:].isdigit() or not vowel else sounds[vowel - 1], " ".join(sounds[vowel:])


def faults(line: str) -> int:
    """How far a line is from iambic pentameter, in its best reading. It scans if this is 0.

    A fault is a syllable too many or too few, a longer word whose stress is out of step, or a word that is unknown.
    """
    known, least = pronunciations(), {0: 0}  # the fewest faults so far, by the number of syllables
    for word in _WORD.findall(line.lower().replace("’", "'")):
        patterns = [stresses(sounds) for sounds in known.get(word, ())]
        guess = "0" * max(len(regex.findall("[aeiouy]+", word)), 1)
        after: dict[int, int] = {}
        for before, count in least.items():
            for pattern in patterns or [guess]:
                total = count + (not patterns or not fits(pattern, before))
                after[before + len(pattern)] = min(total, after.get(before + len(pattern), total))
        least = after
    return min(count + abs(syllables - SYLLABLES) for syllables, count in least.items())


def verse_lines(text: str) -> list[str]:
    """The lines of a text, without the speaker's name that may head a passage."""
    first, *rest = text.split("\n")
    return rest if rest and is_heading(first) else [first, *rest]


def is_heading(line: str) -> bool:
    return line.endswith(":") and len(line.split()) <= 4


def meter() -> Callable[[list[str]], list[float]]:
    """1 for a line of iambic pentameter, and less the further it is from one; for a passage, the mean of its lines."""
    pronunciations()  # a dictionary that is missing stops a run before it starts

    def rate(text: str) -> float:
        counts = list(map(faults, verse_lines(text)))
        return sum(FAULT**count for count in counts) / len(counts)

    def reward(texts: list[str]) -> list[float]:
        return list(map(rate, texts))

    reward.name = "meter"  # type: ignore[attr-defined]
    return reward
