"""The plain ways to do each job, against which the benchmarks are timed. They use torch's own layers in float32."""

import random
import time
from collections.abc import Callable, Iterator, Sequence

import fastchrf
import numpy as np
import torch
from nltk.translate.chrf_score import sentence_chrf
from torch import Tensor, nn
from torch.nn import functional as F

from hf_monkey import Monkey
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import BOS, EOS, NEVER, PAD, UNK

State = tuple[Tensor, Tensor] | None


class PlainLstm(nn.Module):
    def __init__(self, vocab: int, embedding: int, hidden: int, dense: Sequence[int] = (), dropout: float = 0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab, embedding) if embedding else nn.Embedding.from_pretrained(torch.eye(vocab))
        self.lstm = nn.LSTM(embedding or vocab, hidden, batch_first=True)
        layers: list[nn.Module] = [nn.Dropout(dropout)]
        for before, size in zip([hidden, *dense], dense, strict=False):
            layers += [nn.Linear(before, size), nn.ReLU(), nn.Dropout(dropout)]
        self.head = nn.Sequential(*layers, nn.Linear([hidden, *dense][-1], vocab))
        self.head[-1].bias.data[[PAD, BOS, UNK]] = NEVER
        self.start: Tensor | None = None

    @classmethod
    def like(cls, monkey: Monkey) -> "PlainLstm":
        """With the same weights, and so the same distribution."""
        config, body = monkey.model.config, monkey.model.model
        plain = cls(config.vocab_size, config.embedding_size, config.hidden_size, config.dense_sizes)
        ours = [body.embedding, body.lstm, *body.dense, monkey.model.lm_head]
        for new, old in zip(plain.parameters(), (p for part in ours for p in part.parameters()), strict=True):
            new.data.copy_(old)
        plain.start = body.start.detach()
        return plain.to(monkey.model.device).eval()

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def forward(self, tokens: Tensor, state: State = None) -> tuple[Tensor, State]:
        """Without a `state`, the first of `tokens` [batch, time] is the start token."""
        if state is None and self.start is not None:
            outputs = self.start.expand(len(tokens), 1, -1)
            state = (self.start.new_zeros(1, len(tokens), len(self.start)),) * 2
            if tokens.shape[1] > 1:
                rest, state = self.lstm(self.embedding(tokens[:, 1:]), state)
                outputs = torch.cat([outputs, rest], 1)
        else:
            outputs, state = self.lstm(self.embedding(tokens), state)
        return self.head(outputs), state


@torch.no_grad()
def plain_batch(model: PlainLstm, prefix: Tensor, steps: int, stop_early: bool) -> Tensor:
    """Read `prefix` [batch, time], then step every row. What follows a row's end becomes padding."""
    tokens, state, columns, ended = prefix, None, [], (prefix == EOS).any(1)
    for _ in range(steps):
        logits, state = model(tokens, state)
        tokens = torch.multinomial(logits[:, -1].softmax(-1), 1)
        columns.append(tokens[:, 0].masked_fill(ended, PAD))
        ended = ended | (tokens[:, 0] == EOS)
        if stop_early and ended.all():
            break
    return torch.cat([prefix[:, 1:], torch.stack(columns, 1)], 1)


def plain_sampling(model: PlainLstm, alphabet: Alphabet, n: int, limit: int) -> list[str]:
    starts = torch.full((n, 1), BOS, device=model.device).split(1024)
    return [text for start in starts for text in alphabet.decode(plain_batch(model, start, limit, stop_early=True))]


@torch.no_grad()
def plain_scoring(model: PlainLstm, alphabet: Alphabet, texts: list[str]) -> list[float]:
    encoded, nats = alphabet.encode(texts), []
    for rows in np.array_split(np.arange(len(texts)), -(-len(texts) // 1024)):
        nats += token_nats(model, encoded.padded(rows)).sum(1).tolist()
    return nats


def token_nats(model: Callable[[Tensor], tuple[Tensor, object]], tokens: Tensor) -> Tensor:
    logits = model(F.pad(tokens[:, :-1], (1, 0), value=BOS))[0]
    return F.cross_entropy(logits.flatten(0, 1), tokens.flatten(), ignore_index=PAD, reduction="none").view_as(tokens)


def posts_step(model: PlainLstm, optimizer: torch.optim.Optimizer, alphabet: Alphabet, lines: list[str]) -> None:
    """REINFORCE one sample and one character at a time, with NLTK's chrF against 100 lines for each."""
    log_likelihoods, rewards = [], []
    for _ in range(256):
        token, state, total, written = torch.tensor([[BOS]]), None, torch.zeros(()), []
        while len(written) < 60 and token.item() != EOS:
            logits, state = model(token, state)
            log_probs = logits[0, 0].log_softmax(0)
            token = torch.multinomial(log_probs.exp(), 1)[None]
            total = total + log_probs[token.item()]
            written.append(token)
        (text,) = alphabet.decode(torch.cat(written, 1))
        options = {"min_len": 2, "max_len": 6, "beta": 1.0, "ignore_whitespace": False}
        rewards.append(np.mean([sentence_chrf(line, text, **options) for line in random.choices(lines, k=100)]))
        log_likelihoods.append(total)
    _descend(optimizer, -(torch.tensor(rewards - np.mean(rewards)) * torch.stack(log_likelihoods)).mean())


def fast_chrf(texts: list[str], lines: list[str]) -> Tensor:
    scores = fastchrf.pairwise_chrf([texts], [lines], char_order=6, beta=1.0, remove_whitespace=False)
    return torch.tensor(scores[0]).mean(1) / 100


def batched_step(model: PlainLstm, optimizer: torch.optim.Optimizer, alphabet: Alphabet, lines: list[str]) -> None:
    tokens = plain_batch(model, torch.full((256, 1), BOS, device=model.device), 60, stop_early=False)
    rewards = fast_chrf(alphabet.decode(tokens), random.choices(lines, k=100)).to(model.device)
    _descend(optimizer, ((rewards - rewards.mean()) * token_nats(model, tokens).sum(1)).mean())


def mle_step(model: PlainLstm, optimizer: torch.optim.Optimizer, tokens: Tensor) -> None:
    _descend(optimizer, token_nats(model, tokens).sum() / (tokens != PAD).sum())


def seqgan_step(
    model: PlainLstm, head: nn.Module, optimizers: Sequence[torch.optim.Optimizer], real: Tensor, limit: int
) -> None:
    """SeqGAN at its cheapest: the CNN's verdict on each whole sample, with no rollouts, and one step for each side."""
    tokens = plain_batch(model, torch.full((len(real), 1), BOS, device=model.device), limit, stop_early=True)
    logits = head(tokens)
    rewards = logits.detach().sigmoid()
    _descend(optimizers[0], ((rewards - rewards.mean()) * token_nats(model, tokens).sum(1)).mean())
    _descend(optimizers[1], F.softplus(logits).mean() + F.softplus(-head(real)).mean())


@torch.no_grad()
def plain_rollouts(model: PlainLstm, head: nn.Module, tokens: Tensor, n: int) -> Tensor:
    """For each rollout and each prefix length: read the prefix again, sample to the full length, score the batch."""
    length = tokens.shape[1]
    values = torch.zeros(tokens.shape)
    for _ in range(n):
        for given in range(1, length + 1):
            prefix = F.pad(tokens[:, :given], (1, 0), value=BOS)
            texts = plain_batch(model, prefix, length - given, stop_early=False) if given < length else tokens
            inputs = head.embedding(texts).mT
            features = torch.cat([conv(inputs).relu().amax(2) for conv in head.filters], 1)
            gate, changed = head.highway(features).chunk(2, dim=1)
            values[:, given - 1] += head.output(torch.lerp(features, changed.relu(), gate.sigmoid()))[:, 0].sigmoid()
    return values / n


def fake_words_procedure(train: list[str], test: list[str]) -> tuple[float, float]:
    """One word for each Adam step, as many steps as there are words. Returns the seconds and the test loss."""
    alphabet = Alphabet().extended(train)
    model, encoded = PlainLstm(alphabet.vocab_size, 0, 128, [128, 128], 0.2), alphabet.encode(train)
    optimizer, start = torch.optim.Adam(p for p in model.parameters() if p.requires_grad), time.perf_counter()
    for word in np.random.randint(len(train), size=(len(train), 1)):
        _descend(optimizer, token_nats(model, encoded.padded(word)).mean())
    elapsed, test = time.perf_counter() - start, alphabet.known(test)
    return elapsed, sum(plain_scoring(model.eval(), alphabet, test)) / len(alphabet.encode(test).ids)


class Transformer(nn.Module):
    """makemore's default shape: 4 pre-norm layers, 4 heads, width 64."""

    def __init__(self, vocab: int, length: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocab, 64), nn.Embedding(length, 64)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(64, 4, 256, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(4)
        )
        self.output = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, vocab, bias=False))

    def forward(self, tokens: Tensor) -> tuple[Tensor, None]:
        states = self.tokens(tokens) + self.places.weight[: tokens.shape[1]]
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1])
        for layer in self.layers:
            states = layer(states, mask, is_causal=True)
        return self.output(states), None


def makemore(train: list[str], test: list[str]) -> Iterator[tuple[float, float]]:
    """The seconds spent on training, and the test loss, after every 500 steps."""
    alphabet = Alphabet().extended(train + test)
    tokens = alphabet.encode(train + test).padded(np.arange(len(train) + len(test)))
    seen, unseen = tokens[: len(train)], tokens[len(train) :]
    model, spent = Transformer(alphabet.vocab_size, tokens.shape[1]), 0.0
    optimizer = torch.optim.AdamW(model.parameters(), 5e-4, betas=(0.9, 0.99), weight_decay=0.01)
    while True:
        start = time.perf_counter()
        for _ in range(500):
            batch = seen[torch.randint(len(seen), (32,))]
            _descend(optimizer, token_nats(model, batch).sum() / (batch != PAD).sum())
        spent += time.perf_counter() - start
        with torch.no_grad():
            loss = float(token_nats(model, unseen).sum() / (unseen != PAD).sum())
        yield spent, loss


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
