"""What a user types, in the letter case that a model knows."""

from dataclasses import replace
from functools import cached_property

import torch

from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.letter_case import other_case
from hf_monkey.models.network import UNSEEN_CASE, GeneratorNetwork
from hf_monkey.models.specs import FIRST_CHAR
from hf_monkey.sampling.constraints.wish import Wish

RARE_CASE = 0.02  # a model that starts fewer of its texts in one case is taken not to start any so


class Respelling:
    """For texts that follow the start token `opener`."""

    def __init__(self, model: GeneratorNetwork, alphabet: Alphabet, opener: int) -> None:
        self.model, self.alphabet, self.opener = model, alphabet, opener

    @cached_property
    def _table(self) -> dict[int, str]:
        known = set(self.alphabet.chars) - self.unused
        return {ord(other_case(char)): char for char in known if other_case(char) not in known}

    def __call__(self, text: str) -> str:
        """`text` with each letter that the model knows only in the other case in that one."""
        return text.translate(self._table)

    def opening(self, text: str) -> str:
        """The same for the start of a text, whose first letter also gets the case that the model's texts start in."""
        text = self(text)
        if not text or other_case(text[0]) not in self.alphabet.chars:
            return text
        upper, lower = self._first_letters
        if (upper if text[0].isupper() else lower) >= RARE_CASE * (upper + lower):
            return text
        if self.model.casing and text.islower() and self.alphabet.known([text]):
            tokens = torch.from_numpy(self.alphabet.encode([text]).ids).long()
            return self.alphabet.decode(self.model.casing.usual(tokens, self.opener)[None])[0]
        return other_case(text[0]) + text[1:]

    def wish(self, wish: Wish) -> Wish:
        return replace(
            wish,
            prefix=self.opening(wish.prefix),
            suffix=self(wish.suffix),
            contains=tuple(map(self, wish.contains)),
            pattern=f"(?i){wish.pattern}" if wish.pattern and self.unused else wish.pattern,
        )

    @cached_property
    def unused(self) -> set[str]:
        """A model with a casing can spell both cases, even if its corpus is all in one. These are the other's."""
        casing = self.model.casing
        if casing is None or casing.log_odds.max() > UNSEEN_CASE:
            return set()
        if not casing.swaps.any():
            return set(filter(str.isupper, self.alphabet.chars))
        if casing.swaps[self.opener] and casing.swaps[: len(casing.capitals)][casing.capitals].all():
            return set(filter(str.islower, self.alphabet.chars))
        return set()

    @cached_property
    def _first_letters(self) -> tuple[float, float]:
        """The chances that a text starts with a capital, and with a small letter."""
        with torch.no_grad():
            logits, _ = self.model.read(torch.tensor([[self.opener]], device=self.model.device))
        pairs = list(zip(self.alphabet.chars, logits[0, 0].softmax(-1)[FIRST_CHAR:].tolist(), strict=False))
        return sum(p for char, p in pairs if char.isupper()), sum(p for char, p in pairs if char.islower())
