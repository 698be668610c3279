"""`sample --about`: new words that evoke a meaning, best first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from huggingface_hub import try_to_load_from_cache

from hf_monkey.language.coining import EXAMPLES, english_label, wordnet_coiner
from hf_monkey.language.dictionary import Sense
from hf_monkey.language.kinds import require_words
from hf_monkey.language.meanings import ENCODER, FILES
from hf_monkey.language.wordnet import table_path
from hf_monkey.sampling.ranking import reward_judge
from hf_monkey.sampling.request import Request

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

POOL, SHORTLIST = 1500, 300
MOST_THEMES = 10


def is_fetched() -> bool:
    """Whether WordNet and the encoder are on this machine, from an earlier use."""
    return table_path().exists() and all(try_to_load_from_cache(ENCODER, file) for file in FILES)


def words_about(monkey: "Monkey", request: Request) -> Iterator[list[str]]:
    """Commas part the themes, and each brings examples of its own. Rewards pick from among the most evocative."""
    require_words(monkey)
    judge = reward_judge(request, monkey.record.corpora) if request.rank_by else None
    coiner, meaning = wordnet_coiner(), ", ".join(request.about)
    themes = [theme for theme in meaning.split(",", MOST_THEMES - 1) if theme.strip()]
    each = max(EXAMPLES // len(themes), 6)
    examples = [word for theme in themes for word in coiner.examples(coiner.query([theme]), Sense("", theme), each)]

    asked = replace(request, label=request.label or english_label(monkey))
    pool = request.best_of if request.best_of and not judge else max(POOL, 2 * request.n)
    kept = request.pool if judge else request.n
    for words in coiner.coin(monkey, asked, coiner.query([meaning]), examples, [], pool, SHORTLIST, kept):
        yield [words[row] for row in np.argsort(-judge(words), kind="stable")[: request.n]] if judge else words
