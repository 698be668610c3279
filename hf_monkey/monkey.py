"""A trained generator, ready to use."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

import torch

from hf_monkey.console import say
from hf_monkey.corpus import MAX_LENGTH, clean
from hf_monkey.errors import MonkeyError, TooFewSamples, writing
from hf_monkey.hub.companions import Visit
from hf_monkey.hub.files import load_fingerprints, load_model
from hf_monkey.hub.layout import expanded
from hf_monkey.hub.locate import locate
from hf_monkey.hub.record import Record
from hf_monkey.keywords import SampleKeywords
from hf_monkey.messages import count, named, quote
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.network import GeneratorNetwork
from hf_monkey.options import spelled_out
from hf_monkey.sampling.assembly import batches_for
from hf_monkey.sampling.odds import Score, score_texts
from hf_monkey.sampling.request import Request
from hf_monkey.text.fingerprints import Fingerprints

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

    from hf_monkey.models.modeling_recurrent import MonkeyGenerator


@dataclass(repr=False, eq=False)
class Monkey:
    """A generator, and all that is kept beside it. Load one with `Monkey.from_pretrained`.

    `model` and `tokenizer` are plain `transformers` objects. That library takes seconds to import, and sampling and
    scoring need only the `network`, so they are made on first use. From then on the network is `model` itself.
    """

    network: GeneratorNetwork
    alphabet: Alphabet
    fingerprints: Fingerprints | None = None
    record: Record = field(default_factory=Record)
    visit: Visit | None = None
    _warned: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        if not self._is_bare:
            from hf_monkey.models.auto import generation_config

            self.model.generation_config = generation_config(self.network.config)

    def __repr__(self) -> str:
        record, config = self.record, self.network.config
        facts = [
            f"{config.kind} of {sum(map(torch.numel, self.network.parameters())):,} weights",
            count(len(self.alphabet.chars), "character"),
            config.labels and count(len(config.labels), "label"),
            record.method and record.examples and f"{record.method} on {count(record.examples, 'example')}",
            "held_out_loss" in record.figures and f"held-out loss {record.figures['held_out_loss']:.3f}",
            record.unfinished and "unfinished",
            self.folder and f"from {self.folder}",
        ]
        return f"<Monkey: {', '.join(str(fact) for fact in facts if fact)}>"

    @property
    def folder(self) -> Path | None:
        """Where the model was loaded from."""
        return self.visit.folder if self.visit else None

    @property
    def history(self) -> list[dict[str, Any]]:
        """The lines of its run's `metrics.jsonl`. Only a run's own folder has them."""
        return self.visit.history() if self.visit else []

    @property
    def knows_corpus(self) -> bool:
        """Whether its fingerprints hold every example that it has learned, so that it can tell what is new."""
        return self.fingerprints is not None and not self.record.partial_fingerprints

    @property
    def model(self) -> "MonkeyGenerator":
        if self._is_bare:
            from hf_monkey.models.auto import as_model

            self.network = as_model(self.network)
        return cast("MonkeyGenerator", self.network)

    @model.setter
    def model(self, model: "MonkeyGenerator") -> None:
        self.network = model

    @property
    def _is_bare(self) -> bool:
        return not hasattr(self.network, "generation_config")

    @cached_property
    def tokenizer(self) -> "PreTrainedTokenizerFast":
        return self.alphabet.tokenizer()

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], device: str | torch.device = "cpu") -> Self:
        """Load a generator from a folder or a Hub id; `base` is the one that comes with hf-monkey."""
        folder = locate(name)
        visit = Visit(folder.absolute())
        model, alphabet = load_model(folder)
        if not isinstance(model, GeneratorNetwork):
            raise MonkeyError(f"{name} is a discriminator, which writes no text. Give the folder above it.")
        record = Record.load(folder)
        if record.unfinished:
            say(f"The run that made {name} has not finished, so this model is only partly trained.")
        return cls(model.to(device), alphabet, load_fingerprints(folder, record.fingerprints_checksum), record, visit)

    def at_rest(self) -> GeneratorNetwork:
        """The network, with its dropout switched off."""
        return self.network.eval() if self.network.training else self.network

    def write(self, folder: Path) -> None:
        """The generator alone, with its record, fingerprints and a new card."""
        from hf_monkey.hub.save import write_generator

        write_generator(self, folder)

    @spelled_out(SampleKeywords)
    def sample(self, n: int = 10, **options: Unpack[SampleKeywords]) -> list[str]:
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

    @spelled_out(SampleKeywords)
    def stream(self, n: int = 10, **options: Unpack[SampleKeywords]) -> Iterator[list[str]]:
        """The texts of `sample`, in batches as they are found."""
        request = Request.of({"n": n, **options})
        if not (self.knows_corpus or request.allow_copies or self._warned):
            self._warned = True
            lack = "no fingerprints of what it learned from an ancestor" if self.fingerprints else "no fingerprints"
            say(f"This model has {lack}, so samples may be copies. {named('exclude')} leaves out a corpus's texts.")
        if request.about:
            from hf_monkey.language.about import words_about

            return words_about(self, request)
        return batches_for(self, request)

    def preview(self, n: int = 8, **options: Any) -> list[str]:
        """Up to `n` texts of `sample`, always the same ones: as many as a moment's search finds."""
        texts: list[str] = []
        with suppress(TooFewSamples):
            for batch in batches_for(self, Request.of({"n": n, "seed": 0, **options}), patience=20_000):
                texts += batch
        return texts

    def score(self, texts: str | Iterable[str], label: str | None = None) -> list[Score]:
        """One record for each text, which is first normalised and trimmed as an example would be.

        With a `label`, the figures say how likely the text is among that label's.
        """
        pending, scores = iter([texts] if isinstance(texts, str) else texts), []
        while batch := list(islice(pending, 2**17)):
            scores += score_texts(self.at_rest(), self.alphabet, list(map(_example, batch)), label)
        return scores

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the generator as it now is into a new or empty folder, with its card and the models beside it."""
        from hf_monkey.hub.save import staged, write_all

        folder = expanded(folder)
        with writing(folder):
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise MonkeyError(f"{folder} is in use. Give a new or empty folder.")
        with staged(folder) as stage:
            write_all(self, stage, reveal_corpus=True)

    def push_to_hub(
        self, repo: str, public: bool = False, reveal_corpus: bool = False, allow_unfinished: bool = False
    ) -> str:
        """Upload the model, privately unless `public`, and return its address."""
        from hf_monkey.hub.push import push

        return push(self, repo, public, reveal_corpus, allow_unfinished)

    def export(
        self,
        output: str | os.PathLike[str],
        reveal_corpus: bool = False,
        overwrite: bool = False,
        allow_unfinished: bool = False,
    ) -> None:
        """Write the generator into the folder `output` as a JavaScript module, a page and an ONNX graph."""
        from hf_monkey.hub.export.write import export

        export(self, expanded(output), reveal_corpus, overwrite, allow_unfinished)


def _example(text: object) -> str:
    if not isinstance(text, str):
        raise MonkeyError(f"Only text can be scored, not {type(text).__name__}. Give a list of strings.")
    if len(text) > MAX_LENGTH:
        raise MonkeyError(f"{quote(text)} has over {MAX_LENGTH:,} characters. Score it in parts.")
    return clean(text)
