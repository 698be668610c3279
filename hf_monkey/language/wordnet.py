"""WordNet as a plain table. NLTK takes a while to read it, so the table is kept in the Hugging Face cache."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from hf_monkey.console import progress_bar
from hf_monkey.errors import MonkeyError, writing
from hf_monkey.language.nltk_data import nltk_corpus

CREDIT = "WordNet 3.0, © 2006 Princeton University"
PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adjective", "s": "adjective", "r": "adverb"}
OFFENSIVE = {"ethnic_slur", "obscenity", "disparagement"}  # usage domains


def table_path() -> Path:
    return Path(constants.HF_ASSETS_CACHE, "hf-monkey", "wordnet-1.json")


def wordnet_table() -> dict[str, list[Any]]:
    """Columns `word`, `part of speech`, `meaning` and `familiar`, with a word's commonest senses first."""
    path = table_path()
    if not path.exists():
        with writing(path.parent, "Make room, or set HF_HOME to another folder."):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(_read(nltk_corpus("wordnet"))))
            draft.replace(path)
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise MonkeyError(f"{path} is damaged. Delete it, and it will be made again.") from None


def _read(wordnet: Any) -> dict[str, list[Any]]:
    """A row is familiar if it is a single word, no name or insult, that WordNet's tagged texts use in that sense."""
    with wordnet.open("cntlist.rev") as file:
        uses = Counter({key: int(count) for key, _, count in map(str.split, file)})
    words, rows = list(wordnet.words()), []
    with progress_bar("Reading WordNet, once", True) as update:
        for done, word in enumerate(words):
            lemmas = {lemma.key(): lemma for lemma in wordnet.lemmas(word)}
            for key in sorted(lemmas, key=lambda key: -uses[key]):
                lemma = lemmas[key]
                synset = lemma.synset()
                polite = OFFENSIVE.isdisjoint(name for one in synset.usage_domains() for name in one.lemma_names())
                meaning = synset.definition().strip(" ;:")
                familiar = polite and uses[key] > 0 and len(word) > 3 and lemma.name() == word and word.isalpha()
                rows.append((lemma.name().replace("_", " "), PARTS_OF_SPEECH[synset.pos()], meaning, familiar))
            update(done / len(words))
    columns = map(list, zip(*rows, strict=True))
    return dict(zip(("word", "part of speech", "meaning", "familiar"), columns, strict=True))
