"""Sequences of characters that a screen shows as one sign, and those that it cannot: a mark with nothing to sit on."""

import regex

_INDIC = r"[\u0900-\u0dff]"  # Devanagari to Sinhala; the scripts further east stack several vowel signs
_CONSONANT = r"\p{InSC=Consonant}\p{InSC=Nukta}"
_THAI_VOWEL, _THAI_TONE = r"\u0e31\u0e34-\u0e3a\u0e47", r"\u0e48-\u0e4c"
_PICTURE, _FLAG_HALF = r"\p{Extended_Pictographic}", r"\p{Regional_Indicator}"

_FAULTS = (
    r"[^\p{L}\p{M}\p{Join_Control}][\p{M}--\p{Variation_Selector}--\u20e3]",  # a mark on no letter
    r"(?P<mark>\p{M})(?P=mark)",
    rf"[^{_CONSONANT}\p{{Join_Control}}][{_INDIC}&&\p{{InSC=Vowel_Dependent}}]",
    rf"[^{_CONSONANT}][\u093c\u094d]",  # Devanagari's nukta and virama
    r"[\u064b-\u0650][\u064b-\u0650\u0652]",  # two Arabic vowels on one letter
    rf"[^\u0e01-\u0e2e][{_THAI_VOWEL}]",
    rf"[^\u0e01-\u0e2e{_THAI_VOWEL}\u0e4d][{_THAI_TONE}]",
    rf"(?:^|[^\u0e01-\u0e2e{_THAI_TONE}\u0e4d])[\u0e32\u0e33]",  # Thai vowels that follow their consonant
    r"(?:^|[^\p{Thai}])\u0e30",
    r"[\u0e40-\u0e44](?:[^\u0e01-\u0e2e]|\Z)",  # and those that lead it
    rf"(?:^|[^\p{{L}}\p{{M}}{_PICTURE}\p{{Emoji_Modifier}}])\p{{Join_Control}}",
    r"[^\p{InSC=Virama}]\p{Join_Control}(?:\s|\Z)",
    rf"[{_PICTURE}\p{{Emoji_Modifier}}\ufe0f]\u200d[^{_PICTURE}]",
    r"(?:^|\P{Emoji_Modifier_Base})\p{Emoji_Modifier}",
    rf"[^{_PICTURE}#*0-9]\ufe0f",
    r"[#*0-9]\ufe0f(?!\u20e3)|[^#*0-9\ufe0f]\u20e3|[^#*0-9]\ufe0f\u20e3",  # keycaps
    rf"(?<!{_FLAG_HALF})(?:{_FLAG_HALF}{{2}})*+{_FLAG_HALF}",
)
_FAULT = regex.compile("|".join(_FAULTS), regex.V1)
_FRAGILE = regex.compile(rf"[\p{{M}}\p{{Join_Control}}\p{{Thai}}\p{{Emoji_Modifier}}{_FLAG_HALF}\p{{Block=Tags}}]")
_SIGN = regex.compile(r"\X")
_COMPOUND = regex.compile(rf"{_FLAG_HALF}{{2}}|{_PICTURE}.*\u200d|\p{{Block=Tags}}")
_MARK = regex.compile(r"\p{M}")


def is_fragile(text: str) -> bool:
    """Whether `text` holds any character that can be part of a broken sequence."""
    return not text.isascii() and bool(_FRAGILE.search(text))


def starts_with_mark(text: str) -> bool:
    return bool(_MARK.match(text))


def broken_sequences(text: str) -> list[str]:
    return [found[0] for found in _FAULT.finditer(text)]


def compound_emoji(text: str) -> list[str]:
    """The flags and joined emoji of `text`. Only some of the combinations have a picture, and no rule says which."""
    return list(filter(_COMPOUND.search, _SIGN.findall(text)))
