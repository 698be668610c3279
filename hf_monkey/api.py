"""`hf_monkey.train`. Whatever can be refused without torch is refused before it is imported."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from hf_monkey.console import say
from hf_monkey.corpus import Source, load_corpus
from hf_monkey.errors import MonkeyError
from hf_monkey.hub.locate import locate
from hf_monkey.keywords import TrainKeywords
from hf_monkey.messages import named
from hf_monkey.options import spelled_out
from hf_monkey.runs.folder import OutputFolder
from hf_monkey.runs.recipe import choose, with_recipe
from hf_monkey.runs.settings import Common, LstmSettings, Place

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey


@spelled_out(TrainKeywords)
def train(
    source: Source | None = None, output: str | os.PathLike[str] | None = None, **settings: Unpack[TrainKeywords]
) -> "Monkey":
    """Train a generator on the examples of `source`, save it in `output`, and return it.

    Args:
        source: A file, folder, URL, Hub dataset id or built-in name; a list of `Path`s; or the examples themselves,
            as a list of strings or a `datasets.Dataset`. REINFORCE from a trained model can do without.
        output: The model's folder; by default `runs/NAME`, after the source.
        settings: The flags of `hf-monkey train`, with underscores. `--from` is `from_model`, and `--reward` is
            `rewards`, a list of names, functions and pairs of either with a weight.
    """
    return train_on([] if source is None else [source], {"output": output, **settings})


def train_on(sources: list[Source], keywords: dict[str, Any]) -> "Monkey":
    started = time.time()
    given = {key: value for key, value in keywords.items() if value is not None}
    if isinstance(given.get("rewards"), dict):
        given["rewards"] = list(given["rewards"].items())
    asked = with_recipe(given)
    place, common, parent = Place.among(asked), Common.among(asked), LstmSettings.among(asked).parent
    if not place.resume:  # else the settings are complete only with those of the earlier run
        choose(given)
    if parent:
        locate(parent)
    elif not (sources or (place.resume and place.output)):
        raise MonkeyError(
            "There is nothing to learn from. Name a file, a folder, a URL, a dataset or a built-in corpus."
        )
    launched, is_main = int(os.environ.get("WORLD_SIZE", 1)) > 1, os.environ.get("RANK", "0") == "0"
    if launched and place.processes > 1:
        raise MonkeyError(f"The launcher has started several processes already. Leave out {named('processes')}.")

    corpus = load_corpus(*sources, **common.reading, **common.labelling) if sources else None
    output = place.output or str(Path("runs", corpus.name if corpus else f"{Path(str(parent)).name}-reinforce"))
    if not launched:
        OutputFolder(output).check(place.resume, place.overwrite)
    if corpus and is_main and not place.quiet:
        say(corpus.summary)

    from hf_monkey.job import Job
    from hf_monkey.monkey import Monkey
    from hf_monkey.runs.data import Examples

    examples = Examples(corpus.texts, corpus.labels) if corpus else Examples()
    job = Job(given, output, examples, corpus.builtins if corpus else (), started)
    del corpus
    if place.processes > 1:
        from hf_monkey.runs.launch import launch

        launch(job, place.processes)
    elif trained := job():
        return trained
    monkey = Monkey.from_pretrained(OutputFolder(output).path)
    if place.push_to_hub and is_main:
        monkey.push_to_hub(place.push_to_hub, place.public, place.reveal_corpus)
    return monkey
