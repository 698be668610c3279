"""Train the Markov model."""

from hf_monkey.models import MonkeyMarkovForCausalLM
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.sampling.scoring import loss_on
from hf_monkey.training.data import Data

SPREADS = (0.0, 0.5, 1.0)
LARGE = 2_000_000  # tokens, past which trying each way to discount would take longer than it is worth


def train_markov(data: Data, order: int, own_held_out: bool) -> tuple[MonkeyMarkovForCausalLM, float]:
    """The model and its held-out loss.

    The held-out examples choose the discounts. If they are a part of the corpus, the final model counts them too,
    and the loss is that of the model without them.
    """
    alphabet, held_out = data.alphabet, data.alphabet.encode(data.held_out)

    def loss_with(spread: float) -> float:
        return loss_on(fit_kneser_ney(data.train, alphabet.vocab_size, order, spread), held_out)

    loss, spread = min((loss_with(spread), spread) for spread in (SPREADS if len(data.train.ids) < LARGE else [0.5]))
    texts = alphabet.encode([*data.texts, *data.held_out]) if own_held_out else data.train
    model = fit_kneser_ney(texts, alphabet.vocab_size, order, spread)
    model.config.token_counts = data.token_counts()
    return model, loss
