"""Raw cells to clean, distinct examples, with a count of everything that changed on the way."""

import unicodedata
from collections import Counter
from collections.abc import Iterator

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, quote
from hf_monkey.text.examples import MAX_CHARACTERS, MAX_LENGTH

# The characters that `str.strip` and `str.splitlines` know, so that Arrow and `clean` agree.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_INDENT = "[" + "".join(space for space in _SPACES if space not in _BREAKS) + "]*"
_BREAK = f"\r\n|[{_BREAKS}]"
_SEPARATORS = {"line": "\n", "word": f"[{_SPACES}]+", "paragraph": f"\n(?:{_INDENT}\n)+"}
_BATCH = 65_536


class Examples:
    """Gathers examples a batch at a time, so that Python never holds a string for each."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.seen = 0  # examples so far, repeats included
        self._batches: list[pa.Array] = []
        self._characters: set[str] = set()
        self._tally: Counter[str] = Counter()
        self._hash = xxhash.xxh64()

    def add(self, cells: pa.ChunkedArray, label: str) -> None:
        for chunk in cells.chunks:
            for batch in _batches(chunk):
                for pieces in _batches(self._split(batch.fill_null(""))):
                    self._keep(self._clean(pieces), label)

    def finish(self) -> tuple[datasets.Dataset, str]:
        """The distinct examples, and a line that accounts for the rest."""
        texts = pa.concat_arrays(self._batches)
        self._batches.clear()
        distinct = texts.filter(_first_seen(texts)).cast(pa.string())
        del texts
        pa.default_memory_pool().release_unused()
        tally = self._tally
        changes = [
            (tally["split"], f"{count(tally['split'], 'text')} split into {self.unit}s"),
            (tally["joined"], f"{count(tally['joined'], 'paragraph')} joined into one line"),
            (tally["trimmed"], f"{tally['trimmed']:,} trimmed"),
            (tally["normalised"], f"{tally['normalised']:,} normalised to NFC"),
        ]
        line = (
            f"{count(len(distinct), 'example')}, {count(len(self._characters), 'distinct character')}; "
            f"{count(self.seen - len(distinct), 'repeat')} and {count(tally['blank'], 'blank')} left out"
            + "".join(f"; {change}" for number, change in changes if number)
        )
        # Without a fingerprint, datasets would pickle the whole table to make one.
        return datasets.Dataset(pa.table({"text": distinct}), fingerprint=self._hash.hexdigest()), line

    def _split(self, cells: pa.Array) -> pa.Array:
        """Cut cells into units, none of which holds a line break."""
        if self.unit != "word" and not pc.match_substring_regex(cells, _BREAK).true_count:
            return cells
        cells = pc.replace_substring_regex(self._trim(cells), _BREAK, "\n")
        groups = pc.split_pattern_regex(cells, _SEPARATORS[self.unit])
        self._tally["split"] += pc.greater(pc.list_value_length(groups), 1).true_count
        pieces = groups.flatten()
        if self.unit == "paragraph":
            self._tally["joined"] += pc.match_substring(pieces, "\n").true_count
            pieces = pc.replace_substring_regex(pieces, f"{_INDENT}\n{_INDENT}", " ")
        return pieces

    def _trim(self, texts: pa.Array) -> pa.Array:
        trimmed = pc.utf8_trim(texts, _SPACES)
        self._tally["trimmed"] += pc.and_(pc.not_equal(trimmed, texts), pc.not_equal(trimmed, "")).true_count
        return trimmed

    def _clean(self, pieces: pa.Array) -> pa.Array:
        texts = self._trim(pieces)
        texts = texts.filter(pc.not_equal(texts, ""))
        self._tally["blank"] += len(pieces) - len(texts)
        # Python normalises here too: Arrow has its own Unicode tables, and a prompt must match the corpus exactly.
        if unicodedata.is_normalized("NFC", _join(texts)):
            return texts
        normal = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], texts.type)
        self._tally["normalised"] += pc.not_equal(normal, texts).true_count
        return normal

    def _keep(self, texts: pa.Array, label: str) -> None:
        if not len(texts):
            return
        too_long = texts.filter(pc.greater(pc.utf8_length(texts), MAX_LENGTH))
        if len(too_long):
            text = too_long[0].as_py()
            finer = {"line": " or use --unit word", "paragraph": " or use --unit line", "word": ""}[self.unit]
            raise MonkeyError(
                f"A {self.unit} in {label} has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
                f"It starts {quote(text)}. Break it up{finer}."
            )
        joined = _join(texts)
        self._characters.update(joined)
        self._characters.discard("\n")
        if len(self._characters) > MAX_CHARACTERS:
            raise MonkeyError(
                f"With {label} the corpus has more than {MAX_CHARACTERS:,} distinct characters, which is the limit. "
                "Check --encoding, or leave out the examples with the rarest characters."
            )
        self._hash.update(joined.encode() + b"\n")
        self._batches.append(texts.cast(pa.large_string()))
        self.seen += len(texts)


def _first_seen(texts: pa.Array) -> pa.Array:
    """Which texts are not repeats. A stable sort takes a fraction of the memory of the hash table in `pc.unique`."""
    order = pc.sort_indices(texts).to_numpy()
    first = np.ones(len(texts), dtype=bool)
    for start in range(0, len(order), _BATCH):
        indices = order[start : start + _BATCH + 1]
        run = texts.take(indices)
        first[indices[1:]] = pc.not_equal(run[1:], run[:-1]).to_numpy(zero_copy_only=False)
    return pa.array(first)


def _batches(array: pa.Array) -> Iterator[pa.Array]:
    return (array.slice(start, _BATCH) for start in range(0, len(array), _BATCH))


def _join(texts: pa.Array) -> str:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "\n")[0].as_py()
