"""Rewards under a budget. Each call is written down at once, so that not even a kill makes a text cost twice."""

import json
import os
from contextlib import suppress

import numpy as np

from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.runs.folder import LEDGER, OutputFolder


class Ledger:
    """Only the first process uses it."""

    def __init__(self, rewards: WeightedRewards, budget: int, folder: OutputFolder) -> None:
        self.rewards, self.budget, self.folder, self.path = rewards, budget, folder, folder.work / LEDGER
        self.for_report = min(max(budget // 50, 2), 1000)  # samples of each model, at the end
        self.calls = 0  # a call that a kill or an error cut short counts too
        self.scores: dict[str, list[float]] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError):  # a line that was cut short
                self._enter(**json.loads(line))

    def score(self, texts: list[str], reserved: int = 0) -> dict[str, list[float]]:
        """The scores of as many of the `texts` as are known or can be paid for, while `reserved` calls are left."""
        new = [text for text in dict.fromkeys(texts) if text not in self.scores]
        if new := new[: max(self.budget - reserved - self.calls, 0)]:
            self._write(calls=len(new))
            self._write(scores=dict(zip(new, self.rewards(new).tolist(), strict=True)))
        return {text: self.scores[text] for text in texts if text in self.scores}

    def __call__(self, texts: list[str]) -> np.ndarray:
        """[texts, rewards], of those that can be scored."""
        scores = self.score(texts)
        return np.reshape([scores[text] for text in texts if text in scores], (-1, len(self.rewards.weights)))

    def _enter(self, calls: int = 0, scores: dict[str, list[float]] | None = None) -> None:
        self.calls += calls
        self.scores |= scores or {}

    def _write(self, calls: int = 0, scores: dict[str, list[float]] | None = None) -> None:
        self._enter(calls, scores)
        with self.folder.writing(), self.path.open("a", encoding="ascii") as file:
            print(f"\n{json.dumps({'calls': calls, 'scores': scores})}", end="", file=file, flush=True)
            os.fsync(file.fileno())
