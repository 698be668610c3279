"""From raw rewards to what REINFORCE learns from: on a scale of 0 to 1, and shared among repeats."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_monkey.runs.judge import Judged
from hf_monkey.runs.settings import ReinforceSettings
from hf_monkey.text.examples import lexicon_of, words_of

REMEMBERED = 768  # the latest samples, among which repeats are counted
MOST_NEW_WORDS = 3  # that earn a text a bonus


class Shaping:
    def __init__(self, weights: np.ndarray, settings: ReinforceSettings, examples: Sequence[str] = ()) -> None:
        self.weights, self.settings = weights, settings
        self.lexicon = lexicon_of(examples if settings.word_bonus else ())
        self.spans: list[list[float]] = [[] for _ in weights]  # of each reward, in the last batch where it differed
        self.recent: list[str] = []

    def state_dict(self) -> dict[str, Any]:
        return {"spans": self.spans, "recent": self.recent}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.recent = state["recent"]
        if len(state["spans"]) == len(self.spans):  # format 1 has one span, for the sum of the rewards
            self.spans = state["spans"]

    @property
    def teaches(self) -> bool:
        """Until rewards have differed there is nothing to learn, and Adam would blow rounding errors up."""
        return any(self.spans) or bool(self.settings.mle_weight) or self.settings.baseline == "none"

    def __call__(self, judged: Judged) -> Tensor:
        """The rewards [texts] of this process's texts."""
        texts = [text.strip() for text in judged.texts]
        self.recent = (texts + self.recent)[: max(REMEMBERED, len(texts))]
        rewards = self.combined(judged)
        least = 0 if self.settings.scale_rewards else rewards.min()
        if self.settings.word_bonus:
            rewards = least + (rewards - least) * (1 + self.settings.word_bonus * self.new_words(len(texts)))
        if self.settings.repeat_penalty and any(self.spans):
            counts = Counter(self.recent)
            rewards = least + (rewards - least) / [counts[text] for text in texts]
        return torch.from_numpy(rewards[judged.mine])

    def new_words(self, latest: int) -> np.ndarray:
        """For each of the `latest` texts: a word is shared among the recent texts that hold it.

        If there is a corpus, only its words count, or else misspelling would be the easiest way to a new word.
        """
        words = [sorted(set(words_of(text))) for text in self.recent]
        counts = Counter(word for word in chain(*words) if word in self.lexicon or not self.lexicon)
        shares = [sum(1 / counts[word] for word in own if word in counts) for own in words[:latest]]
        return np.minimum(shares, MOST_NEW_WORDS)

    def combined(self, judged: Judged) -> np.ndarray:
        """Each reward is stretched on its own before it is weighted, so its scale cannot outvote its weight."""
        columns = (judged.parts * self.weights).T
        for span, column in zip(self.spans, columns, strict=True):
            if np.ptp(column) > 1e-12 * np.abs(column).max():
                span[:] = float(column.min()), float(column.max())
        if not self.settings.scale_rewards:
            return columns.sum(0)
        stretched = [
            ((column - span[0]) / (span[1] - span[0])).clip(0, 1) if span else 0 * column
            for span, column in zip(self.spans, columns, strict=True)
        ]
        shares = np.abs(self.weights) / (np.abs(self.weights).sum() or 1)
        return shares @ stretched * judged.whole
