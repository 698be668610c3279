"""The default batches suit two processes on a CPU. With more processes, or on GPUs, each would get too little work."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from hf_monkey.runs.settings import PolicyGradientSettings, Settings

FEWEST_STEPS = 1500  # of MLE, whose steps get fewer as its batch grows


def with_grown_batches(
    settings: Settings, given: Mapping[str, Any], tokens: int, processes: int, device: torch.device
) -> Settings:
    """For a corpus of `tokens`. A size that was `given` stays, and a second stage keeps its number of steps."""
    growth = max(processes // 2, 1) if device.type == "cpu" else 2 * processes
    lstm, mle, second = settings.lstm, settings.mle, settings.second
    if lstm and mle and given.get("batch_size") is None:
        steps = lstm.epochs * tokens / (mle.batch_size * mle.window)
        mle = replace(mle, batch_size=mle.batch_size * max(min(growth, int(steps / FEWEST_STEPS)), 1))
    if isinstance(second, PolicyGradientSettings) and given.get("policy_batch_size") is None:
        second = replace(second, policy_batch_size=min(second.policy_batch_size * growth, 2**16))
    return replace(settings, mle=mle, second=second)
