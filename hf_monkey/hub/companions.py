"""What lies beside a generator in its folder: the card, the log, `pretrained/` and `discriminator/`."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_monkey.console import say
from hf_monkey.errors import reading
from hf_monkey.hub.layout import CARD, CONFIG, DISCRIMINATOR, METRICS, PRETRAINED, RECORD, WEIGHTS

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from hf_monkey.models.alphabet import Alphabet
    from hf_monkey.monkey import Monkey


@dataclass
class Companions:
    card: str | None = None
    pretrained: "Monkey | None" = None
    discriminator: "tuple[PreTrainedModel, Alphabet] | None" = None


@dataclass
class Visit:
    """A folder as it was when a generator was loaded from it. Another run may have written to it since."""

    folder: Path
    _stamps: list[tuple[int, int]] = field(init=False)
    _log: bytes = field(init=False)

    def __post_init__(self) -> None:
        self._stamps = self._stamp()
        with reading(log := self.folder / METRICS):
            self._log = log.read_bytes() if log.is_file() else b""

    def history(self) -> list[dict[str, Any]]:
        with reading(self.folder / METRICS):
            return [dict(json.loads(line)) for line in self._log.splitlines()]

    def companions(self) -> Companions:
        """Those of the generator that was loaded, or none: a later run's may be of a private corpus."""
        from hf_monkey.hub.files import load_model
        from hf_monkey.monkey import Monkey

        found = Companions()
        if self._stamp() == self._stamps:
            if (card := self.folder / CARD).is_file():
                with reading(card):
                    found.card = card.read_text("utf-8-sig")
            if (self.folder / PRETRAINED / CONFIG).is_file():
                found.pretrained = Monkey.from_pretrained(self.folder / PRETRAINED)
            if (self.folder / DISCRIMINATOR / CONFIG).is_file():
                found.discriminator = load_model(self.folder / DISCRIMINATOR)
        if self._stamp() == self._stamps:  # again, for a run that wrote while they were read
            return found
        say(f"{self.folder} has changed since this model was loaded, so nothing is taken from there.")
        return Companions()

    def _stamp(self) -> list[tuple[int, int]]:
        paths = [self.folder / part / name for part in ("", PRETRAINED, DISCRIMINATOR) for name in (WEIGHTS, RECORD)]
        with reading(self.folder):
            return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
