"""Cut a labelled LSTM of many scripts and styles down to the start for one list."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from hf_monkey.models.alphabet import Alphabet, Encoded
from hf_monkey.models.configuration_monkey import MonkeyConfig
from hf_monkey.models.growing import grow
from hf_monkey.models.modeling_monkey import MonkeyForCausalLM
from hf_monkey.models.specs import BOS, FIRST_CHAR, PAD

STEPS, RATE = 10, 0.3  # of the search for a label's vector; the rate is in spreads of the known labels' vectors
PULL = 4.0  # toward the plain vector
MOST_EXAMPLES, LONGEST = 100, 24  # of what the search reads of each label


def letters_for(texts: Sequence[str], known: Alphabet) -> Alphabet:
    """The characters of `known` that `texts` use in lower case, and the rest of any alphabet that they use half of.

    Twenty names may well lack a z, but a list without accents should get none, nor one of ACGT any other letter.
    """
    used = set("".join(texts).lower())
    plain = ["abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψως", "абвгдежзийклмнопрстуфхцчшщюя"]
    bare = set(unicodedata.normalize("NFD", "".join(used)))
    used.update(*(letters for letters in plain if 2 * len(bare.intersection(letters)) >= len(letters)))
    return Alphabet(char for char in known.chars if char in used)


@torch.random.fork_rng([])  # the new models' random weights are all replaced
def adapt(
    parent: MonkeyForCausalLM, known: Alphabet, alphabet: Alphabet, texts: Sequence[str], labels: Sequence[str] | None
) -> MonkeyForCausalLM:
    """`parent` with only `alphabet` of its `known` characters, and the style of `texts` in the place of its labels.

    Only label vectors are fitted: one for all the texts, and one for each of their `labels`.
    """
    names = list(dict.fromkeys(labels or ()))
    shape = {key: getattr(parent.config, key) for key in ("embedding_size", "hidden_size", "dense_sizes", "label_size")}
    shape |= {"vocab_size": alphabet.vocab_size, "longest_text": 0}
    # Row 0 of the vectors is the plain start token's, and it needs a label beside it.
    model = MonkeyForCausalLM(MonkeyConfig(labels=names or ["unused"], **shape)).eval()
    ids = [*range(FIRST_CHAR), *(FIRST_CHAR + known.chars.index(char) for char in alphabet.chars)]
    weights = {name: weight.detach() for name, weight in parent.named_parameters()}
    for name in ("model.embedding.weight", "lm_head.weight", "lm_head.bias"):
        weights[name] = weights[name][ids]
    vectors = weights["model.labels.vectors.weight"]
    weights["model.labels.vectors.weight"] = vectors[0].expand(len(model.config.labels) + 1, -1)
    model.load_state_dict(weights)

    spelled = ["".join(filter(set(alphabet.chars).__contains__, text[:LONGEST].lower())) for text in texts]
    groups = {BOS: spelled}
    for text, label in zip(spelled, labels or (), strict=False):
        groups.setdefault(model.config.start_token(label), []).append(text)
    most = max(min(MOST_EXAMPLES, 6 * MOST_EXAMPLES // len(groups)), 5)
    read = [(text, opener) for opener, group in groups.items() for text in group[:: -(-len(group) // most)]]
    _fit_vectors(model, alphabet.encode([text for text, _ in read], [opener for _, opener in read]), vectors.std(0))
    model.config.label_counts = [0] * len(names)
    return model if names else grow(model, MonkeyConfig(**shape))


@torch.enable_grad()
def _fit_vectors(model: MonkeyForCausalLM, texts: Encoded, spread: torch.Tensor) -> None:
    """The likeliest vectors, under a normal prior around where they start."""
    vectors = model.requires_grad_(False).get_parameter("model.labels.vectors.weight").requires_grad_()
    start = vectors.detach().clone()
    targets = texts.padded(np.arange(len(texts))).T
    inputs = torch.cat([torch.from_numpy(texts.openers)[None], targets[:-1]])
    optimizer = torch.optim.Adam([vectors], betas=(0.7, 0.9))
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = RATE * spread.mean().item() * (1 - step / STEPS)
        nats = F.cross_entropy(
            model.read(inputs)[0].flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="sum"
        )
        (nats + PULL * ((vectors - start) / spread).square().sum() / 2).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.requires_grad_(True)
