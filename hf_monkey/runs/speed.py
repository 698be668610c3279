"""How fast this machine trains, to size a model for a time limit."""

import time

import torch

from hf_monkey.models import MonkeyConfig, MonkeyForCausalLM
from hf_monkey.models.specs import FIRST_CHAR

WIDTH, VOCAB = 256, 64  # of the model that is timed


def operations(hidden: int, vocab: int) -> float:
    """Of training on one token, roughly."""
    return 6 * (4 * hidden * (hidden + 32) + 512 * hidden + 256 * vocab)


def operations_per_second(device: torch.device, dtype: torch.dtype) -> float:
    """By the quickest of a few steps of a usual model."""
    with torch.random.fork_rng([]), torch.enable_grad():
        model = MonkeyForCausalLM(MonkeyConfig(vocab_size=VOCAB, hidden_size=WIDTH)).to(device)
    tokens, times = torch.full((32, 32), FIRST_CHAR, device=device), []
    for _ in range(4):
        start = time.perf_counter()
        with torch.enable_grad(), torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            model.read(tokens)[0].sum().backward()
        model.lm_head.get_parameter("bias").sum().item()  # waits for the device
        times.append(time.perf_counter() - start)
    return operations(WIDTH, VOCAB) * tokens.numel() / min(times)
