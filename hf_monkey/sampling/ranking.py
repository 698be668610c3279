"""The best n of many samples."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hf_monkey.corpus import load_corpus
from hf_monkey.corpus.builtin import is_builtin
from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.messages import named
from hf_monkey.rewards.spec import RewardSpec
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.sampler import Sampler

Judge = Callable[[list[str]], Any]  # gives a number for each text, higher for better
COMPARING = ("chrf", "words", "novelty")  # the rewards that need examples


def best_of(sampler: Sampler, judge: Judge, n: int, pool: int) -> Iterator[list[str]]:
    """The best `n` of `pool` texts, or of as many as there are, best first and in one batch."""
    best: list[str] = []
    merits, shortage = np.zeros(0), None
    try:
        for texts in filter(None, sampler.batches(pool, needed=n)):
            best, merits = best + texts, np.append(merits, judge(texts))
            order = np.argsort(-merits, kind="stable")[:n]
            best, merits = [best[row] for row in order], merits[order]
    except TooFewSamples as error:
        shortage = error
    yield best
    if shortage:
        raise shortage


def reward_judge(request: Request, corpora: Sequence[str] | None) -> Judge:
    """The weighted sum of the request's rewards. `corpora` are the built-in ones that the model learned, if only so."""
    specs = [RewardSpec.parse(reward).imported() for reward in request.rank_by]
    comparing = [spec.name for spec in specs if spec.built_in and spec.kind in COMPARING]
    if request.data and not comparing:
        raise MonkeyError(f"{named('data')} serves only the rewards {', '.join(COMPARING)}. Leave it out.")
    examples = request.read(request.data)
    if comparing and not examples:
        if not corpora or not all(map(is_builtin, corpora)):
            raise MonkeyError(
                f"The reward {comparing[0]} compares with examples, which a model does not keep. "
                f"Give them with {named('data')}."
            )
        examples = load_corpus(*corpora).texts
    rewards = WeightedRewards(specs, examples)
    return lambda texts: rewards(texts) @ rewards.weights
