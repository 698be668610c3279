"""What every reader takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import quote


@dataclass(frozen=True)
class Options:
    column: str | int | None
    encoding: str | None
    unit: str


@dataclass
class Part:
    """The raw text of one file, list or dataset."""

    label: str  # what messages call it
    name: str  # what a corpus that starts with it is called
    cells: pa.ChunkedArray = field(default_factory=lambda: strings([]))
    notes: list[str] = field(default_factory=list)
    builtin: bool = False


def strings(values: Sequence[str | None]) -> pa.ChunkedArray:
    try:
        return pa.chunked_array([pa.array(values, pa.string())])
    except UnicodeEncodeError as error:
        raise lone_surrogate(error) from None


def lone_surrogate(error: UnicodeEncodeError) -> MonkeyError:
    nearby = error.object[max(0, error.start - 15) : error.end + 15]
    return MonkeyError(
        f"The text {quote(nearby)} holds a lone surrogate, which is half of a character. "
        "Remove it, or decode the original again with the right encoding."
    )
