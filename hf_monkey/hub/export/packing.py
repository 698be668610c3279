"""Whole numbers as short text: Rice's code, written in base 85. `unpack.js` reads it back."""

import base64

import numpy as np


def fixed(number: int, width: int) -> str:
    """`number` in so many bits. Bits are strings of 0 and 1 here."""
    return format(number, f"0{width}b")


def rice(numbers: np.ndarray) -> str:
    """The best k for these natural numbers, and for each: n >> k zeros, a one, and its k low bits."""
    k = min(range(32), key=lambda k: (numbers >> k).sum() + k * len(numbers))
    tails = (numbers & ((1 << k) - 1)) | (1 << k)
    codes = (f"{'0' * zeros}{tail:b}" for zeros, tail in zip((numbers >> k).tolist(), tails.tolist(), strict=True))
    return fixed(k, 5) + "".join(codes)


def zigzag(numbers: np.ndarray) -> np.ndarray:
    """0, -1, 1, -2, ... as 0, 1, 2, 3, ..."""
    return 2 * np.abs(numbers) - (numbers < 0)


def as_text(bits: str) -> str:
    """With no character that a string literal or a page's script would have to escape."""
    bits += "0" * (-len(bits) % 32)
    return base64.b85encode(int(bits, 2).to_bytes(len(bits) // 8)).decode().replace("<", ",")
