"""Several rewards as one, with each result checked."""

from collections.abc import Sequence

import numpy as np

from hf_monkey.errors import RewardError
from hf_monkey.messages import quote, reason
from hf_monkey.rewards.builtin import Reward
from hf_monkey.rewards.spec import RewardSpec


class WeightedRewards:
    def __init__(self, specs: Sequence[RewardSpec], examples: Sequence[str]) -> None:
        self.weights = np.array([1.0 if spec.weight is None else spec.weight for spec in specs])
        self.functions: dict[str, Reward] = {}
        for number, spec in enumerate(specs, 1):
            label = spec.kind if spec.built_in else spec.name.removeprefix("python:")
            self.functions[f"{label}#{number}" if label in self.functions else label] = spec.build(examples)

    def __call__(self, texts: list[str]) -> np.ndarray:
        """[texts, rewards], before weighting."""
        columns = [_checked(name, function, texts) for name, function in self.functions.items()]
        return np.reshape(columns, (len(columns), len(texts))).T

    def means(self, parts: np.ndarray) -> dict[str, float]:
        """The figures to log for results `parts` [texts, rewards]."""
        return {f"reward/{name}": float(column.mean()) for name, column in zip(self.functions, parts.T, strict=True)}


def _checked(name: str, function: Reward, texts: list[str]) -> np.ndarray:
    try:
        result = function(list(texts))
    except Exception as error:
        raise RewardError(f"The reward {name} raised {type(error).__name__}: {reason(error)}. Mend it.") from error
    try:
        values = np.array(result.tolist() if hasattr(result, "tolist") else result, dtype=float)
    except (TypeError, ValueError) as error:
        raise RewardError(f"The reward {name} did not return numbers: {reason(error)}. Return a list.") from error
    if values.shape != (len(texts),):
        got = f"values of shape {values.shape}" if values.shape else repr(result)
        raise RewardError(f"The reward {name} returned {got} for {len(texts)} texts. Return one float for each.")
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        text = quote(texts[bad[0]])
        raise RewardError(f"The reward {name} returned {values[bad[0]]} for {text}. Return only finite numbers.")
    return values
