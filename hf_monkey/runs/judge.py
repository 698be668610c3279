"""Calls the rewards on behalf of a run: over all processes, counting the calls and remembering the best texts."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.runs.checkpoint import Checkpoint, Memo

BEST_KEPT = 100


@dataclass(frozen=True)
class Judged:
    """The texts of all processes, since scale and repeats belong to the whole batch."""

    texts: list[str]
    parts: np.ndarray  # [texts, rewards], before weighting
    whole: np.ndarray  # [texts]: whether each has ended and is not blank
    mine: slice  # this process's texts


class Judge:
    def __init__(self, rewards: WeightedRewards, checkpoint: Checkpoint) -> None:
        self.rewards, self.weights, self.world = rewards, rewards.weights, checkpoint.world
        self._memo = checkpoint.keep("rewards", Memo(calls=0, best={}))

    @property
    def calls(self) -> int:
        return self._memo["calls"]

    @property
    def best(self) -> dict[str, float]:
        """The best distinct texts so far, with their rewards."""
        return self._memo["best"]

    def __call__(self, texts: list[str], whole: Sequence[bool]) -> Judged:
        """Every process gives its own `texts`."""
        all_texts, parts, wholes = zip(*self.world.each(lambda: (texts, self.rewards(texts), whole)), strict=True)
        first = sum(map(len, all_texts[: self.world.rank]))
        joined = [text for share in all_texts for text in share]
        judged = Judged(joined, np.concatenate(parts), np.concatenate(wholes), slice(first, first + len(texts)))
        self._remember(judged, self.calls + len(joined))
        return judged

    def enter(self, scores: dict[str, list[float]], calls: int) -> Judged:
        """Whole texts that a ledger has scored, and its count of calls."""
        parts = np.reshape(list(scores.values()), (-1, len(self.weights)))
        judged = Judged(list(scores), parts, np.ones(len(scores), bool), slice(None))
        self._remember(judged, calls)
        return judged

    def _remember(self, judged: Judged, calls: int) -> None:
        self._memo["calls"] = calls
        totals = (judged.parts @ self.weights).tolist()
        seen = {text: total for text, total, whole in zip(judged.texts, totals, judged.whole, strict=True) if whole}
        self._memo["best"] = dict(heapq.nlargest(BEST_KEPT, (seen | self.best).items(), key=itemgetter(1)))

    def figures(self, judged: Judged) -> dict[str, float]:
        return {
            "reward": float((judged.parts @ self.weights).mean()),
            **self.rewards.means(judged.parts),
            "distinct": len(set(judged.texts)) / len(judged.texts),
            "reward_calls": self.calls,
        }
