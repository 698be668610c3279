import platform
import sys

import pytest
from support import run

SCRIPT = """
import resource, torch
from hf_monkey.runs.memory import memory_kept

def faults(times):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(times):
        torch.ones(10_000_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

with memory_kept():
    faults(20)
    kept = faults(20)
print(kept, faults(20))
"""


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or float(platform.libc_ver()[1]) < 2.35, reason="needs glibc 2.35"
)
def test_a_large_block_is_reused_while_training_and_given_back_afterwards():
    kept, afterwards = map(int, run(sys.executable, "-c", SCRIPT).stdout.split())
    assert kept < afterwards / 2
