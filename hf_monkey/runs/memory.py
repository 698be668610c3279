"""Keeping freed memory for the next step.

A step of training frees some hundred megabytes, and the next takes as much again. glibc would hand them back to the
system in between, and to be given them anew, page by page, costs up to a third of the step.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of malloc.h
# In bytes: the largest block that is reused, and the most free memory that is kept.
TRAINING = (2**27, 2**30)
USUAL = (2**25, 2**26)  # where glibc takes them by itself in a program with large tensors


@contextmanager
def memory_kept() -> Iterator[None]:
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    _set_limits(libc, *TRAINING)
    try:
        yield
    finally:
        _set_limits(libc, *USUAL)
        libc.malloc_trim(0)


def _set_limits(libc: ctypes.CDLL, block: int, kept: int) -> None:
    if libc.mallopt(M_MMAP_THRESHOLD, block):  # old releases refuse so large a block
        libc.mallopt(M_TRIM_THRESHOLD, kept)
