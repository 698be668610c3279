"""The discriminator in training, and what both kinds of SeqGAN do with it."""

import math

import numpy as np
import regex
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models import MonkeyDiscriminatorConfig, MonkeyForSequenceClassification
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.modeling_discriminator import PooledHead
from hf_monkey.models.network import keeps_shapes
from hf_monkey.models.specs import FIRST_CHAR, PAD
from hf_monkey.runs.judge import Judge
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import SeqganSettings
from hf_monkey.training.learner import Learner
from hf_monkey.training.policy import Batch, LogProbs

TOLERATED_RISE = 1.0  # nats that the held-out loss may rise by before the run counts as diverged
UNSEEN = 0.16  # the odds that a letter is right where no example has it
MOST_COUNTED = 1_000_000  # characters
_LETTER = regex.compile(r"[\p{L}\p{M}]")


class Discriminator:
    """The pooled head judges a text, and the position head each character. Each has its own logistic loss."""

    def __init__(self, run: Run, held_out: Batch, settings: SeqganSettings) -> None:
        self.run, self.held_out, self.by_character = run, held_out, settings.feedback == "characters"
        run.reseed(1, shared=True)
        model = _new_model(held_out.alphabet, settings)
        self.model = run.checkpoint.keep("discriminator", model.to(run.world.device))
        self.pooled, self.positions = model.pooled, model.positions
        kind = torch.optim.Adagrad if settings.discriminator_optimizer == "adagrad" else torch.optim.Adam
        pooled = kind(self.pooled.parameters(), settings.discriminator_learning_rate)
        self.pooled_optimizer = run.optimizer("pooled optimizer", pooled)
        tables = torch.optim.Adam(self.positions.parameters(), settings.table_learning_rate, fused=True)
        self.table_optimizer = run.optimizer("table optimizer", tables, clip=math.inf)

    def realness(self, tokens: Tensor) -> Tensor:
        with self.run.autocast():
            return realness(self.pooled, tokens)

    def learn_texts(self, real: Batch, generated: Batch) -> None:
        """One step of the pooled head on -log D(real) - log(1 - D(generated))."""
        examples, samples = map(_rounded_up, (real.tokens, generated.tokens))
        self.pooled.train()
        with self.run.autocast():
            loss = F.softplus(-self.pooled(examples)).sum() + F.softplus(self.pooled(samples)).sum()
        self.pooled.eval()
        self.pooled_optimizer.descend(loss, len(real) + len(generated))

    def position_logits(self, batch: Batch) -> Tensor:
        """The position head's logit [tokens, vocab] for every character that could stand at each place."""
        return self._logits_after(self._contexts(batch))

    def learn_characters(self, real: Batch, generated: LogProbs) -> None:
        """One step of the position head on the same loss at each place.

        The generated side is not just the characters that were drawn, but all that could have been, weighted by
        their probabilities. That finds a wrong turn long before it is drawn. Its gradient, probability * D, is
        added by hand, since autograd would build a table-sized tensor for each window.
        """
        head, contexts = self.positions, self._contexts(generated.batch)
        (F.softplus(-head(real.tokens)) * real.mask).sum().backward()
        assert head.tables.grad is not None
        self._add(head.tables.grad, contexts, generated.probs.detach() * self._logits_after(contexts).sigmoid_())
        # Adam is to see the sum: a rare window's gradient would vanish beside its epsilon in a mean.
        self.table_optimizer.step(count=0)

    @torch.no_grad()
    def start_from_counts(self, policy: Learner) -> None:
        """Set the word window to its log odds, which gradients would need hundreds of steps to find for rare words.

        They compare how often a letter follows in the examples with how often the generator would write it there.
        """
        head, corpus, world = self.positions, policy.corpus, self.run.world
        counts = torch.zeros(2, *head.tables.shape, device=world.device)
        rows = np.arange(len(corpus))[:: len(corpus.ids) // MOST_COUNTED + 1][world.rank :: world.size]
        for start in range(0, len(rows), policy.batch_size):
            real = policy.batch_of(corpus, rows[start : start + policy.batch_size])
            contexts = self._contexts(real)
            self._add(counts[0], contexts, F.one_hot(real.unpadded(real.tokens), head.vocab).float())
            self._add(counts[1], contexts, policy.log_probs(real).probs)
        seen, expected = world.sum(counts[:, -1].contiguous())
        head.tables[-1] = ((seen + UNSEEN * expected + 1e-6) / ((1 + UNSEEN) * expected + 1e-6)).log().clamp(max=0)

    @torch.no_grad()
    def accuracy(self, generated: Batch) -> dict[str, float]:
        """Of the head that gives the rewards, on held-out examples and on samples that it has not learned from."""
        shares = []
        for batch in (self.held_out, generated):
            tokens = batch.tokens
            says_real = self.positions(tokens)[batch.mask] > 0 if self.by_character else self.realness(tokens) > 0.5
            shares.append(self.run.world.mean(says_real.sum(), len(says_real)))
        return {"discriminator_accuracy": (shares[0] + 1 - shares[1]) / 2, "accuracy_on_real": shares[0]}

    def calibrate(self, generated: Tensor) -> None:
        """Weigh the two heads for the saved verdict, on held-out examples, as both know the rest by heart."""
        with torch.no_grad():
            real_opinions, generated_opinions = (
                torch.cat([self.model.opinions(part)[0] for part in tokens.split(64)])
                for tokens in (self.held_out.tokens, generated)
            )
        verdict = self.model.verdict
        optimizer = torch.optim.LBFGS(verdict.parameters(), max_iter=50, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            total = F.softplus(-verdict(real_opinions)).mean() + F.softplus(verdict(generated_opinions)).mean()
            total = total + 1e-4 * verdict.weight.square().sum()
            total.backward()
            return total

        optimizer.step(loss)

    def _contexts(self, batch: Batch) -> Tensor:
        return batch.unpadded(self.positions.contexts(batch.tokens))

    def _add(self, tables: Tensor, contexts: Tensor, values: Tensor) -> None:
        """Add `values` [tokens, vocab] to the entry of each character after each of the `contexts`."""
        head = self.positions
        everything = torch.arange(head.vocab, device=contexts.device)
        for starts, offsets in zip(contexts.T, [everything] * len(head.widths) + [head.letters], strict=True):
            tables.view(-1).index_add_(0, (starts[:, None] + offsets).flatten(), values.flatten())

    @torch.no_grad()
    def _logits_after(self, contexts: Tensor) -> Tensor:
        head = self.positions
        runs = head.tables.flatten().unfold(0, head.vocab, 1)
        *windows, word = (runs.index_select(0, starts) for starts in contexts.T)
        return sum(windows, word.index_select(1, head.letters))


@torch.no_grad()
def realness(head: PooledHead, tokens: Tensor) -> Tensor:
    """The pooled head's P(real) for each text. On a CPU, texts of like length are judged together."""
    if keeps_shapes(tokens.device):
        return torch.cat([head(part) for part in tokens.split(max(2**17 // tokens.shape[1], 1))]).sigmoid()
    sizes, order = (tokens != PAD).sum(1).sort(descending=True)
    logits, done = torch.empty(len(tokens), device=tokens.device), 0
    while done < len(tokens):
        width = int(sizes[done])
        rows = order[done : done + max(4096 // width, 1)]
        logits[rows] = head(tokens[rows, :width])
        done += len(rows)
    return logits.sigmoid()


def pretrain(run: Run, policy: Learner, discriminator: Discriminator, settings: SeqganSettings) -> None:
    """Teach both heads to tell the examples from the samples of the MLE model."""
    pool = settings.discriminator_pool
    for step in run.steps("discriminator", settings.discriminator_steps, share=0.2):
        random = run.reseed(2, 0, step.index % pool) if pool else step.random  # the same seed draws a batch again
        real, generated = policy.examples(random), policy.sample()
        if step.reports:
            run.log.add(discriminator.accuracy(generated))
        discriminator.learn_texts(real, generated)
        discriminator.learn_characters(real, policy.pretrained.log_probs(generated))


def tolerated_loss(run: Run, policy: Learner) -> float:
    return run.monitor.held_out_loss(policy.pretrained.model) + TOLERATED_RISE


def extra_rewards(judge: Judge, batch: Batch) -> tuple[Tensor, dict[str, float]]:
    """What any other rewards, such as chrF, add for each text, less their mean; and their figures for the log."""
    if not len(judge.weights):
        return torch.zeros(len(batch), device=batch.tokens.device), {}
    judged = judge(batch.texts, batch.whole)
    totals = judged.parts @ judge.weights
    return torch.from_numpy((totals - totals.mean())[judged.mine]).to(batch.tokens.device), judge.figures(judged)


def _rounded_up(tokens: Tensor) -> Tensor:
    """With more padding, up to one of a few widths: oneDNN keeps megabytes of kernels for each that it has seen."""
    width = tokens.shape[1]
    return F.pad(tokens, (0, -width % 2 ** max(width.bit_length() - 3, 0)), value=PAD)


def _new_model(alphabet: Alphabet, settings: SeqganSettings) -> MonkeyForSequenceClassification:
    config = MonkeyDiscriminatorConfig(
        vocab_size=alphabet.vocab_size,
        embedding_size=settings.discriminator_embedding_size,
        filter_widths=settings.filter_widths,
        filter_counts=settings.filter_counts,
        highway=settings.highway,
        dropout=settings.discriminator_dropout,
        window_widths=sorted(set(settings.window_widths)),
    )
    model = MonkeyForSequenceClassification(config).eval()
    if settings.word_window:  # a letter is known by the first character with the same lower case
        first: dict[str, int] = {}
        for token, char in enumerate(alphabet.chars, FIRST_CHAR):
            model.positions.letters[token] = first.setdefault(char.lower(), token) if _LETTER.match(char) else 0
    return model
