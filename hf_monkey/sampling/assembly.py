"""From a request to its texts: the stepper, the wish, the filters and the ranking, put together."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from hf_monkey.sampling.filters import Filter, filters_for
from hf_monkey.sampling.labels import opener_of
from hf_monkey.sampling.leaning import LeaningStepper
from hf_monkey.sampling.lexicon import Lexicon, LexiconStepper
from hf_monkey.sampling.ranking import best_of, reward_judge
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.respelling import Respelling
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
    model, alphabet = monkey.at_rest(), monkey.alphabet
    stepper = stepper_for(model)
    respelling = Respelling(model, alphabet, opener_of(model.config, request.label))
    if request.wish:
        request = replace(request, **asdict(respelling.wish(request.wish)))
    filters = filters_for(request, monkey.fingerprints, alphabet.chars)
    if request.like:
        stepper = LeaningStepper(stepper, alphabet.encode(list(map(respelling.opening, request.like))))
    if request.lexicon:
        lexicon = Lexicon(request.read(request.lexicon), alphabet)
        lexicon.check_prefix(request.prefix)
        stepper = LexiconStepper(stepper, lexicon)
        if model.config.ends_at_longest:
            filters.append(Filter("end in mid-word", lambda texts: (lexicon.holds(text.split()[-1]) for text in texts)))
    return Sampler(stepper, alphabet, request, filters, patience)
