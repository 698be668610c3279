"""NLTK's corpora, which are fetched on first use."""

import io
from typing import Any

from hf_monkey.console import say
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason


def nltk_corpus(name: str) -> Any:
    """The reader of `wordnet` or `cmudict`."""
    try:
        import nltk.corpus
    except ImportError:
        raise MonkeyError(
            f'The dictionary {name} needs a package that is not installed: pip install "hf-monkey[dictionary]"'
        ) from None

    reader = getattr(nltk.corpus, name)
    try:
        reader.ensure_loaded()
    except LookupError:
        say(f"Fetching NLTK's {name}, once.")
        try:
            nltk.download(name, quiet=True, raise_on_error=True, print_error_to=io.StringIO())
        except (ValueError, OSError) as error:
            raise MonkeyError(
                f"The dictionary {name} could not be fetched: {reason(error)}.\n"
                f"Go online and try again, or set NLTK_DATA to a folder that holds corpora/{name}."
            ) from error
    return reader
