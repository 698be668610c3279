"""Rebuild the base model, in about ten minutes on one core. See base_corpus.py for what it needs."""

from collections import defaultdict
from pathlib import Path

import jinja2
import numpy as np
import regex
import torch
from base_corpus import gather, is_proper
from torch.nn import functional as F

from hf_monkey import Monkey
from hf_monkey.hub.layout import CARD
from hf_monkey.hub.locate import BASE
from hf_monkey.hub.record import Record
from hf_monkey.models import MonkeyConfig, MonkeyForCausalLM
from hf_monkey.models.alphabet import Alphabet, Encoded
from hf_monkey.models.growing import grow
from hf_monkey.models.letter_case import count_casing, give_casing, other_case, with_both_cases
from hf_monkey.models.specs import BOS, EOS
from hf_monkey.text.fingerprints import Fingerprints

EPOCHS, ROWS, WINDOW = 14, 128, 32
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 0.01, 0.05, 100
PLAIN_SHARE = 0.12  # of the examples get the plain start token
SMALL_LABEL = 1000  # examples, below which a label's are seen twice an epoch
TEMPERATURE = 0.7
TEMPLATE = Path(__file__).parents[1] / "model_cards" / "base.md.jinja"


def pretrain(lists: dict[str, list[str]]) -> tuple[MonkeyForCausalLM, Alphabet]:
    """A labelled LSTM of the lower-case `lists`."""
    torch.manual_seed(0)
    seen = [texts * (2 if len(texts) < SMALL_LABEL else 1) for texts in lists.values()]
    texts = [text for texts in seen for text in texts]
    alphabet = Alphabet().extended(texts)
    config = MonkeyConfig(
        vocab_size=alphabet.vocab_size, labels=list(lists), dense_sizes=[384], dropout=0.05, weight_dropout=0.05
    )
    encoded = alphabet.encode(texts, np.repeat(list(map(config.start_token, lists)), list(map(len, seen))))
    model = MonkeyForCausalLM(config).train()
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    for epoch in range(EPOCHS):
        batches, state, losses = epoch_of(encoded, np.random.default_rng(epoch)), None, []
        for number, (inputs, targets) in enumerate(batches):
            step = epoch * len(batches) + number
            for group in optimizer.param_groups:
                group["lr"] = LEARNING_RATE * min((step + 1) / WARM_UP, 1) * (1 - step / (EPOCHS * len(batches)))
            with torch.autocast("cpu"):
                logits, state = model.read(inputs, state)
            loss = F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            state = tuple(part.detach() for part in state)
            losses.append(loss.item())
        print(f"Epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)
    return model.eval(), alphabet


def epoch_of(texts: Encoded, random: np.random.Generator) -> torch.Tensor:
    """The shuffled texts, end to end in rows: [batches, inputs and targets, WINDOW, ROWS]."""
    shuffled = texts.subset(random.permutation(len(texts)))
    targets = shuffled.ids.astype(np.int64)
    inputs = np.append(EOS, targets[:-1])
    inputs[shuffled.starts[:-1]] = np.where(random.random(len(texts)) < PLAIN_SHARE, BOS, shuffled.openers)
    both = np.stack([inputs, targets])[:, : len(targets) // (ROWS * WINDOW) * ROWS * WINDOW]
    return torch.from_numpy(both).view(2, ROWS, -1, WINDOW).permute(2, 0, 3, 1).contiguous()


def capitalise(lower: MonkeyForCausalLM, letters: Alphabet, lists: dict[str, list[str]]) -> Monkey:
    """The same model with a casing, by which names get capitals and words do not."""
    alphabet = with_both_cases(letters)
    texts = [titled(text) if is_proper(label) else text for label in lists for text in lists[label]]
    sizes = list(map(len, lists.values()))
    config = MonkeyConfig(
        vocab_size=alphabet.vocab_size,
        labels=list(lists),
        label_counts=sizes,
        dense_sizes=lower.config.dense_sizes,
        longest_text=max(map(len, texts)),
        default_temperature=TEMPERATURE,
    )
    encoded = alphabet.encode(texts, np.repeat(list(map(config.start_token, lists)), sizes))
    config.token_counts = np.bincount(encoded.ids, minlength=alphabet.vocab_size).tolist()
    model = grow(lower, config)
    give_casing(model, count_casing(encoded, alphabet, len(lists)), letters.vocab_size)
    record = Record(corpora=["base"], examples=len(texts), method="mle")
    return Monkey(model.half(), alphabet, Fingerprints.of(texts).halved(), record)


def titled(text: str) -> str:
    return regex.sub(r"(?<=^|[ -]|^[od]')\w", lambda letter: other_case(letter[0]), text)


def write(base: Monkey) -> None:
    base.write(BASE)
    for code in BASE.glob("*.py"):  # the package holds it already, and saving the model copies it anew
        code.unlink()
    write_card(base)


def write_card(base: Monkey) -> None:
    kinds = defaultdict(list)
    for label in base.model.config.labels:
        origin, kind = regex.fullmatch(r"(?:(.+?)-(?=male|female|surnames|towns|words))?(.+)", label).groups()
        kinds[kind if origin else None].append(origin or label)
    card = jinja2.Template(TEMPLATE.read_text(encoding="utf-8"), trim_blocks=True, keep_trailing_newline=True)
    (BASE / CARD).write_text(card.render(base=base, others=kinds.pop(None), kinds=kinds), encoding="utf-8")


if __name__ == "__main__":
    corpus = gather()
    write(capitalise(*pretrain(corpus), corpus))
