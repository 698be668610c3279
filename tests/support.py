"""Small corpora, tiny models, and the plain ways to compute what the package computes quickly."""

import itertools
import json
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import torch
from safetensors.torch import load_file

from hf_monkey.models import MonkeyConfig, MonkeyForCausalLM
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.growing import grow
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.models.letter_case import count_casing, give_casing, with_both_cases
from hf_monkey.models.specs import BOS, EOS
from hf_monkey.monkey import Monkey
from hf_monkey.text.fingerprints import Fingerprints, hashes

_random = random.Random(0)
_SYLLABLES = [first + vowel for first in "bdklmnrst" for vowel in "aeio"]
NAMES = list(
    dict.fromkeys(
        "".join(_random.choices(_SYLLABLES, k=_random.randint(2, 3))) + _random.choices(["", "n", "x"], [30, 10, 1])[0]
        for _ in range(1500)
    )
)
_WORDS = [name for name in NAMES[:120] if len(name) < 7]
LINES = list(dict.fromkeys(" ".join(_random.choices(_WORDS, k=_random.randint(3, 5))) + "." for _ in range(1200)))
QUICK = {"hidden_size": 64, "dense_sizes": [64], "quiet": True, "device": "cpu"}
FINGERPRINTS = {
    "format 2": Fingerprints.of,
    "halved": lambda texts: Fingerprints.of(texts).halved(),
    "format 1": lambda texts: Fingerprints(np.sort(hashes(texts))),
}
COMMAND = [sys.executable, "-m", "hf_monkey"]
MARKUP = "<img src=x onerror=document.title='ran'>${1+1}{{x}}`"


def tiny(chars="abc", seed=0, sharpness=4.0, **config):
    """A random LSTM whose choices depend strongly on what it has read."""
    torch.manual_seed(seed)
    alphabet = Alphabet(chars)
    config = {"embedding_size": 4, "hidden_size": 8, "dense_sizes": [8], "longest_text": 12, **config}
    model = MonkeyForCausalLM(MonkeyConfig(vocab_size=alphabet.vocab_size, **config)).eval()
    with torch.no_grad():
        model.model.start.normal_(std=0.3)
        model.model.lstm.weight_hh *= sharpness
        model.lm_head.weight *= sharpness
    return Monkey(model, alphabet)


def counted(texts, order=4, labels=None, cased=False):
    """A Markov model of `texts`, with its fingerprints. `labels` has one for each text."""
    alphabet, names = Alphabet().extended(texts), sorted(set(labels or ()))
    alphabet = with_both_cases(alphabet) if cased else alphabet
    encoded = alphabet.encode(texts, labels and [alphabet.vocab_size + names.index(label) for label in labels])
    casing = count_casing(encoded, alphabet, len(names)) if cased else None
    model = fit_kneser_ney(encoded, alphabet.vocab_size, order, labels=names, casing=casing)
    model.config.longest_text = max(map(len, texts))
    return Monkey(model, alphabet, Fingerprints.of(texts))


def cased(parent, texts, labels=(), openers=None):
    """The tiny LSTM `parent`, with the letter case of `texts`, whose labels are `openers`."""
    alphabet = with_both_cases(parent.alphabet.extended(texts))
    config = MonkeyConfig(
        vocab_size=alphabet.vocab_size, embedding_size=4, hidden_size=8, dense_sizes=[8], labels=labels
    )
    model = grow(parent.model, config)
    encoded = alphabet.encode(texts, openers and list(map(config.start_token, openers)))
    give_casing(model, count_casing(encoded, alphabet, len(labels)), parent.alphabet.vocab_size)
    return Monkey(model, alphabet)


def plain_logits(model, ids):
    """The logits after each of `ids`, from torch's LSTM cell, one character at a time."""
    body, rows, state = model.model, [], None
    for token in ids:
        state = None if token == BOS else body.lstm(body.embed(torch.tensor([token])), state)
        features = body.start[None] if state is None else state[0]
        for layer in body.dense:
            features = layer(features).relu()
        rows.append(model.lm_head(features)[0])
    return torch.stack(rows)


def plain_log_prob(monkey, text, temperature=1.0):
    ids = [*monkey.tokenizer(text).input_ids, EOS]
    if monkey.model.config.ends_at_longest and len(text) == monkey.model.config.longest_text:
        ids.pop()
    log_probs = (plain_logits(monkey.model, ids[:-1]) / temperature).log_softmax(-1)
    return log_probs[range(len(ids) - 1), ids[1:]].sum()


def every_text(chars, longest):
    return ["".join(text) for size in range(longest + 1) for text in itertools.product(chars, repeat=size)]


@torch.no_grad()
def exact(monkey, texts, temperature=1.0):
    """The model's distribution over `texts`, given that it writes one of them."""
    probs = torch.stack([plain_log_prob(monkey, text, temperature) for text in texts]).softmax(0)
    return dict(zip(texts, probs.tolist(), strict=True))


def distance(samples, probs):
    """The total variation distance between the samples' frequencies and `probs`."""
    counts = Counter(samples)
    return sum(abs(counts[text] / len(samples) - probs.get(text, 0)) for text in {*counts, *probs}) / 2


def weights(folder):
    return load_file(folder / "model.safetensors")


def same_weights(one, other):
    one, other = weights(one), weights(other)
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


def history(folder, stage=None):
    lines = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    return [line for line in lines if stage in (None, line["stage"])]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=180, **options)
