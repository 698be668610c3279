"""Mean sentence chrF against a whole corpus, as a sum of look-ups.

At beta 1, the F-score of one n-gram order is 2m / (a + b), where the text has a n-grams, the reference has b, and m
of them match after clipping. Call the k-th occurrence of an n-gram within one text a *feature*: m is then the number
of features that both hold. So each feature of a text earns the sum of 2 / (a + b) over the references that hold it,
and all that needs keeping of the corpus is how many references of each length hold each feature.
"""

from collections.abc import Sequence

import numpy as np

from hf_monkey.errors import MonkeyError

ORDERS = range(2, 7)
_END = 0x110000  # closes each text; one past the last code point, so no character can be mistaken for it
_CHAR_BITS = 21
_CELLS = 2**20  # bounds each order's table of ready sums, and the temporary arrays of a call


class ChrfReward:
    """Gives each text its mean sentence chrF over all the references, from 0 to 1.

    The score of a pair is NLTK's `sentence_chrf(reference, text, min_len=2, max_len=6, beta=1,
    ignore_whitespace=False)`. The references are indexed once; a call does not visit them.
    """

    name = "chrf"

    def __init__(self, references: Sequence[str]) -> None:
        if isinstance(references, str):
            raise MonkeyError("chrF takes a list of references, not one string. Put the string in a list.")
        if len(references) == 0:
            raise MonkeyError("chrF has no references to compare with. Give it at least one text.")
        windows = _Windows(references)
        self._size = len(references)
        self._orders = [_Order(windows) for _ in ORDERS]

    def __call__(self, texts: Sequence[str]) -> list[float]:
        if isinstance(texts, str):
            raise MonkeyError("chrF scores a list of texts, not one string. Put the string in a list.")
        if len(texts) == 0:
            return []
        windows = _Windows(texts)
        total = np.sum([order.score(windows) for order in self._orders], axis=0)
        return (total / (len(ORDERS) * self._size)).tolist()


class _Windows:
    """The n-grams of some texts, for an n that starts at 1 and grows.

    Attributes:
        starts: [windows] where each n-gram begins in `codes`.
        grams: [windows] which n-gram it is. An n-gram is numbered by its first n - 1 characters' number and its last
            character, as in a trie, so two n-grams never share a number.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.n = 1
        self.lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        joined = "\0".join(texts) + "\0"
        self.codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<i4").copy()
        self.codes[np.cumsum(self.lengths + 1) - 1] = _END
        self.owners = np.repeat(np.arange(len(texts), dtype=np.int32), self.lengths + 1)
        self.starts = np.flatnonzero(self.codes != _END).astype(np.int32)
        self.grams = self.codes[self.starts]

    def grow(self, known: np.ndarray | None = None) -> np.ndarray:
        """Adds a character to each window, and keeps those whose key is in `known` (by default, all). Returns `known`.

        `known` is sorted, and closed by a key larger than any other. An n-gram's number is its position there.
        """
        last = self.codes[self.starts + self.n]
        inside = last != _END
        keys = self.grams[inside].astype(np.int64) << _CHAR_BITS | last[inside]
        order = np.argsort(keys)  # a binary search is several times as fast for keys that arrive in order
        keys, starts = keys[order], self.starts[inside][order]
        del last, order  # a corpus has millions of windows
        if known is None:
            known = np.append(keys[_run_starts(keys)], np.iinfo(np.int64).max)
        grams = np.searchsorted(known, keys).astype(np.int32)
        found = known[grams] == keys
        self.starts, self.grams = starts[found], grams[found]
        self.n += 1
        return known

    def occurrences(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each window's n-gram, its text, and how often that text has held the n-gram before: three of [windows]."""
        pairs = self.grams.astype(np.int64) << 32 | self.owners[self.starts]
        pairs.sort()
        position = np.arange(len(pairs), dtype=np.int32)
        repeats = position - np.maximum.accumulate(position * _run_starts(pairs))
        return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32), repeats


class _Order:
    """What the references hold of one n-gram order.

    Attributes:
        known: [n-grams + 1] the n-grams' keys.
        first_feature: [n-grams + 1] the features of n-gram g are `first_feature[g]` up to `first_feature[g + 1]`.
        first_cell: [features + 1] likewise, a feature's cells. A cell says that `holders[cell]` references with
            `sizes[cell]` n-grams hold the feature.
        ready: [rows, width] the sum over a feature's cells for each a below `width`. Only the features with the most
            cells have a row, `row[feature]` (else -1), as a table of all would not fit for a large corpus.
    """

    def __init__(self, references: _Windows) -> None:
        self.known = references.grow()
        lengths, length_of = np.unique(references.lengths, return_inverse=True)
        sizes = np.maximum(lengths - references.n + 1, 1).astype(np.int32)
        features, columns = self._count_holders(references, length_of.astype(np.int32))
        self.sizes = sizes[columns]

        cells = np.diff(self.first_cell)
        self.most_cells = int(cells.max(initial=1))
        width = int(np.clip(2 * np.quantile(references.lengths, 0.99), 128, 1024))
        busiest = np.flatnonzero(cells > 1)
        busiest = busiest[np.argsort(-cells[busiest])[: _CELLS // max(width, len(sizes))]]
        self.row = np.full(len(cells), -1, np.int32)
        self.row[busiest] = np.arange(len(busiest))
        rows = self.row[features]
        chosen = rows >= 0
        holders = np.zeros((len(busiest), len(sizes)))
        holders[rows[chosen], columns[chosen]] = self.holders[chosen]
        self.ready = holders @ (2 / (sizes[:, None] + np.arange(width)))

    def _count_holders(self, references: _Windows, length_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Numbers the features and fills their cells. Returns each cell's feature and `length_of`: two of [cells]."""
        grams, owners, repeats = references.occurrences()
        most = np.zeros(len(self.known), np.int32)
        np.maximum.at(most, grams + 1, repeats + 1)
        self.first_feature = np.cumsum(most, dtype=np.int32)
        keys = (self.first_feature[grams] + repeats).astype(np.int64) << 32 | length_of[owners]
        del grams, owners, repeats  # a corpus has millions of windows
        keys.sort()
        starts = np.flatnonzero(_run_starts(keys)).astype(np.int32)
        self.holders = np.diff(starts, append=np.int32(len(keys)))
        keys = keys[starts]
        features = (keys >> 32).astype(np.int32)
        self.first_cell = np.append(np.flatnonzero(_run_starts(features)), len(features)).astype(np.int32)
        return features, (keys & 0xFFFFFFFF).astype(np.int32)

    def score(self, texts: _Windows) -> np.ndarray:
        """Grows the windows to this order, and returns each text's F-score summed over the references: [texts]."""
        texts.grow(self.known)
        grams, owners, repeats = texts.occurrences()
        features = self.first_feature[grams] + repeats
        held = features < self.first_feature[grams + 1]
        features, owners = features[held], owners[held]
        a = texts.lengths[owners] - texts.n + 1

        rows = self.row[features]
        is_ready = (rows >= 0) & (a < self.ready.shape[1])
        earned = np.empty(len(features))
        earned[is_ready] = self.ready[rows[is_ready], a[is_ready]]
        rest, step = np.flatnonzero(~is_ready), max(_CELLS // self.most_cells, 1)
        for start in range(0, len(rest), step):
            block = rest[start : start + step]
            earned[block] = self._sum_cells(features[block], a[block])
        return np.bincount(owners, earned, len(texts.lengths))

    def _sum_cells(self, features: np.ndarray, a: np.ndarray) -> np.ndarray:
        """The sum of 2 / (a + b) over the references that hold each feature. All three arrays have one shape."""
        first = self.first_cell[features]
        counts = self.first_cell[features + 1] - first
        starts = np.cumsum(counts) - counts
        cells = np.arange(counts.sum()) + np.repeat(first - starts, counts)
        return 2 * np.add.reduceat(self.holders[cells] / (np.repeat(a, counts) + self.sizes[cells]), starts)


def _run_starts(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts
