"""The record of how a model was made."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self, get_type_hints

from hf_monkey.errors import reading
from hf_monkey.hub.layout import PRETRAINED, RECORD, RUN, declared_values, read_json, write_json


@dataclass
class Record:
    """What the card is made from. It is pushed, so it holds no path and no text of the corpus.

    Attributes:
        corpora: The built-in corpora that the model and its ancestors learned, or None if any source was another.
        samples: Texts of the model's that its fingerprints do not hold. They can give a corpus away all the same.
        unfinished: Whether the model's run was still going when it was saved.
        partial_fingerprints: Whether the model learned examples that its fingerprints lack, through an ancestor.
        from_base: Whether the base model is among its ancestors.
        fingerprints_checksum: That of the fingerprints' file beside the record.
    """

    corpora: list[str] | None = None
    examples: int | None = None
    method: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    verdict: str | None = None
    samples: list[str] = field(default_factory=list)
    unfinished: bool = False
    partial_fingerprints: bool = False
    from_base: bool = False
    fingerprints_checksum: str | None = None

    @property
    def private(self) -> bool:
        return self.corpora is None

    @property
    def has_base_weights(self) -> bool:
        """Whether it is the base model or descends from it, and so owes credit to that model's sources."""
        return self.from_base or "base" in (self.corpora or ())

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / RECORD).exists():
            return cls()
        saved = read_json(folder / RECORD)
        with reading(folder / RECORD):
            record = cls(**declared_values(saved, get_type_hints(cls)))
            record.figures = {name: float(value) for name, value in record.figures.items()}
        if "unfinished" not in saved:
            record._complete_format_1(folder)
        return record

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, asdict(self))

    def _complete_format_1(self, folder: Path) -> None:
        """What such a record leaves unsaid is in the run's own file, which the Hub never had."""
        is_start = folder.name == PRETRAINED
        path = (folder.parent if is_start else folder) / RUN
        run = read_json(path) if path.exists() else None
        with reading(path):
            # Figures were measured at a run's end. Whether a parent had fingerprints was not written down.
            finished = run.get("finished") if run else self.figures or not self.method
            self.unfinished = not (finished or is_start)
            self.partial_fingerprints = bool(self.private and run and run["settings"].get("from_model"))
