"""Characters to token ids and back: in bulk for hf-monkey, and as a tokenizer for the rest of the ecosystem."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from hf_monkey.errors import MonkeyError
from hf_monkey.models.specs import BOS, EOS, FIRST_CHAR, PAD, UNK

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

SPECIAL_TOKENS = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}


@dataclass(frozen=True)
class Encoded:
    """Texts as one run of ids, each closed by the end token.

    Text i is `ids[starts[i]:starts[i + 1]]`, and the start token that is read before it is `openers[i]`.
    """

    ids: np.ndarray
    starts: np.ndarray
    openers: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of tokens in each text, its end included."""
        return np.diff(self.starts)

    def joined(self, rows: np.ndarray) -> np.ndarray:
        """The ids of the texts `rows`, one after the other."""
        sizes = self.sizes[rows]
        return self.ids[np.arange(sizes.sum()) + np.repeat(self.starts[rows] - sizes.cumsum() + sizes, sizes)]

    def before(self) -> np.ndarray:
        """For each of `ids`, the token that is read just before it."""
        before = np.roll(self.ids, 1).astype(np.int32)
        before[self.starts[:-1]] = self.openers
        return before

    def subset(self, rows: np.ndarray) -> "Encoded":
        """The texts `rows` alone."""
        return Encoded(self.joined(rows), np.append(0, self.sizes[rows].cumsum()), self.openers[rows])

    def padded(self, rows: np.ndarray, width: int | None = None) -> Tensor:
        """The texts `rows` as [rows, time], padded on the right and cut off at `width`."""
        sizes = self.sizes[rows]
        steps = np.arange(min(sizes.max(), width or sizes.max()))
        ids = self.ids.take(self.starts[rows, None] + steps, mode="clip")
        return torch.from_numpy(np.where(steps < sizes[:, None], ids, PAD)).long()


class Alphabet:
    """A model's characters, in the order of their ids."""

    def __init__(self, chars: Iterable[str] = ()) -> None:
        self.chars = tuple(chars)
        self._points = np.array([0] * FIRST_CHAR + [ord(char) for char in self.chars], dtype="<u4")
        # The last entry stands for every code point above the alphabet's highest.
        self._ids = np.full(self._points.max() + 2, UNK, dtype=np.min_scalar_type(self.vocab_size))
        self._ids[self._points[FIRST_CHAR:]] = np.arange(FIRST_CHAR, self.vocab_size)

    @property
    def vocab_size(self) -> int:
        return FIRST_CHAR + len(self.chars)

    @classmethod
    def of_vocab(cls, vocab: dict[str, int]) -> Self:
        return cls(sorted(vocab, key=vocab.__getitem__)[FIRST_CHAR:])

    def extended(self, texts: Iterable[str]) -> "Alphabet":
        """This alphabet, with its ids unchanged, and after it the characters of `texts` that it lacks."""
        return Alphabet([*self.chars, *sorted(set("".join(texts)).difference(self.chars))])

    def known(self, texts: Iterable[str]) -> list[str]:
        """Those of `texts` that this alphabet can spell."""
        return list(filter(frozenset(self.chars).issuperset, texts))

    def encode(self, texts: Sequence[str], openers: ArrayLike | None = None) -> Encoded:
        """`openers` holds a start token for each text, or one for all. Without it, they get the plain one."""
        starts = np.zeros(len(texts) + 1, dtype=np.int64)
        np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, out=starts[1:])
        ids = np.empty(starts[-1], dtype=self._ids.dtype)
        for first in range(0, len(texts), 2**14):  # in pieces, since `take` widens its indices to eight bytes
            piece = texts[first : first + 2**14]
            points = np.frombuffer(("\n".join(piece) + "\n").encode("utf-32-le", "surrogatepass"), "<u4")
            ids[starts[first] : starts[first + len(piece)]] = self._ids.take(points, mode="clip")
        ids[starts[1:] - 1] = EOS
        if (unknown := np.flatnonzero(ids == UNK)).size:
            row = int(np.searchsorted(starts, unknown[0], side="right")) - 1
            char = texts[row][unknown[0] - starts[row]]
            raise MonkeyError(
                f"The model lacks the character {char!r} (U+{ord(char):04X}) in {texts[row][:60]!r}. "
                "Leave it out, or train the model further on examples that hold it."
            )
        return Encoded(ids, starts, np.full(len(texts), BOS if openers is None else openers, dtype=np.int64))

    def decode(self, tokens: Tensor) -> list[str]:
        """The texts of `tokens` [texts, time], without special tokens."""
        ids = tokens.cpu().numpy()
        written = ids >= FIRST_CHAR
        text = self._points[ids[written]].tobytes().decode("utf-32-le")
        ends = written.sum(1).cumsum().tolist()
        return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def tokenizer(self) -> "PreTrainedTokenizerFast":
        """A tokenizer with the same ids that needs no code of ours: a BPE model without merges."""
        from tokenizers import Tokenizer, decoders, models, normalizers, processors
        from transformers import PreTrainedTokenizerFast

        vocab = {token: index for index, token in enumerate([*SPECIAL_TOKENS.values(), *self.chars])}
        backend = Tokenizer(models.BPE(vocab, [], unk_token="<unk>", fuse_unk=False))
        backend.normalizer = normalizers.NFC()
        backend.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", BOS)])
        backend.decoder = decoders.Fuse()
        return PreTrainedTokenizerFast(
            tokenizer_object=backend,
            split_special_tokens=True,  # a user's "<s>" is three characters
            clean_up_tokenization_spaces=False,
            padding_side="left",
            model_input_names=["input_ids", "attention_mask"],
            **SPECIAL_TOKENS,
        )
