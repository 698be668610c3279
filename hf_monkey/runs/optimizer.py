"""The gradient step that all algorithms take, over all processes."""

import torch
from torch import Tensor

from hf_monkey.errors import Diverged
from hf_monkey.models.network import keeps_shapes
from hf_monkey.runs.world import World


class Optimizer:
    """Steps on a mean loss. Each process gives a sum and its count, since their shares of a batch are unequal."""

    def __init__(self, inner: torch.optim.Optimizer, world: World, clip: float = 1.0) -> None:
        self.inner, self.world, self.clip = inner, world, clip
        self._finite = torch.ones((), dtype=torch.bool, device=world.device)

    def set_rate(self, rate: float) -> None:
        for group in self.inner.param_groups:
            group["lr"] = rate

    def descend(self, loss: Tensor, count: int) -> None:
        loss.backward()
        self.step(count)

    def step(self, count: int) -> None:
        """For parameters that hold the gradient of a sum over `count` things."""
        grads = [p.grad for group in self.inner.param_groups for p in group["params"] if p.grad is not None]
        total = grads[0].new_full((1,), count)
        if self.world.size > 1:
            flat = self.world.sum(torch.cat([*(grad.flatten() for grad in grads), total]))
            *parts, total = flat.split([*(grad.numel() for grad in grads), 1])
            torch._foreach_copy_(grads, [part.view_as(grad) for part, grad in zip(parts, grads, strict=True)])
        try:
            norm = torch.nn.utils.get_total_norm(grads, foreach=True)
            torch._foreach_mul_(grads, total[0].maximum(norm / self.clip).clamp(min=1).reciprocal())
            self._finite &= norm.isfinite()
            if keeps_shapes(norm.device):
                for grad in grads:
                    grad.nan_to_num_(0, 0, 0)
            else:
                self.check()
            self.inner.step()
        finally:
            self.inner.zero_grad()

    def check(self) -> None:
        """This waits for a GPU, so there the run calls it now and then. Until then, a bad gradient counts as zero."""
        if not self._finite:
            self._finite.fill_(True)
            raise Diverged("its gradient is not finite")
