"""The form: its controls, their labels, and the options of `sample` that its values stand for."""

from contextlib import suppress
from typing import Any

import gradio as gr

from hf_monkey.demo.exhibit import Exhibit
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.text.examples import MAX_LENGTH

MOST = 1000  # texts in one list
LABELS = {
    "label": "Kind",
    "about": "Meaning",
    "like": "Like",
    "prefix": "Starts with",
    "suffix": "Ends with",
    "n": "How many",
    "temperature": "Temperature",
    "contains": "Contains",
    "pattern": "Pattern",
    "min_length": "Min length",
    "max_length": "Max length",
    "seed": "Seed",
    "block": "Block",
    "exclude": "Exclude",
    "min_distance": "No near copies",
    "allow_copies": "Allow copies",
    "allow_repeats": "Allow repeats",
    "allow_offensive": "Allow offensive words",
}
# A phone must not capitalise or correct what is typed.
AS_TYPED = gr.InputHTMLAttributes(autocapitalize="off", autocorrect="off", autocomplete="off", spellcheck=False)


def as_label(name: str, value: object = None) -> str:
    """The page's voice. A tick box is named without its value."""
    label = f"“{LABELS.get(name, name.replace('_', ' '))}”"
    return label if value is None or value is True or name == "min_distance" else f"{label} {value}"


def controls(exhibit: Exhibit) -> dict[str, Any]:
    """Lays out the controls that the model can use, and gives them by their options' names."""
    config, made = exhibit.monkey.model.config, {}

    def add(kind: Any, name: str, info: str | None = None, **settings: Any) -> None:
        made[name] = kind(label=LABELS[name], info=info, min_width=110, **settings)

    def text(name: str, info: str | None = None, lines: int = 1, **settings: Any) -> None:
        add(gr.Textbox, name, info, lines=lines, max_lines=lines, html_attributes=AS_TYPED, **settings)

    if config.labels:
        kinds = [("Any", ""), *((label, label) for label in config.labels)]
        add(gr.Dropdown, "label", choices=kinds, value="")
    if exhibit.takes_meanings:
        text("about", "What the words should evoke, such as: ocean, speed")
    text("like", "Examples to lean toward, parted by commas" if exhibit.unit == "word" else "A text to lean toward")
    with gr.Row():
        text("prefix")
        text("suffix")
    with gr.Row():
        add(gr.Number, "n", f"Up to {MOST:,}", value=10)
        text("temperature", "Low is safe, high is wild", placeholder=f"usually {config.default_temperature:.2g}")

    with gr.Accordion("More wishes", open=False):
        text("contains")
        text("pattern", "A regular expression for the whole text: `[bd].+a` is b or d, then anything, then a")
        with gr.Row():
            text("min_length", "In characters")
            text("max_length", "In characters")
        text("seed", "The same seed and wishes give the same texts")

    with gr.Accordion("Filters", open=False):
        text("block", "Letters or words that no text may hold, parted by commas")
        text("exclude", f"Texts that you have already, {layout_of(exhibit)}", lines=3)
        if exhibit.monkey.fingerprints:
            add(gr.Checkbox, "min_distance", "Leaves out what is one character away from an example")
            add(gr.Checkbox, "allow_copies")
        add(gr.Checkbox, "allow_repeats")
        add(gr.Checkbox, "allow_offensive")
    return made


def layout_of(exhibit: Exhibit) -> str:
    return "parted by blank lines" if exhibit.unit == "passage" else "one a line"


def options_of(values: dict[str, Any], exhibit: Exhibit) -> dict[str, Any]:
    """The options that were filled in. Lists are of the texts themselves, so the page never names a file."""
    readers: dict[str, Any] = {
        "about": str.strip,
        "like": lambda text: items(text, "," if exhibit.unit == "word" else "\n"),
        "prefix": str.lstrip,
        "suffix": str.rstrip,
        **dict.fromkeys(("temperature", "min_length", "max_length", "seed"), _number),
        "block": lambda text: items(text, ","),
        "exclude": lambda text: _excluded(text, exhibit),
        "min_distance": lambda ticked: 2 if ticked else None,
    }
    options = {name: readers[name](value) if value and name in readers else value for name, value in values.items()}
    if not (isinstance(options["n"], int) and 1 <= options["n"] <= MOST):
        raise MonkeyError(f"{named('n')} takes a whole number from 1 to {MOST:,}. Change it.")
    for name in ("block", "exclude"):
        if any(len(entry) > MAX_LENGTH for entry in options.get(name) or ()):
            raise MonkeyError(f"An entry of {named(name)} has over {MAX_LENGTH:,} characters. Break it up.")
    return {name: value for name, value in options.items() if value is not False and value not in (None, "", [])}


def items(text: str, separator: str) -> list[str]:
    return [item.strip() for item in text.split(separator) if item.strip()]


def caption(options: dict[str, Any]) -> str:
    """The options that a list was made with, as the form may have changed since."""
    parts = []
    for name, value in options.items():
        if value is True or name == "min_distance":
            parts.append(LABELS[name])
        elif name != "n":
            shown = ", ".join(value) if isinstance(value, list) else str(value)
            parts.append(f"{LABELS[name]}: {shown if len(shown) <= 40 else shown[:40] + '…'}")
    return " · ".join(parts)


def _excluded(text: str, exhibit: Exhibit) -> list[str]:
    """Words may also be parted by commas, as in the other fields; yet a name may hold one, so lines count too."""
    texts = items(text, exhibit.separator)
    words = items(",".join(texts), ",") if exhibit.unit == "word" else []
    return list(dict.fromkeys(texts + words))


def _number(text: str) -> float | str:
    """What is no number stays text, for `sample` to refuse in its own words."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.strip()
