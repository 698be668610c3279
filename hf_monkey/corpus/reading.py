"""What every reader takes and gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.text.examples import UNITS

Wanted = str | int | None  # a column, by name or by position from 1

WHOLE = "none"  # the separator that keeps lines whole
SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class Reading:
    """The options of `load_corpus`."""

    column: Wanted
    encoding: str | None
    unit: str
    separator: str | None
    label: Wanted = None
    label_by_file: bool = False
    headings: tuple[str, ...] = ()  # more names by which a header is known

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise MonkeyError(f"Unknown {named('unit', self.unit)}. Choose from: {', '.join(UNITS)}.")
        if self.label is not None and self.label_by_file:
            raise MonkeyError(f"An example has one label. Give {named('label')} or {named('label_by_file')}, not both.")
        if self.separator is None:
            return
        if not isinstance(self.separator, str) or not self.separator or set(self.separator) & set('\r\n"'):
            raise MonkeyError(
                f"{named('separator')} cannot be {self.separator!r}. Give the text between two fields of a line, "
                f"or one of: {', '.join([*SEPARATORS, WHOLE])}."
            )
        spelled = {**SEPARATORS, "\\t": "\t", WHOLE: WHOLE}
        object.__setattr__(self, "separator", spelled.get(self.separator.lower(), self.separator))

    @property
    def columns(self) -> list[str | int]:
        """The columns that were asked for."""
        return [wanted for wanted in (self.column, self.label) if wanted is not None]


@dataclass
class Part:
    """The raw text of one file, list or dataset."""

    where: str  # what messages call it
    name: str  # what a corpus that starts with it is called
    cells: Iterable[str | None] = ()  # None stands for a row that is left out, as the notes say
    notes: list[str] = field(default_factory=list)
    builtin: bool = False
    named: bool = True  # whether the name is the source's own, which can serve as a label
    labels: list[str] | str | None = None  # one for each cell, or one for all
    columns: list[tuple[str, Callable[[], list[str]]]] = field(default_factory=list)  # a table's, each read on demand

    def emptied(self) -> "Part":
        return replace(self, cells=(), labels=None, columns=[])
