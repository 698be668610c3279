"""The text of `monkey.mjs`: a model's data, and the scripts of this folder that read it."""

import json
import math
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from hf_monkey.hub.card import BASE_CREDIT
from hf_monkey.hub.export.packing import as_text, rice
from hf_monkey.hub.export.rounding import BITS_PER_CHARACTER, packed_weights
from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.sampling.odds import UNKNOWN_NATS
from hf_monkey.sampling.respelling import RARE_CASE, Respelling
from hf_monkey.text import offensive
from hf_monkey.text.fingerprints import LONG_LINE, Fingerprints

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

SIZE = 1_000_000  # bytes; a larger model's module passes this rather than lose accuracy
FINGERPRINTS_SIZE = 70_000
_HEADER = """\
// A character LSTM that invents short texts, exported by hf-monkey. README.md says how to call it.
// This script is under the Apache License 2.0. Its list of offensive words draws on glin-profanity (MIT License).
"""


def module_text(monkey: "Monkey", model: MonkeyForCausalLM) -> str:
    config, corpus, casing = model.config, monkey.fingerprints, model.casing
    data = {
        "chars": monkey.alphabet.chars,
        "labels": config.labels,
        "temperature": model.generation_config.temperature,
        "textLimit": config.text_limit,
        "endsAt": config.longest_text if config.ends_at_longest else None,
        "unknownNats": UNKNOWN_NATS,
        "rareCase": RARE_CASE,
        "unusedCase": _unused_case(monkey),
        "shapes": {name: torch.atleast_2d(weights).shape for name, weights in model.named_parameters()},
        "casing": casing and {name: _short(table) for name, table in casing.named_buffers()},
        "offensive": _offensive(monkey.alphabet.chars, corpus),
        "corpus": corpus and _corpus(corpus, monkey.alphabet.chars),
    }
    parts = ["unpack.js", "network.js", *["xxh3.js", "copies.js"] * bool(corpus), "spelling.js", "sampling.js"]
    scripts = "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in parts)
    credit = f"// {BASE_CREDIT}\n" if monkey.record.has_base_weights else ""
    start = f"{_HEADER}{credit}\nconst MODEL = {script_literal(data)};\n"
    weights = packed_weights(model, room=SIZE - len(start) - len(scripts) - 100)
    return f'{start}const WEIGHTS = "{weights}";\n\n{scripts}'


def script_literal(value: Any) -> str:
    """JSON in ASCII, which cannot end the <script> element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _short(table: torch.Tensor) -> list[float]:
    return [round(value, 4) for value in table.tolist()] if table.is_floating_point() else table.long().tolist()


def _unused_case(monkey: "Monkey") -> dict[int, int]:
    """The start tokens after which the corpus had no capitals (1), or no small letters (-1)."""
    openers = map(monkey.model.config.start_token, (None, *monkey.model.config.labels))
    unused = {opener: "".join(Respelling(monkey.model, monkey.alphabet, opener).unused) for opener in openers}
    return {opener: 1 if letters.isupper() else -1 for opener, letters in unused.items() if letters}


def _offensive(chars: tuple[str, ...], corpus: Fingerprints | None) -> dict[str, Any]:
    """The part of the lists that the model can spell, less the corpus's own words."""
    letters = set(offensive.plain("".join(chars)))
    stems = list(filter(letters.issuperset, offensive.STEMS))
    words = {*filter(letters.issuperset, offensive.whole_words()), *stems}
    foreign = corpus.foreign(words) if corpus else words
    whole = [word for word in sorted(foreign) if not any(stem in word for stem in stems)]
    return {"stems": stems, "words": " ".join(whole), "allowed": sorted(words - foreign)}


def _corpus(corpus: Fingerprints, chars: tuple[str, ...]) -> dict[str, Any]:
    """Each fingerprint is cut to a number below `range`, so one new text in 2 ** `bits` is taken for a copy."""
    hashes = corpus.halved().values.astype(np.int64)
    bits = min(max(math.floor(FINGERPRINTS_SIZE * BITS_PER_CHARACTER / len(hashes) - 1.6), 6), 16)
    size = len(hashes) << bits
    gaps = np.diff(np.unique(hashes % size), prepend=0)
    return {
        "range": size,
        "count": len(gaps),
        "gaps": as_text(rice(gaps)),
        "folded": corpus.folded,
        "folds": {char: char.casefold() for char in chars if char.casefold() != char},
        "longLine": LONG_LINE,
    }
