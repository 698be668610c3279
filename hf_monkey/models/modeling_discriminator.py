"""The discriminator: the pooled head, a CNN, judges a whole text, and the position head judges each character."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_monkey import MonkeyDiscriminatorConfig
from .network import keeps_shapes
from .specs import BOS, EOS, PAD

PRIME, MULTIPLIER = 2**31 - 1, 1_103_515_245
LONGEST_WORD = 24  # the word window holds at most this many letters


class PooledHead(nn.Module):
    """The CNN of Yu et al. (2017): filters of several widths, the maximum over time, a highway layer, one logit."""

    def __init__(self, config: MonkeyDiscriminatorConfig) -> None:
        super().__init__()
        size, features = config.embedding_size, sum(config.filter_counts)
        self.embedding = nn.Embedding(config.vocab_size, size, padding_idx=PAD)
        self.filters = nn.ModuleList(
            nn.Conv1d(size, count, width)
            for width, count in zip(config.filter_widths, config.filter_counts, strict=True)
        )
        self.reach = max(config.filter_widths) - 1
        self.highway = nn.Linear(features, 2 * features) if config.highway else None
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(features, 1)

    def forward(self, tokens: Tensor) -> Tensor:
        """`tokens` [texts, time], padded on the right, to the logit [texts] that each is real."""
        # One window ends at each token, and those that end on padding repeat the one before it, so padding is unseen.
        inputs = self.embedding(F.pad(tokens, (self.reach, 0), value=BOS))
        steps = torch.arange(tokens.shape[1], device=tokens.device)
        last = steps.minimum((tokens != PAD).sum(1, keepdim=True) - 1).clamp(min=0)
        windows = (last[..., None] + torch.arange(self.reach + 1, device=tokens.device)).flatten(1)
        windows = windows + torch.arange(len(tokens), device=tokens.device)[:, None] * inputs.shape[1]
        spans = F.embedding(windows, inputs.flatten(0, 1)).view(*tokens.shape, -1)
        pooled = []
        for conv in self.filters:
            assert isinstance(conv, nn.Conv1d)
            weight = conv.weight.transpose(1, 2).flatten(1)
            pooled.append(F.linear(spans[..., -weight.shape[1] :], weight, conv.bias).amax(1))
        features = torch.cat(pooled, 1).relu()
        if self.highway is not None:
            gate, changed = self.highway(features).chunk(2, dim=1)
            features = torch.lerp(features, changed.relu(), gate.sigmoid())
        return self.output(self.dropout(features))[:, 0].float()


class PositionHead(nn.Module):
    """A logit for each character: a sum of table entries, one for each window that ends with it.

    A window's entry is the hash of what precedes the character, plus the character's id. The entries of all the
    characters that could stand at a position are thus neighbours, and judging them all costs little more than one.
    One window reaches back to the start of the word; it sees `letters[token]`, the lower-case id, or 0 for no letter.
    """

    letters: Tensor

    def __init__(self, config: MonkeyDiscriminatorConfig) -> None:
        super().__init__()
        self.widths, self.size, self.vocab = config.window_widths, config.table_size, config.vocab_size
        self.tables = nn.Parameter(torch.zeros(len(self.widths) + 1, self.size + self.vocab))
        self.register_buffer("letters", torch.zeros(self.vocab, dtype=torch.int64))

    def contexts(self, tokens: Tensor) -> Tensor:
        """For each token of `tokens` [texts, time], where its entries start: [texts, time, windows]."""
        reach, time = max(*self.widths, LONGEST_WORD), tokens.shape[1]
        past = F.pad(tokens, (reach, 0), value=BOS)
        hashes, running = [], torch.zeros_like(tokens)
        for back in range(1, max(self.widths)):
            running = (running + past[:, reach - back :][:, :time]) * MULTIPLIER % PRIME
            if back + 1 in self.widths:
                hashes.append(running)
        letters, word, inside = self.letters[past], torch.zeros_like(tokens), torch.ones_like(tokens, dtype=torch.bool)
        for back in range(1, LONGEST_WORD + 1):
            letter = letters[:, reach - back :][:, :time]
            inside &= letter != 0
            if back % 4 == 0 and not keeps_shapes(tokens.device) and not inside.any():
                break
            word = torch.where(inside, (word + letter) * MULTIPLIER % PRIME, word)
        starts = torch.stack([*hashes, word], -1) % self.size
        return starts + torch.arange(len(self.tables), device=tokens.device) * self.tables.shape[1]

    def forward(self, tokens: Tensor) -> Tensor:
        """`tokens` [texts, time], padded on the right, to the logit that each is real: [texts, time], 0 on padding."""
        entries = self.contexts(tokens) + torch.stack([tokens] * len(self.widths) + [self.letters[tokens]], -1)
        logits = self.tables.flatten().gather(0, entries.flatten()).view_as(entries).sum(-1)
        return logits.where(tokens != PAD, 0)


@dataclass
class MonkeyDiscriminatorOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    position_logits: Tensor | None = None


class MonkeyForSequenceClassification(PreTrainedModel):
    """Tells `generated` (label 0) from `real` (label 1) by a weighted sum of what the two heads say."""

    config: MonkeyDiscriminatorConfig

    def __init__(self, config: MonkeyDiscriminatorConfig) -> None:
        super().__init__(config)
        self.pooled = PooledHead(config)
        self.positions = PositionHead(config)
        self.verdict = nn.Linear(2, 1)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if module is self.verdict:
            nn.init.ones_(self.verdict.weight)
            nn.init.zeros_(self.verdict.bias)
        elif isinstance(module, nn.Embedding | nn.Linear | nn.Conv1d):
            module.reset_parameters()
        elif isinstance(module, PositionHead):
            nn.init.zeros_(module.tables)

    def opinions(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """What each head says of the texts [texts, 2], and the logit of each position [texts, time]."""
        position_logits = self.positions(tokens)
        mean = position_logits.clamp(-4, 4).sum(1) / (tokens != PAD).sum(1)
        return torch.stack([self.pooled(tokens), mean], 1), position_logits

    @can_return_tuple
    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, labels: Tensor | None = None, **kwargs: Any
    ) -> MonkeyDiscriminatorOutput:
        """`position_logits` [batch, time] are for each text's characters and then its end, padded on the right."""
        written = input_ids > EOS if attention_mask is None else (input_ids > EOS) & attention_mask.bool()
        tokens = input_ids.where(written, PAD).gather(1, (~written).argsort(dim=1, stable=True))
        tokens = F.pad(tokens, (0, 1), value=PAD).scatter(1, written.sum(1, keepdim=True), EOS)
        opinions, position_logits = self.opinions(tokens)
        logits = F.pad(self.verdict(opinions.to(self.verdict.weight.dtype)), (1, 0))
        loss = None if labels is None else F.cross_entropy(logits, labels)
        return MonkeyDiscriminatorOutput(loss=loss, logits=logits, position_logits=position_logits)


MonkeyForSequenceClassification.register_for_auto_class("AutoModelForSequenceClassification")
