"""Temperature, top-k and top-p, applied in the order in which `generate` applies them."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class SamplingParams:
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float | None = None

    def __call__(self, logits: Tensor) -> Tensor:
        """The logits [rows, vocab] of the distribution to draw from."""
        logits = logits.float()
        if self.temperature != 1:
            logits = logits / self.temperature
        if self.top_k and self.top_k < logits.shape[1]:
            logits = logits.masked_fill(logits < logits.topk(self.top_k).values[:, -1:], -float("inf"))
        if self.top_p and self.top_p < 1:
            probs, order = logits.softmax(-1).sort(descending=True)
            beyond = probs.cumsum(-1) - probs >= self.top_p
            logits = logits.masked_fill(beyond.scatter(1, order, beyond), -float("inf"))
        return logits


UNCHANGED = SamplingParams()
