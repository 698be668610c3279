"""What every reader takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.text.examples import UNITS


@dataclass(frozen=True)
class Reading:
    column: str | int | None
    encoding: str | None
    unit: str
    separator: str | None
    label: str | int | None = None
    label_by_file: bool = False

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise MonkeyError(f"Unknown {named('unit', self.unit)}. Choose from: {', '.join(UNITS)}.")
        if self.label is not None and self.label_by_file:
            raise MonkeyError(f"An example has one label. Give {named('label')} or {named('label_by_file')}, not both.")

    @property
    def labelled(self) -> bool:
        return self.label is not None or self.label_by_file


@dataclass
class Part:
    """The raw text of one file, list or dataset."""

    where: str  # what messages call it
    name: str  # what a corpus that starts with it is called
    cells: Any = ()
    notes: list[str] = field(default_factory=list)
    builtin: bool = False
    labels: Any = None
    label_column: str | int | None = None

    def emptied(self) -> "Part":
        return replace(self, cells=(), labels=None)


def strings(values: Sequence[str | None]) -> Any:
    import pyarrow as pa

    try:
        return pa.chunked_array([pa.array(values, pa.string())])
    except UnicodeEncodeError as error:
        raise lone_surrogate(error) from None


def lone_surrogate(error: UnicodeEncodeError) -> MonkeyError:
    return MonkeyError("The text holds a lone surrogate, which is half of a character. Remove it.")
