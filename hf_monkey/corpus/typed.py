"""Tables whose columns have names and types: Parquet files and datasets."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from hf_monkey.corpus.columns import SAMPLE, Column, choose
from hf_monkey.corpus.reading import Part, Reading
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, quote, reason

if TYPE_CHECKING:
    import datasets
    import pyarrow as pa


def read_parquet(data: bytes, part: Part, reading: Reading) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(data)).read()
    except (OSError, pa.ArrowException) as error:
        raise MonkeyError(f"{part.where} is not valid Parquet: {reason(error)}. Export it again.") from error
    _read_table(table, {}, part, reading)


def read_dataset(dataset: datasets.Dataset, part: Part, reading: Reading) -> None:
    classes = {name: feature.names for name, feature in dataset.features.items() if hasattr(feature, "names")}
    # Slicing, unlike `.data`, honours an earlier select, shuffle or filter.
    _read_table(dataset.with_format("arrow")[:], classes, part, reading)


def _read_table(table: pa.Table, classes: Mapping[str, list[str]], part: Part, reading: Reading) -> None:
    """`classes` has the names that the numbers in a column of labels stand for."""
    import pyarrow as pa
    import pyarrow.compute as pc

    table = table.flatten()
    if not table.num_rows:
        return

    def unnested(cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """A column of lists, such as the tokens of each sentence, stands for their items."""
        return pc.list_flatten(cells) if isinstance(cells.type, pa.ListType | pa.LargeListType) else cells

    def sample(cells: pa.ChunkedArray) -> list[str]:
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if kind not in (pa.string(), pa.large_string(), pa.string_view()):
            return []
        return list(islice(filter(None, ((cell.as_py() or "").strip() for cell in cells)), SAMPLE))

    def texts(cells: pa.ChunkedArray, name: str) -> list[str]:
        try:
            return [cell or "" for cell in cells.cast(pa.large_string()).to_pylist()]
        except pa.ArrowException:
            raise MonkeyError(
                f"Column {quote(name)} of {part.where} is not text. Check {named('column')} and {named('label')}."
            ) from None

    names = table.column_names
    columns = [Column(name, sample(unnested(cells))) for name, cells in zip(names, table.columns, strict=True)]
    part.columns = [(name, partial(texts, cells, name)) for name, cells in zip(names, table.columns, strict=True)]
    chosen, label = choose(columns, part, reading)
    part.cells = [text for index in chosen for text in texts(unnested(table[index]), names[index])]
    if label is None:
        return
    labels = texts(table[label], names[label])
    if names[label] in classes:
        meanings = {str(number): name for number, name in enumerate(classes[names[label]])}
        labels = [meanings.get(number, "") for number in labels]
    part.labels = []
    for cells in (table[index] for index in chosen):
        flat = unnested(cells) is cells
        part.labels += labels if flat else [labels[row] for row in pc.list_parent_indices(cells).to_pylist()]
