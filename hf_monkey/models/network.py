"""What the generators' networks share. A network is a model's weights and arithmetic, and needs only torch."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn

from .specs import BOS, GeneratorSpec

# Each tensor has one row for each text. All zeros is the state before anything was read.
State = tuple[Tensor, ...]

UNSEEN_CASE = -10.0  # the log-odds of a letter in a case that never followed the token before it
FLEXIBLE_DEVICES = ("cpu",)


def keeps_shapes(device: torch.device) -> bool:
    """Whether no shape or branch should depend on the data, though on a CPU that saves arithmetic.

    A GPU works behind the program, which would have to wait for it to learn each value.
    """
    return device.type not in FLEXIBLE_DEVICES


class Casing(nn.Module):
    """Lets a model write a letter in its usual case as if it were small, and one in the other case as a capital.

    To the model, "Anna" is then "anna", "McDonald" is "mcDonald", and "de Vries" is "De vries". Which case is usual
    depends on the token before, a label's start token included.
    """

    twins: Tensor  # [vocab]: the id of the same letter in the other case, or the token's own
    capitals: Tensor  # [vocab]: whether a token is a capital
    swaps: Tensor  # [vocab + labels]: whether capitals are usual after a token
    log_odds: Tensor  # [vocab + labels]: of the other case after a token

    def __init__(self, vocab_size: int, labels: int) -> None:
        super().__init__()
        self.register_buffer("twins", torch.zeros(vocab_size, dtype=torch.int64))
        self.register_buffer("capitals", torch.zeros(vocab_size, dtype=torch.bool))
        self.register_buffer("swaps", torch.zeros(vocab_size + labels, dtype=torch.bool))
        self.register_buffer("log_odds", torch.zeros(vocab_size + labels))

    def forward(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """The model's own `logits` [..., vocab] after `tokens` [...], to those of the characters as written."""
        logits = torch.addcmul(logits, self.log_odds[tokens][..., None], self.capitals.to(logits.dtype))
        return torch.where(self.swaps[tokens][..., None], logits[..., self.twins], logits)

    def swapped(self, tokens: Tensor, before: Tensor) -> Tensor:
        """`tokens` as the model has them, given the token `before` each."""
        return torch.where(self.swaps[before], self.twins[tokens], tokens)

    def usual(self, tokens: Tensor, opener: int = BOS) -> Tensor:
        """The `tokens` [time] of one text, with every letter in its usual case."""
        written = [opener]
        for token in tokens.tolist():
            written.append(token if self.capitals[token] == self.swaps[written[-1]] else int(self.twins[token]))
        return tokens.new_tensor(written[1:])

    def resized(self, vocab_size: int) -> "Casing":
        """The casing for a vocabulary that was lengthened or cut at its end."""
        old_size = len(self.twins)
        casing, kept = Casing(vocab_size, len(self.swaps) - old_size), min(vocab_size, old_size)
        casing.to(self.log_odds.device, self.log_odds.dtype)
        torch.arange(vocab_size, out=casing.twins)
        casing.twins[:kept] = self.twins[:kept].where(self.twins[:kept] < kept, casing.twins[:kept])
        casing.capitals[:kept] = self.capitals[:kept]
        casing.log_odds.fill_(UNSEEN_CASE)
        for new, old in ((casing.swaps, self.swaps), (casing.log_odds, self.log_odds)):
            new[:kept], new[vocab_size:] = old[:kept], old[old_size:]
        return casing


@dataclass(frozen=True)
class LstmTables:
    """An LSTM's weights with every product that can be worked out beforehand. Label 0 is the plain start token's.

    gates = token_gates[token] + label_gates[label] + recurrent @ h, in the order input, forget, cell, output
    features = h + label_features[label], with `start` in the place of h at a start token, where h and c become 0
    logits = layers[-1](... relu(layers[0](features))), each layer being a weight [out, in] and a bias

    A model with a `Casing` passes these logits through it.
    """

    token_gates: Tensor  # [vocab, 4 * hidden]
    label_gates: Tensor  # [1 + labels, 4 * hidden]
    recurrent: Tensor  # [4 * hidden, hidden]
    start: Tensor  # [hidden]
    label_features: Tensor  # [1 + labels, hidden]
    layers: list[tuple[Tensor, Tensor]]


def labels_in_force(tokens: Tensor, before: Tensor | None, vocab_size: int) -> tuple[Tensor, Tensor]:
    """`tokens` [time, batch] with every start token made the plain one, and the label that holds at each of them.

    Label 0 is none, and i + 1 is `config.labels[i]`. The labels `before` [batch] hold until the first start token.
    """
    plain = tokens.where(tokens < vocab_size, BOS)
    named = (tokens - vocab_size + 1).clamp(min=0)
    steps = torch.arange(1, len(tokens) + 1, device=tokens.device)[:, None]
    latest_start = (steps * (plain == BOS)).cummax(0).values
    before = torch.zeros_like(tokens[0]) if before is None else before
    return plain, torch.cat([before[None], named]).gather(0, latest_start)


class Network(nn.Module):
    """Stands alone, made by `of`, or is a base of a `PreTrainedModel`, whose `__init__` calls `build`."""

    config: Any

    @classmethod
    def of(cls, config: GeneratorSpec) -> Self:
        network = cls()
        network.config = config
        network.build()
        return network

    def build(self) -> None:
        """Make the layers that `self.config` asks for."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class GeneratorNetwork(Network):
    """All that sampling and scoring ask of the LSTM or the Markov model."""

    config: GeneratorSpec

    def build(self) -> None:
        config = self.config
        self.casing = Casing(config.vocab_size, len(config.labels)) if config.cased else None

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Read `tokens` [time, batch]; give the logits [time, batch, vocab] of the token after each, and the state.

        A start token clears the state and sets the label, so a row may hold many texts with no padding between.
        """
        raise NotImplementedError

    def read_layers(self, tokens: Tensor, state: State | None = None) -> tuple[list[Tensor], State]:
        """Like `read`, but gives the output of each layer. The last is the logits."""
        logits, state = self.read(tokens, state)
        return [logits], state
