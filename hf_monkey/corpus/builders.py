"""Runs the file builders of `datasets` so that they leave no trace."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import pyarrow as pa

from hf_monkey.corpus.reading import lone_surrogate


def build(reader: Callable[..., datasets.Dataset], content: str | bytes, **options: Any) -> pa.Table:
    """Parse `content` with a reader such as `Dataset.from_csv`.

    Those readers, unlike `load_dataset`, report nothing to the download counter. They get a copy under a plain
    name, since they take names for globs, and a cache that goes with the copy, so that nothing stale or private stays.
    """
    with TemporaryDirectory(prefix="hf-monkey-") as folder, quiet():
        path = Path(folder, "data")
        if isinstance(content, str):
            # The byte-order mark keeps a text that starts with "BZh" from being taken for an archive.
            options["encoding"] = "utf-8-sig"
            try:
                path.write_text(content, encoding="utf-8-sig", newline="")
            except UnicodeEncodeError as error:
                raise lone_surrogate(error) from None
        else:
            path.write_bytes(content)
        return reader(str(path), cache_dir=folder, keep_in_memory=True, **options).data.table


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back progress bars, and logged copies of errors that are also raised."""
    had_bars, verbosity = datasets.is_progress_bar_enabled(), datasets.logging.get_verbosity()
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(logging.CRITICAL)
    try:
        yield
    finally:
        datasets.logging.set_verbosity(verbosity)
        if had_bars:
            datasets.enable_progress_bars()
