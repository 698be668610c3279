"""What a user types, in the letter case that a model knows."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from hf_monkey.models.configuration_monkey import FIRST_CHAR
from hf_monkey.sampling.constraints.wish import Wish

RARE_CASE = 0.02  # a model starts fewer of its texts than this in a case that it has no use for there


class Casing:
    def __init__(self, chars: Sequence[str]) -> None:
        self.chars, self._known = chars, set(chars)
        others = {other: char for char in chars for other in (char.lower(), char.upper())}
        self._table = {ord(other): char for other, char in others.items() if len(other) == 1 and other not in chars}

    def __call__(self, text: str) -> str:
        """`text` with each letter that the model has only in the other case in that one."""
        return text.translate(self._table)

    def opening(self, text: str, first: Tensor) -> str:
        """The same for the start of a text. Its first letter also gets the case that the model's texts start in.

        `first` [vocab] is the distribution of their first token.
        """
        text = self(text)
        if not text or text[0].swapcase() not in self._known:
            return text
        shares = list(zip(self.chars, first[FIRST_CHAR:].tolist(), strict=True))
        upper, lower = (sum(share for char, share in shares if is_so(char)) for is_so in (str.isupper, str.islower))
        is_rare = (upper if text[0].isupper() else lower) < RARE_CASE * (upper + lower)
        return text[0].swapcase() + text[1:] if is_rare else text

    def wish(self, wish: Wish, first: Tensor) -> Wish:
        contains = tuple(map(self, wish.contains))
        return replace(wish, prefix=self.opening(wish.prefix, first), suffix=self(wish.suffix), contains=contains)
