"""A trained generator, ready to use."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hf_monkey.console import say
from hf_monkey.corpus import MAX_LENGTH, clean
from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.hub.saved import Saved
from hf_monkey.messages import quote
from hf_monkey.sampling.odds import Score, score_texts
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.sampler import Sampler


class Monkey(Saved):
    """Load one with `Monkey.from_pretrained`. `model` and `tokenizer` are plain `transformers` objects."""

    _warned = False

    def sample(self, n: int = 10, **options: Any) -> list[str]:
        """Exactly `n` texts that are whole, distinct and not in the corpus.

        The options are the flags of `hf-monkey sample`, with underscores.

        Raises:
            TooFewSamples: The model cannot give `n`. The error's `texts` are those that it found.
        """
        texts: list[str] = []
        try:
            for batch in self.stream(n, **options):
                texts += batch
        except TooFewSamples as error:
            error.texts = texts
            raise
        return texts

    def stream(self, n: int = 10, **options: Any) -> Iterator[list[str]]:
        """The texts of `sample`, in batches as they are found."""
        request = Request.of({"n": n, **options})
        if not (self.fingerprints or request.allow_copies or self._warned):
            self._warned = True
            say("This model has no fingerprints, so copies of its corpus are not left out. --exclude SOURCE does that.")
        return Sampler(self.model.eval(), self.alphabet, self.fingerprints, request).batches()

    def score(self, texts: str | Iterable[str]) -> list[Score]:
        """One record for each text, which is first normalised and trimmed as an example would be."""
        pending, scores = iter([texts] if isinstance(texts, str) else texts), []
        while batch := list(islice(pending, 2**17)):
            batch = list(map(_example, batch))
            scores += score_texts(self.model.eval(), batch, self.alphabet.encode(batch))
        return scores

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the generator as it now is, with its fingerprints and card, into a new or empty folder."""
        folder = Path(folder)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise MonkeyError(f"{folder} is in use. Give a new or empty folder.")
        self.write(folder)

    def push_to_hub(self, repo: str, public: bool = False, reveal_corpus: bool = False) -> str:
        """Upload the model, privately unless `public`, and return its address."""
        from hf_monkey.hub.push import push

        return push(self, repo, public, reveal_corpus)


def _example(text: object) -> str:
    if not isinstance(text, str):
        raise MonkeyError(f"Only text can be scored, not {type(text).__name__}. Give a list of strings.")
    if len(text) > MAX_LENGTH:
        raise MonkeyError(f"{quote(text)} has over {MAX_LENGTH:,} characters. Score it in parts.")
    return clean(text)
