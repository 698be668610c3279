"""Slurs and obscenities, as two lists and a rule simple enough for a port to follow.

A text is `plain`ed and cut into runs of letters and marks. A run is offensive if it is one of `whole_words()`, or holds
one of `STEMS`.
"""

import re
import unicodedata
from functools import cache

from hf_monkey.text.examples import words_of

# Strong enough to spoil any word that holds them, and rare inside harmless ones.
STEMS = (
    *("fuck", "fuk", "fuq", "fvck", "phuck", "phuk", "cunt", "shit", "piss", "twat", "wank", "jizz", "dildo", "porn"),
    *("bitch", "biatch", "whore", "slut", "bastard", "bollock", "asshole", "arsehole", "dickhead", "cocksuck"),
    *("blowjob", "handjob", "penis", "vagina", "pussy", "clitor", "orgasm", "masturbat", "rapist", "pedophil"),
    *("paedophil", "nigg", "nigr", "niga", "negro", "neger", "jigaboo", "fagg", "fagot", "tranny", "kike", "kyke"),
    *("chink", "gook", "wetback", "beaner", "raghead", "towelhead", "retard", "spastic", "nazi", "hitler"),
    *("fotze", "arschloch", "mierda", "maricon", "putain", "kurwa", "пизд", "бляд", "хуи", "пидор"),
)
_ACCENTS = re.compile("[\u0300-\u036f]")


def plain(text: str) -> str:
    """`text` in NFKD and lower case, without the accents U+0300 to U+036F."""
    return (text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).lower()


@cache
def whole_words() -> frozenset[str]:
    """The single words of glin-profanity's lists, and the English ones' plurals.

    Another language's word of three letters is too often a common word elsewhere, as "con" and "fan" are.
    """
    from glin_profanity.data.dictionary import dictionary

    english = _single_words(dictionary.get_words("english"), shortest=3)
    others = _single_words(dictionary.get_all_words(), shortest=4)
    return frozenset(english | {f"{word}s" for word in english} | others)


def offensive_words(text: str) -> set[str]:
    """The offensive words of a `plain` text, which may be long."""
    words = set(words_of(text))
    found = words & whole_words()
    if stems := [stem for stem in STEMS if stem in text]:
        found.update(filter(re.compile("|".join(stems)).search, words))
    return found


def _single_words(entries: list[str], shortest: int) -> set[str]:
    words = (word for word in map(plain, entries) if words_of(word) == [word])
    return {word for word in words if len(word) >= (shortest if word.isascii() else 2)}
