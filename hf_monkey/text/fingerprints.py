"""Hashes of a corpus's examples, by which copies are recognised without keeping the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest


def hashes(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


@dataclass(frozen=True)
class Fingerprints:
    values: np.ndarray  # sorted, and never empty

    @classmethod
    def of(cls, texts: Sequence[str], inherited: "Fingerprints | None" = None) -> Self:
        values = np.sort(np.concatenate([hashes(texts), inherited.values]) if inherited else hashes(texts))
        return cls(values[np.append(True, values[1:] != values[:-1])])

    def holds(self, texts: Sequence[str]) -> np.ndarray:
        wanted = hashes(texts)
        return self.values.take(np.searchsorted(self.values, wanted), mode="clip") == wanted
