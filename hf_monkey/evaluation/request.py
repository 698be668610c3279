"""The options of `eval`."""

from dataclasses import dataclass
from typing import Any

from hf_monkey.options import ReadOptions, option


@dataclass(frozen=True, kw_only=True)
class EvalRequest(ReadOptions):
    data: Any = option(None, "Examples that the models did not train on. Required.")
    lexicon: Any = option(None, "The source whose words count as real; by default, --data.")
    output: str | None = option(None, "A folder for report.json and the picture.", flags=("-o", "--output"))
    samples: int = option(4000, "Samples for each model and temperature.", 10, 100_000, flags=("-n", "--samples"))
    seed: int = option(0, "The seed of the samples.", 0, 2**62)
