"""From a request to its texts: the stepper, the wish, the filters and the ranking, put together."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import torch

from hf_monkey.sampling.casing import Casing
from hf_monkey.sampling.filters import Filter, filters_for
from hf_monkey.sampling.labels import opener_of
from hf_monkey.sampling.leaning import LeaningStepper
from hf_monkey.sampling.lexicon import Lexicon, LexiconStepper
from hf_monkey.sampling.ranking import best_of, reward_judge
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.sampler import PATIENCE, Sampler
from hf_monkey.sampling.stepper import stepper_for

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey


def batches_for(monkey: "Monkey", request: Request, patience: int = PATIENCE) -> Iterator[list[str]]:
    sampler = sampler_for(monkey, request, patience)
    if request.rank_by:
        return best_of(sampler, reward_judge(request, monkey.record.corpora), request.n, request.pool)
    return sampler.batches(request.n)


def sampler_for(monkey: "Monkey", request: Request, patience: int = PATIENCE) -> Sampler:
    alphabet, casing = monkey.alphabet, Casing(monkey.alphabet.chars)
    stepper = stepper_for(monkey.model.eval())
    logits, _ = stepper.start(openers=torch.tensor([opener_of(stepper.config, request.label)]))
    first = logits[0].softmax(-1)
    request = replace(request, **asdict(casing.wish(request.wish, first)))
    filters = filters_for(request, monkey.fingerprints, alphabet.chars)
    if request.like:
        stepper = LeaningStepper(stepper, alphabet.encode([casing.opening(text, first) for text in request.like]))
    if request.lexicon:
        lexicon = Lexicon(request.read(request.lexicon), alphabet)
        lexicon.check_prefix(request.prefix)
        stepper = LexiconStepper(stepper, lexicon)
        if stepper.config.ends_at_longest:
            filters.append(Filter("end in mid-word", lambda texts: (lexicon.holds(text.split()[-1]) for text in texts)))
    return Sampler(stepper, alphabet, request, filters, patience)
