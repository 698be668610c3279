"""Texts as vectors, from a sentence encoder: a careful kind, and a rough kind that needs no pass through it."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.files import no_progress_bars
from hf_monkey.messages import hub_reason

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
MOST_TOKENS = 128
BATCH = 32


class Encoder:
    def __init__(self, name: str) -> None:
        try:
            paths = [try_to_load_from_cache(name, file) or hf_hub_download(name, file) for file in FILES]
        except Exception as error:  # the Hub's client has errors of many kinds
            raise MonkeyError(
                f"Meanings need the model {name}, and the Hub did not give it: {hub_reason(error)}.\n"
                "Go online and try again; it is fetched once."
            ) from error
        folder = Path(str(paths[0])).parent
        with no_progress_bars():
            self.model = AutoModel.from_pretrained(folder).eval().requires_grad_(False)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.cutter = Tokenizer.from_file(str(folder / "tokenizer.json"))  # without the wrapper, which is slow in bulk
        self.cutter.no_padding()

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width], along the mean of the encoder's outputs."""
        ids = self.tokenizer(list(texts), truncation=True, max_length=MOST_TOKENS).input_ids
        vectors = torch.empty(len(texts), self.model.config.hidden_size)
        for rows in torch.tensor([len(row) for row in ids]).argsort(stable=True).split(BATCH):
            batch = self.tokenizer.pad({"input_ids": [ids[row] for row in rows.tolist()]}, return_tensors="pt")
            vectors[rows] = (self.model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
        return F.normalize(vectors)

    def pieces(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The tokens of all `texts` in one run, and where each text starts. Each distinct word is cut up once."""
        words = list(set(" ".join(texts).split()))
        cut = self.cutter.encode_batch_fast(words, add_special_tokens=False)
        tokens_of = {word: tuple(encoding.ids) for word, encoding in zip(words, cut, strict=True)}
        tokens: list[int] = []
        starts = []
        for text in texts:
            starts.append(len(tokens))
            tokens += chain.from_iterable(map(tokens_of.__getitem__, text.split()))
        return torch.from_numpy(np.array(tokens, dtype=np.int64)), torch.tensor(starts, dtype=torch.int64)


@cache
def load_encoder() -> Encoder:
    return Encoder(ENCODER)


class RoughIndex:
    """Searches `texts` by the sum of their tokens' input vectors, in which rare tokens weigh more.

    That finds texts which share words, or have words of a like meaning. It takes a second for a whole dictionary,
    where the encoder would take minutes.
    """

    def __init__(self, encoder: Encoder, texts: Sequence[str]) -> None:
        self.encoder = encoder
        tokens, starts = encoder.pieces(texts)
        table = encoder.model.get_input_embeddings().weight
        counts = torch.bincount(tokens, minlength=len(table))
        rarity = ((len(texts) + 1) / (counts + 1)).log().clamp(min=0.01)
        usual = (counts * rarity) @ table / (counts * rarity).sum()
        self.table = (table - usual) * rarity[:, None]
        self.vectors = self._sums(tokens, starts)

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width]."""
        return self._sums(*self.encoder.pieces(texts))

    def _sums(self, tokens: Tensor, starts: Tensor) -> Tensor:
        return F.normalize(F.embedding_bag(tokens, self.table, starts, mode="sum"))
