"""Train the Markov model."""

from dataclasses import replace

from hf_monkey.models import MonkeyMarkovForCausalLM
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.runs.data import Data, Examples
from hf_monkey.sampling.scoring import loss_on

SPREADS = (0.0, 0.5, 1.0)
LARGE = 2_000_000  # tokens, past which trying each way to discount would take longer than it is worth


def train_markov(data: Data, order: int, own_held_out: bool) -> tuple[MonkeyMarkovForCausalLM, float]:
    """The model and its held-out loss.

    The held-out examples choose the discounts. If they are a part of the corpus, the final model counts them too,
    and the loss is that of the model without them.
    """
    spreads, seen, held_out = SPREADS if len(data.train.ids) < LARGE else [0.5], data.examples, data.held_out
    loss, spread = min((loss_on(fit_markov(data, order, spread), data.validation), spread) for spread in spreads)
    both = Examples([*seen.texts, *held_out.texts], [*(seen.labels or ()), *(held_out.labels or ())])
    return fit_markov(replace(data, examples=both) if own_held_out else data, order, spread), loss


def fit_markov(data: Data, order: int, spread: float) -> MonkeyMarkovForCausalLM:
    model = fit_kneser_ney(data.train, data.alphabet.vocab_size, order, spread, list(data.label_counts), data.casing())
    model.config.token_counts = data.token_counts()
    return model
