"""The discriminator in training: one update for each of its heads, and the rewards that they give."""

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models import MonkeyDiscriminatorConfig, MonkeyForSequenceClassification
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.configuration_monkey import FIRST_CHAR, PAD
from hf_monkey.training.run import Run


class Adversary:
    def __init__(self, run: Run, alphabet: Alphabet) -> None:
        s, self.run = run.settings, run
        config = MonkeyDiscriminatorConfig(
            vocab_size=alphabet.vocab_size,
            embedding_size=s.discriminator_embedding_size,
            filter_widths=s.filter_widths,
            filter_counts=s.filter_counts,
            highway=s.highway,
            dropout=s.discriminator_dropout,
            window_widths=sorted(set(s.window_widths)),
        )
        run.seed(1, shared=True)
        model = MonkeyForSequenceClassification(config).eval()
        model.positions.letters.copy_(letters_of(alphabet) * s.word_window)
        self.model = run.keep("discriminator", model.to(run.team.device))
        self.pooled, self.positions = model.pooled, model.positions
        kind = torch.optim.Adagrad if s.discriminator_optimizer == "adagrad" else torch.optim.Adam
        self.pooled_optimizer = run.keep(
            "pooled optimizer", kind(self.pooled.parameters(), s.discriminator_learning_rate)
        )
        adam = torch.optim.Adam(self.positions.parameters(), s.table_learning_rate, fused=True)
        self.table_optimizer = run.keep("table optimizer", adam)

    def learn_texts(self, real: Tensor, generated: Tensor) -> None:
        """One step of the pooled head on the logistic loss."""
        self.pooled.train()
        with self.run.autocast():
            loss = F.softplus(-self.pooled(real)).sum() + F.softplus(self.pooled(generated)).sum()
        self.pooled.eval()
        self.run.descend(self.pooled_optimizer, loss, len(real) + len(generated))

    @torch.no_grad()
    def realness(self, tokens: Tensor) -> Tensor:
        """The pooled head's P(real) for each text. Texts of like length are judged together."""
        sizes, order = (tokens != PAD).sum(1).sort(descending=True)
        logits, done = torch.empty(len(tokens), device=tokens.device), 0
        with self.run.autocast():
            while done < len(tokens):
                width = int(sizes[done])
                rows = order[done : done + max((4096 if tokens.is_cpu else 2**17) // width, 1)]
                logits[rows] = self.pooled(tokens[rows, :width])
                done += len(rows)
        return logits.sigmoid()

    @torch.no_grad()
    def choices(self, contexts: Tensor) -> Tensor:
        """The causal head's logit [tokens, vocab] for every character that could follow each of the `contexts`."""
        head = self.positions
        runs = head.tables.flatten().unfold(0, head.vocab, 1)
        *windows, word = (runs.index_select(0, starts) for starts in contexts.T)
        return sum(windows, word.index_select(1, head.letters))

    def learn_characters(self, real: Tensor, generated: Tensor, probs: Tensor) -> None:
        """One step of the causal head on the logistic loss at each position.

        The generated side is not just the characters that were drawn, but all that could have been, weighted by
        their `probs` [tokens, vocab]. That finds a wrong turn long before it is drawn.
        """
        head, contexts = self.positions, self.positions.contexts(generated)
        F.softplus(-head(real)[real != PAD]).sum().backward()
        assert head.tables.grad is not None
        grad, slopes = head.tables.grad.view(-1), (probs * self.choices(contexts).sigmoid_()).flatten()
        everything = torch.arange(head.vocab, device=real.device)
        for starts, offsets in zip(contexts.T, [everything] * len(head.widths) + [head.letters], strict=True):
            grad.index_add_(0, (starts[:, None] + offsets).flatten(), slopes)
        # Adam is to see the sum: a rare window's gradient would vanish beside its epsilon in a mean.
        self.run.descend(self.table_optimizer, None, 0, clip=float("inf"))

    def calibrate(self, real: Tensor, generated: Tensor) -> None:
        """Weigh the two heads for the final verdict. `real` must be held out, as both know the rest by heart."""
        with torch.no_grad():
            sides = [
                torch.cat([self.model.opinions(part)[0] for part in texts.split(64)]) for texts in (real, generated)
            ]
        verdict = self.model.verdict
        optimizer = torch.optim.LBFGS(verdict.parameters(), max_iter=50, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            total = F.softplus(-verdict(sides[0])).mean() + F.softplus(verdict(sides[1])).mean()
            (total := total + 1e-4 * verdict.weight.square().sum()).backward()
            return total

        optimizer.step(loss)


def letters_of(alphabet: Alphabet) -> Tensor:
    """For each token, the id of the first character with the same lower case, or 0 if it is no letter."""
    first: dict[str, int] = {}
    ids = [first.setdefault(c.lower(), i) if c.isalpha() else 0 for i, c in enumerate(alphabet.chars, FIRST_CHAR)]
    return torch.tensor([0] * FIRST_CHAR + ids)
