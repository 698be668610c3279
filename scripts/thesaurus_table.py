"""Can another model tell what the invented synonyms mean?

For each of the best three words of an entry, the judge, which has no part in making or ranking them, must pick the
word's own meaning out of ten. The figure is the exact mean over all choices of nine rivals among the other entries.
Words that hold any headword of the sense do not count. The settings were tuned on the meanings of seeds 0 and 1,
so the table uses others.

    python scripts/thesaurus_table.py [--seeds 2 3 4] [--meanings 60] [--familiar] [--show]
"""

import argparse
import random
import time
from math import comb

import numpy as np
import torch

from hf_monkey.console import table
from hf_monkey.language.dictionary import Sense
from hf_monkey.language.entries import Thesaurus
from hf_monkey.language.meanings import Encoder
from hf_monkey.language.requests import ThesaurusRequest

JUDGE = "sentence-transformers/all-mpnet-base-v2"
CHOICES = 10


def pick(book: Thesaurus, seed: int, meanings: int, familiar: bool) -> list[tuple[str, Sense]]:
    """Random senses that have a single lower-case word, with that word."""
    if familiar:
        return random.Random(seed).sample(list(book.coiner.dictionary.familiar.items()), meanings)
    senses = random.Random(seed).sample(book.coiner.senses, meanings)
    return [(next(word for word in sense.words if word.isalpha() and word.islower()), sense) for sense in senses]


def accuracy(judge: Encoder, meanings: torch.Tensor, words: list[list[str]]) -> float:
    """`words[i]` are meant for row i of `meanings`."""
    owners = torch.tensor([row for row, some in enumerate(words) for _ in some])
    nearness = judge.embed([word for some in words for word in some]) @ meanings.T
    beaten = (nearness < nearness.gather(1, owners[:, None])).sum(1).tolist()
    return float(np.mean([comb(rivals, CHOICES - 1) / comb(len(meanings) - 1, CHOICES - 1) for rivals in beaten]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--meanings", type=int, default=60)
    parser.add_argument("--familiar", action="store_true", help="only the words that --entries picks from")
    parser.add_argument("--show", action="store_true", help="print the entries")
    given, judge = parser.parse_args(), Encoder(JUDGE)

    rows = [["Seed", "Free samples", "Invented", "Real headwords", "Seconds an entry"]]
    for seed in given.seeds:
        book = Thesaurus((), ThesaurusRequest(seed=seed))
        heads = pick(book, seed, given.meanings, given.familiar)
        started = time.perf_counter(), time.process_time()
        invented = [book.synonyms(*head) for head in heads]
        wall, cpu = (time.perf_counter() - started[0]) / len(heads), (time.process_time() - started[1]) / len(heads)
        counted = [
            [word for word in words if not any(real.lower() in word for real in sense.words if len(real) > 2)]
            for words, (_, sense) in zip(invented, heads, strict=True)
        ]
        free = np.reshape(book.monkey.sample(3 * len(heads), label="english-words", seed=seed), (-1, 3)).tolist()
        meanings = judge.embed([sense.meaning for _, sense in heads])
        shares = [accuracy(judge, meanings, words) for words in (free, counted, [[word] for word, _ in heads])]
        rows.append([str(seed), *(f"{share:.1%}" for share in shares), f"{wall:.2f} ({cpu:.2f} of CPU)"])
        for (word, sense), words in zip(heads, invented, strict=True) if given.show else ():
            print(f"{word} ({sense.part_of_speech}): {sense.meaning}  ->  {', '.join(words)}")
    print(table(rows))


if __name__ == "__main__":
    main()
