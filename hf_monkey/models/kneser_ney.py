"""Fit the Markov model: interpolated Kneser-Ney smoothing (Chen and Goodman 1998)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.models.alphabet import Encoded
from hf_monkey.models.configuration_monkey import MonkeyMarkovConfig
from hf_monkey.models.modeling_markov import MonkeyMarkovForCausalLM
from hf_monkey.models.network import UNSEEN_CASE, Casing
from hf_monkey.models.specs import BOS, EOS, FIRST_CHAR, PAD

# The usual estimate of the discounts is too low for lists without repeats.
LEAST_DISCOUNT = 0.8
PIECE = 2**21


@dataclass
class Grams:
    """The distinct n-grams of one length. An n-gram's key is `number of its last n - 1 tokens * vocab + first`."""

    keys: np.ndarray
    counts: np.ndarray
    context: np.ndarray  # the number of its first n - 1 tokens
    token: np.ndarray  # its last token


@dataclass
class Tree:
    """The tables of one set of texts, as the model holds them, but for `sizes`: the n-grams of each context."""

    keys: np.ndarray
    backoffs: np.ndarray
    sizes: np.ndarray
    tokens: np.ndarray
    weights: np.ndarray


def fit_kneser_ney(
    texts: Encoded,
    vocab_size: int,
    order: int,
    spread: float = 0.0,
    labels: Sequence[str] = (),
    casing: Casing | None = None,
) -> MonkeyMarkovForCausalLM:
    """`spread` runs from one discount an order (0) to the three of modified Kneser-Ney (1).

    `labels` names the start tokens of `texts.openers`, which are `vocab_size` and up.
    """
    if casing:
        ids = casing.swapped(torch.from_numpy(texts.ids.astype(np.int32)), torch.from_numpy(texts.before()))
        texts = replace(texts, ids=ids.numpy().astype(texts.ids.dtype))
    members = [np.flatnonzero(texts.openers == vocab_size + number) for number in range(len(labels))]
    trees, roots = [_tree(texts, vocab_size, order, spread, root=0)], [0]
    unigrams = _take_unigrams(trees[0], vocab_size)
    for rows in members:
        root = sum(len(tree.keys) for tree in trees) if len(rows) else 0
        roots.append(root)
        if len(rows):
            trees.append(_tree(texts.subset(rows), vocab_size, order, spread, root))

    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.concatenate([getattr(tree, name) for tree in trees]))

    state = {name: joined(name) for name in ("keys", "backoffs", "tokens", "weights")}
    state["offsets"] = F.pad(joined("sizes").cumsum(0), (1, 0))
    state["unigrams"] = torch.from_numpy(unigrams)
    config = MonkeyMarkovConfig(
        vocab_size=vocab_size,
        order=order,
        num_contexts=len(state["keys"]),
        num_ngrams=len(state["tokens"]),
        longest_text=int(texts.sizes.max()) - 1,
        labels=list(labels),
        label_counts=list(map(len, members)),
        cased=casing is not None,
    )
    if labels:
        state["roots"] = torch.tensor(roots)
    if casing:
        state |= casing.state_dict(prefix="casing.")
        # Where the other case was seen, the n-grams have counted it already.
        state["casing.log_odds"] = casing.log_odds.where(casing.log_odds == UNSEEN_CASE, 0)
    model = MonkeyMarkovForCausalLM(config)
    model.load_state_dict(state)
    return model.eval()


def _take_unigrams(tree: Tree, vocab_size: int) -> np.ndarray:
    """Move the empty context's distribution out of `tree`, into the vector that every other context falls back on."""
    writable = (np.arange(vocab_size) >= FIRST_CHAR) | (np.arange(vocab_size) == EOS)
    unigrams = tree.weights[:vocab_size] + tree.backoffs[0] * writable / writable.sum()
    tree.tokens, tree.weights = tree.tokens[vocab_size:], tree.weights[vocab_size:]
    tree.sizes[0], tree.backoffs[0] = 0, 1
    return unigrams


def _tree(texts: Encoded, vocab_size: int, order: int, spread: float, root: int) -> Tree:
    """The contexts are numbered from `root`, the empty one."""
    levels = _count(np.insert(texts.ids, texts.starts[:-1], BOS), vocab_size, order)
    # Below the top, an n-gram counts the distinct tokens before it, unless it opens a text and so has none.
    for grams, longer in pairwise(levels):
        before = np.bincount(longer.keys // vocab_size, minlength=len(grams.keys))
        grams.counts = np.where(grams.keys % vocab_size == BOS, grams.counts, before)
    levels[0].counts[BOS] = 0

    # The root's key only keeps the keys in order. A search for it would need padding, which is never read.
    keys = [np.array([root * vocab_size + PAD])]
    shorter_first, first = root, root + 1  # the numbers of the first context of the last length, and of this one
    for contexts in levels[:-1]:
        keys.append(contexts.keys + shorter_first * vocab_size)
        shorter_first, first = first, first + len(contexts.keys)

    parts = []
    for context_keys, grams in zip(keys, levels, strict=True):
        weights, backoffs = _smooth(grams, len(context_keys), spread)
        by_context = np.argsort(grams.context, kind="stable")
        sizes = np.bincount(grams.context, minlength=len(context_keys))
        parts.append((context_keys, backoffs, sizes, grams.token[by_context], weights[by_context].astype(np.float32)))
    return Tree(*map(np.concatenate, zip(*parts, strict=True)))


def _count(stream: np.ndarray, vocab: int, order: int) -> list[Grams]:
    """The n-grams of each length up to `order` that cross no start token, counted in pieces to bound the memory."""
    every = np.arange(vocab)
    counts = sum(np.bincount(stream[start : start + PIECE], minlength=vocab) for start in range(0, len(stream), PIECE))
    levels = [Grams(every, np.asarray(counts), np.zeros_like(every), every)]
    ending = stream.astype(np.int32)  # the number of the n-gram that ends at each position, or -1

    def pieces(length: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start in range(length - 1, len(stream), PIECE):
            at = np.arange(start, min(start + PIECE, len(stream)))
            at = at[(ending[at] >= 0) & (stream[at - length + 2] != BOS)]
            yield at, ending[at].astype(np.int64) * vocab + stream[at - length + 1]

    for length in range(2, order + 1):
        keys = np.empty(0, np.int64)
        for _, piece in pieces(length):
            merged = np.sort(np.concatenate([keys, piece]))
            keys = merged[np.diff(merged, prepend=-1) != 0]
        grams = Grams(keys, *np.zeros((3, len(keys)), np.int32))
        longer = np.full_like(ending, -1)
        for at, piece in pieces(length):
            distinct, inverse, counts = np.unique(piece, return_inverse=True, return_counts=True)
            numbers = np.searchsorted(keys, distinct)
            grams.counts[numbers] += counts
            longer[at] = number = numbers[inverse]
            grams.context[number], grams.token[number] = ending[at - 1], stream[at]
        ending = longer
        levels.append(grams)
    return levels


def _smooth(grams: Grams, contexts: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's discounted share of its context, and the share that each context leaves to the shorter one."""
    n = np.bincount(np.minimum(grams.counts, 5), minlength=5).clip(min=1)  # how many n-grams occur 1, 2, ... times
    times = np.arange(1, 4)
    estimate = times - (times + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
    estimate = estimate[0] + spread * (estimate - estimate[0])
    discount = np.append(0, estimate.clip(LEAST_DISCOUNT, times))[np.minimum(grams.counts, 3)]
    total = np.bincount(grams.context, grams.counts, contexts)
    freed = np.bincount(grams.context, discount, contexts)
    return (grams.counts - discount) / total[grams.context], np.where(total > 0, freed / total.clip(min=1), 1.0)
