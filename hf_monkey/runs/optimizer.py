"""The gradient step that all algorithms take, over all processes."""

import math

import torch
from torch import Tensor

from hf_monkey.errors import Diverged
from hf_monkey.runs.world import World


class Optimizer:
    """Steps on a mean loss. Each process gives a sum and its count, since their shares of a batch are unequal."""

    def __init__(self, inner: torch.optim.Optimizer, world: World, clip: float = 1.0) -> None:
        self.inner, self.world, self.clip = inner, world, clip

    def set_rate(self, rate: float) -> None:
        for group in self.inner.param_groups:
            group["lr"] = rate

    def descend(self, loss: Tensor, count: int) -> None:
        loss.backward()
        self.step(count)

    def step(self, count: int) -> None:
        """For parameters that hold the gradient of a sum over `count` things."""
        grads = [p.grad for group in self.inner.param_groups for p in group["params"] if p.grad is not None]
        if self.world.size > 1:
            flat = self.world.sum(torch.cat([*(grad.flatten() for grad in grads), grads[0].new_tensor([count])]))
            parts, count = flat[:-1].split([grad.numel() for grad in grads]), int(flat[-1])
            torch._foreach_copy_(grads, [part.view_as(grad) for part, grad in zip(parts, grads, strict=True)])
        try:
            norm = float(torch.nn.utils.get_total_norm(grads, foreach=True))
            if not math.isfinite(norm):
                raise Diverged("its gradient is not finite")
            torch._foreach_mul_(grads, 1 / max(count, norm / self.clip, 1))
            self.inner.step()
        finally:
            self.inner.zero_grad()
