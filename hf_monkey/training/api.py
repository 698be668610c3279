"""`hf_monkey.train`. Whatever can be refused without torch is refused before it is imported."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_monkey.console import say
from hf_monkey.corpus import Source, load_corpus
from hf_monkey.errors import MonkeyError
from hf_monkey.hub.locate import locate
from hf_monkey.training.folder import OutputFolder
from hf_monkey.training.recipe import choose, read_recipe
from hf_monkey.training.settings import Settings

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey


def train(source: Source, output: str | os.PathLike[str] | None = None, **settings: Any) -> "Monkey":
    """Train a generator on the examples of `source`, save it in `output`, and return it.

    Args:
        source: A file, folder, URL, Hub dataset id or built-in name; a list of `Path`s; or the examples themselves,
            as a list of strings or a `datasets.Dataset`.
        output: The model's folder; by default `runs/NAME`, after the source.
        settings: The flags of `hf-monkey train`, with underscores. `--from` is `from_model`, and `--reward` is
            `rewards`, a list of names, functions and pairs of either with a weight.
    """
    return train_on([source], {"output": output, **settings})


def train_on(sources: list[Source], keywords: dict[str, Any]) -> "Monkey":
    given = {key: value for key, value in keywords.items() if value is not None}
    if isinstance(given.get("rewards"), dict):
        given["rewards"] = list(given["rewards"].items())
    settings = Settings.of(given)
    if not settings.resume:  # else the settings are complete only with those of the earlier run
        settings = choose(given)
    elif settings.recipe:
        settings = Settings.of({**read_recipe(settings.recipe), **given})
    if settings.from_model:
        locate(settings.from_model)
    launched, is_main = int(os.environ.get("WORLD_SIZE", 1)) > 1, os.environ.get("RANK", "0") == "0"
    if launched and settings.processes > 1:
        raise MonkeyError("The launcher has started several processes already. Leave out --processes.")

    corpus = load_corpus(*sources, **settings.reading)
    output = settings.output or str(Path("runs", corpus.name))
    if not launched:
        OutputFolder(output).check(settings.resume, settings.overwrite)
    if is_main and not settings.quiet:
        say(corpus.summary)

    from hf_monkey.monkey import Monkey
    from hf_monkey.training.job import Job

    job = Job(given, output, corpus.texts, corpus.builtins)
    del corpus
    if settings.processes > 1:
        from hf_monkey.training.launch import launch

        launch(job, settings.processes)
    elif trained := job():
        return Monkey(trained.model.cpu(), trained.alphabet, trained.fingerprints, trained.record)
    monkey = Monkey.from_pretrained(Path(output))
    if settings.push_to_hub and is_main:
        monkey.push_to_hub(settings.push_to_hub, settings.public, settings.reveal_corpus)
    return monkey
