"""The model that a run starts from."""

from pathlib import Path

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.locate import BASE, locate
from hf_monkey.hub.record import Record
from hf_monkey.messages import named
from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.adapting import adapt, letters_for
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.monkey import Monkey
from hf_monkey.runs.data import Examples
from hf_monkey.runs.settings import Settings
from hf_monkey.text.examples import thinned


def base_name() -> str:
    """What `from_model` must be to mean the base model: a folder here that is called `base` would win."""
    return str(BASE) if Path("base").is_dir() else "base"


def starts_from_base(settings: Settings) -> bool:
    return bool(settings.lstm and settings.lstm.parent and locate(settings.lstm.parent) == BASE)


def load_parent(settings: Settings, corpus: Examples) -> Monkey | None:
    if not (settings.lstm and settings.lstm.parent):
        return None
    parent = Monkey.from_pretrained(settings.lstm.parent)
    if not (config := parent.model.config).trainable:
        raise MonkeyError(
            f"{named('from_model')} names a {config.kind}, which cannot be trained further. Give an LSTM."
        )
    if not (corpus and settings.mle and starts_from_base(settings)):
        return parent
    letters = letters_for(thinned(corpus.texts), parent.alphabet)
    if not letters.chars:
        raise MonkeyError(f"The base model knows none of the corpus's characters. Leave out {named('from_model')}.")
    return adapted(parent, letters, corpus)


def adapted(base: Monkey, letters: Alphabet, corpus: Examples) -> Monkey:
    """The base model, cut down to `letters` and set to the style of `corpus`.

    Its fingerprints stay behind: a town that it once saw is as good a new name as any.
    """
    assert isinstance(base.model, MonkeyForCausalLM)
    model = adapt(base.model, base.alphabet, letters, corpus.texts, corpus.labels)
    model.config.default_temperature = base.model.config.default_temperature
    return Monkey(model, letters, record=Record(corpora=[], from_base=True))
