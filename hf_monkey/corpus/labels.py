"""Gives each example its label, and refuses labels that nothing could be learned from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import repeat

from hf_monkey.corpus.examples import Cleaner, refuse_surrogates
from hf_monkey.corpus.reading import Part
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, named, quote
from hf_monkey.text.examples import clean

_FEW = 5  # so many labels are never too many


class Labeller:
    """Labels that differ only in letter case or spaces are one label, spelled as most of its examples spell it."""

    def __init__(self, cleaner: Cleaner) -> None:
        self._cleaner = cleaner
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)

    def examples(self, part: Part) -> Iterator[list[tuple[str, str]]]:
        """Pairs of an example and the key of its label, a batch at a time."""
        if isinstance(part.labels, str):
            for texts in self._cleaner.examples(part.cells, part.where):
                yield list(zip(texts, repeat(self._key(part.labels, len(texts)))))
            return
        pieces, keys, unlabelled = [], [], []
        for cell, label in zip(part.cells, part.labels or (), strict=True):
            if cell is None:
                continue
            if cell.strip() and not label.strip():
                unlabelled.append(cell)
            cut = self._cleaner.cut(cell)
            pieces += cut
            keys += [self._key(label, len(cut)) if cell.strip() else ""] * len(cut)
        if unlabelled:
            raise MonkeyError(
                f"The label is blank in {count(len(unlabelled), 'row')} of {part.where}, first beside "
                f"{quote(unlabelled[0])}. Give each row a label, such as 'other', or delete those rows."
            )
        texts = self._cleaner.clean(pieces, part.where)
        self._cleaner.tally["blank"] += texts.count("")
        yield [pair for pair in zip(texts, keys, strict=True) if pair[0]]

    def finish(self, keys: list[str]) -> tuple[list[str], str]:
        """The label for each key, and a line that counts them."""
        names = {key: spellings.most_common(1)[0][0] for key, spellings in self._spellings.items()}
        refuse_surrogates("\n".join(names.values()))  # as in a file's name that is not UTF-8
        labels = [names[key] for key in keys]
        sizes = Counter(labels)
        if len(sizes) > max(_FEW, len(labels) // 2):
            raise MonkeyError(
                f"There are {len(sizes):,} labels for {count(len(labels), 'example')}, such as {quote(labels[0])}, "
                f"so nearly each has its own. Give {named('label')} a column whose cells many rows share, "
                "or use no labels."
            )
        listed = ", ".join(f"{name} ({size:,})" for name, size in sizes.most_common(20))
        line = f"{count(len(sizes), 'label')}: {listed}{', ...' if len(sizes) > 20 else ''}"
        others = [(other, name) for key, name in names.items() for other in self._spellings[key] if other != name]
        if others:
            other, name = others[0]
            line += f"; {count(len(others), 'other spelling')} merged, such as {quote(other)} into {quote(name)}"
        return labels, line

    def _key(self, label: str, examples: int) -> str:
        spelling = " ".join(clean(label).split())
        self._spellings[spelling.casefold()][spelling] += examples
        return spelling.casefold()
