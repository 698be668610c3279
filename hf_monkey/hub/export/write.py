"""The files of an export."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from hf_monkey.console import say
from hf_monkey.errors import MonkeyError, writing
from hf_monkey.hub.card import BASE_CREDIT, fenced
from hf_monkey.hub.export.module import module_text, script_literal
from hf_monkey.hub.layout import CONFIG, write_json
from hf_monkey.hub.save import check_finished, shareable, staged
from hf_monkey.messages import named
from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.alphabet import SPECIAL_TOKENS
from hf_monkey.models.specs import BOS, EOS

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

FILES = MODULE, PAGE, GRAPH, TOKENS, README = ("monkey.mjs", "index.html", "model.onnx", "monkey.json", "README.md")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["repr"] = repr


def export(monkey: "Monkey", folder: Path, reveal_corpus: bool, overwrite: bool, allow_unfinished: bool) -> None:
    model, config = monkey.model, monkey.model.config
    if not isinstance(model, MonkeyForCausalLM):
        raise MonkeyError(
            f"A {config.kind} is tables of its corpus, with no network to export. "
            f"Train again with {named('architecture', 'lstm')}."
        )
    check_finished(monkey, allow_unfinished)
    if not find_spec("onnx"):
        raise MonkeyError("Exporting needs the onnx package. Install hf-monkey with the extra [export].")
    _check_folder(folder, overwrite)
    from hf_monkey.hub.export.graph import step_graph

    shown = shareable(monkey, reveal_corpus)
    tokens = {
        "tokens": [*SPECIAL_TOKENS.values(), *monkey.alphabet.chars],
        "start": BOS,
        "end": EOS,
        "hidden_size": config.hidden_size,
        "labels": config.labels,
        "max_length": config.text_limit,
        "temperature": model.generation_config.temperature,
    }
    corpora = ", ".join(monkey.record.corpora or ())
    facts = {
        "title": f"A character LSTM of {corpora}" if corpora else "A character LSTM",
        "record": shown.record,
        "config": config,
        "base_credit": BASE_CREDIT,
        "knows_corpus": shown.knows_corpus,
    }
    with staged(folder) as stage:
        module = module_text(shown, model)
        page = _TEMPLATES.get_template("index.html.jinja").render(facts, module=module)
        readme = _TEMPLATES.get_template("README.md.jinja").render(facts, fenced=fenced, literal=script_literal)
        for name, text in {MODULE: module, PAGE: page, README: readme}.items():
            (stage / name).write_bytes(text.encode())
        (stage / GRAPH).write_bytes(step_graph(model))
        write_json(stage / TOKENS, tokens)

    say(f"Exported to {folder}. Open {PAGE}, or import {MODULE} ({len(module) / 1000:,.0f} kB).")
    if monkey.fingerprints and not shown.fingerprints:
        say(
            "It has no fingerprints, as they can give the corpus away, so it cannot leave out copies. "
            f"{named('reveal_corpus', True)} adds them."
        )


def _check_folder(folder: Path, overwrite: bool) -> None:
    with writing(folder):
        taken = [name for name in FILES if (folder / name).exists()]
        if taken and (folder / CONFIG).exists() and not (folder / MODULE).exists():
            raise MonkeyError(f"{folder} holds a model, whose {taken[0]} would be lost. Give another folder.")
        if taken and not overwrite:
            raise MonkeyError(f"{folder / taken[0]} exists. Give another folder, or pass {named('overwrite', True)}.")
