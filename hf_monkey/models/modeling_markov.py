"""The character n-gram model: interpolated tables, read through the same interface as the LSTM."""

import torch
from torch import Tensor, nn

from .configuration_monkey import NEVER, MonkeyMarkovConfig
from .modeling_recurrent import MonkeyGenerator, State


class MonkeyMarkovForCausalLM(MonkeyGenerator):
    """P(token | context) = weight(context, token) + backoff(context) * P(token | context less its oldest token).

    Contexts form a tree that grows toward the past. Context 0 is the empty one, and a longer one has the key
    `shorter context * vocab_size + oldest token`; its number is the place of that key in the sorted `keys`. Its
    n-grams are `offsets[context]` to `offsets[context + 1]` of `tokens` and `weights`. No context reaches past a
    start token. The state is the last `order - 1` tokens.
    """

    config: MonkeyMarkovConfig
    keys: Tensor
    offsets: Tensor
    tokens: Tensor

    def __init__(self, config: MonkeyMarkovConfig) -> None:
        super().__init__(config)
        self.register_buffer("keys", torch.zeros(config.num_contexts, dtype=torch.int64))
        self.register_buffer("offsets", torch.zeros(config.num_contexts + 1, dtype=torch.int64))
        self.register_buffer("tokens", torch.zeros(config.num_ngrams, dtype=torch.int32))
        self.weights = nn.Parameter(torch.zeros(config.num_ngrams), requires_grad=False)
        self.backoffs = nn.Parameter(torch.zeros(config.num_contexts), requires_grad=False)
        self.unigrams = nn.Parameter(torch.zeros(config.vocab_size), requires_grad=False)
        self.post_init()

    def read(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        time, batch = tokens.shape
        reach, vocab = self.config.order - 1, self.config.vocab_size
        history = torch.cat([state[0].T if state else tokens.new_zeros(reach, batch), tokens])
        rows = torch.arange(time * batch, device=tokens.device)
        context = torch.zeros_like(rows)
        found = []
        for back in range(reach):
            key = context * vocab + history[reach - back :].flatten()[rows]
            context = torch.searchsorted(self.keys, key).clamp_(max=len(self.keys) - 1)
            known = self.keys[context] == key
            rows, context = rows[known], context[known]
            found.append((rows, context))

        probs = self.weights.new_zeros(time * batch, vocab)
        left = self.weights.new_ones(time * batch)  # what the longer contexts leave to the shorter ones
        for rows, context in reversed(found):
            first = self.offsets[context]
            counts = self.offsets[context + 1] - first
            owner = torch.repeat_interleave(counts)
            ngram = torch.arange(len(owner), device=owner.device) + (first - counts.cumsum(0) + counts)[owner]
            row = rows[owner]
            probs.view(-1).index_add_(0, row * vocab + self.tokens[ngram], left[row] * self.weights[ngram])
            left[rows] *= self.backoffs[context]
        # The clamp keeps `log` off its slow path for zeros; the special tokens then get their own logit.
        logits = probs.addr_(left, self.unigrams).clamp_(min=1e-37).log_().masked_fill_(self.unigrams == 0, NEVER)
        return logits.view(time, batch, vocab), (history[time:].T,)


MonkeyMarkovForCausalLM.register_for_auto_class("AutoModelForCausalLM")
