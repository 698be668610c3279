"""Train the Markov model."""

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
    vocab, labels, seen, held_out = data.alphabet.vocab_size, list(data.label_counts), data.examples, data.held_out

    def loss_with(spread: float) -> float:
        return loss_on(fit_kneser_ney(data.train, vocab, order, spread, labels), data.validation)

    loss, spread = min((loss_with(spread), spread) for spread in (SPREADS if len(data.train.ids) < LARGE else [0.5]))
    both = Examples([*seen.texts, *held_out.texts], [*(seen.labels or ()), *(held_out.labels or ())])
    texts = data.encode(both) if own_held_out else data.train
    model = fit_kneser_ney(texts, vocab, order, spread, labels)
    model.config.token_counts = data.token_counts()
    return model, loss
