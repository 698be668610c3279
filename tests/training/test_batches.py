import pytest
import torch

from hf_monkey.runs.batches import with_grown_batches
from hf_monkey.runs.recipe import choose

PLANNED = {"method": "seqgan", "epochs": 10, "batch_size": 32, "window": 32, "steps": 50, "policy_batch_size": 256}


@pytest.mark.parametrize(
    ("processes", "device", "tokens", "given", "sizes"),
    [
        (1, "cpu", 10**7, {}, (32, 256)),
        (2, "cpu", 10**7, {}, (32, 256)),
        (8, "cpu", 10**7, {}, (128, 1024)),
        (1, "cuda", 10**7, {}, (64, 512)),
        (4, "cuda", 400_000, {}, (64, 2048)),
        (4, "cuda", 1000, {}, (32, 2048)),
        (4, "cuda", 10**7, PLANNED, (32, 256)),
    ],
)
def test_default_batches_grow_while_mle_keeps_enough_steps(processes, device, tokens, given, sizes):
    grown = with_grown_batches(choose(PLANNED, None), given, tokens, processes, torch.device(device))
    assert (grown.mle.batch_size, grown.second.policy_batch_size, grown.second.steps) == (*sizes, 50)
