"""The character n-gram model: interpolated tables, read through the same interface as the LSTM."""

import torch
from torch import Tensor, nn

from .network import GeneratorNetwork, State, labels_in_force
from .specs import NEVER, MarkovSpec


class MarkovNetwork(GeneratorNetwork):
    """P(token | context) = weight(context, token) + backoff(context) * P(token | context less its oldest token).

    Contexts form a tree that grows toward the past. Context 0 is the empty one, and a longer one has the key
    `shorter context * vocab_size + oldest token`; its number is the place of that key in the sorted `keys`. Its
    n-grams are `offsets[context]` to `offsets[context + 1]` of `tokens` and `weights`. No context reaches past a
    start token. Each label has a tree of its own after that of all examples, from the empty context `roots[label]`.

    The state is the last `order - 1` tokens as the tables have them, the last as it was read, and the label in force.
    """

    config: MarkovSpec
    keys: Tensor
    offsets: Tensor
    tokens: Tensor
    roots: Tensor

    def build(self) -> None:
        super().build()
        config = self.config
        self.register_buffer("keys", torch.zeros(config.num_contexts, dtype=torch.int64))
        self.register_buffer("offsets", torch.zeros(config.num_contexts + 1, dtype=torch.int64))
        self.register_buffer("tokens", torch.zeros(config.num_ngrams, dtype=torch.int32))
        self.weights = nn.Parameter(torch.zeros(config.num_ngrams), requires_grad=False)
        self.backoffs = nn.Parameter(torch.zeros(config.num_contexts), requires_grad=False)
        self.unigrams = nn.Parameter(torch.zeros(config.vocab_size), requires_grad=False)
        if config.labels:
            self.register_buffer("roots", torch.zeros(len(config.labels) + 1, dtype=torch.int64))

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        config, (time, batch) = self.config, tokens.shape
        past, last, label = state or (tokens.new_zeros(batch, config.order - 1), *tokens.new_zeros(2, batch))
        plain, in_force = labels_in_force(tokens, label, config.vocab_size)
        if self.casing:
            plain = self.casing.swapped(plain, torch.cat([last[None], tokens[:-1]]))
        history = torch.cat([past.T, plain])
        probs = self._probs(history, tokens.new_zeros(time * batch))
        if config.labels:
            probs.lerp_(self._probs(history, self.roots[in_force.flatten()]), config.label_share)
        # The clamp keeps `log` off its slow path for zeros; the special tokens then get their own logit.
        logits = probs.clamp_(min=1e-37).log_().masked_fill_(self.unigrams == 0, NEVER)
        logits = logits.view(time, batch, config.vocab_size)
        return self.casing(logits, tokens) if self.casing else logits, (history[time:].T, tokens[-1], in_force[-1])

    def _probs(self, history: Tensor, context: Tensor) -> Tensor:
        """The distribution after each of the last tokens of `history`, in the tree whose root is its `context`."""
        reach, vocab, size = self.config.order - 1, self.config.vocab_size, len(context)
        rows = torch.arange(size, device=history.device)
        found = [(rows, context)]
        for back in range(reach):
            key = context * vocab + history[reach - back :].flatten()[rows]
            context = torch.searchsorted(self.keys, key).clamp_(max=len(self.keys) - 1)
            known = self.keys[context] == key
            rows, context = rows[known], context[known]
            found.append((rows, context))

        probs = self.weights.new_zeros(size, vocab)
        left = self.weights.new_ones(size)  # what the longer contexts leave to the shorter ones
        for rows, context in reversed(found):
            first = self.offsets[context]
            counts = self.offsets[context + 1] - first
            owner = torch.repeat_interleave(counts)
            ngram = torch.arange(len(owner), device=owner.device) + (first - counts.cumsum(0) + counts)[owner]
            row = rows[owner]
            probs.view(-1).index_add_(0, row * vocab + self.tokens[ngram], left[row] * self.weights[ngram])
            left[rows] *= self.backoffs[context]
        return probs.addr_(left, self.unigrams)
