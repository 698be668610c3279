"""The page's layout and events. All text reaches it through `parts.html.jinja`, which escapes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr
from jinja2 import Environment, PackageLoader, StrictUndefined

from hf_monkey.demo.exhibit import Exhibit
from hf_monkey.demo.form import AS_TYPED, as_label, controls, items, layout_of
from hf_monkey.demo.search import Searches
from hf_monkey.demo.surprise import surprises
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import speaking

MOST_COMPARED = 20
_TEMPLATES = Environment(loader=PackageLoader("hf_monkey.demo", "."), autoescape=True, undefined=StrictUndefined)
_PARTS: Any = _TEMPLATES.get_template("parts.html.jinja").module
# Values go unchecked by Gradio, whose complaints would be toasts in words of its own.
_QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden", "preprocess": False}


def build(exhibit: Exhibit, searches: Searches) -> gr.Blocks:
    with gr.Blocks(title="hf-monkey", analytics_enabled=False, fill_width=True) as page:
        _html("heading", _PARTS.heading(exhibit))
        with gr.Row(elem_id="bar"):
            invent = gr.Button("Invent", variant="primary", elem_id="invent", scale=0, min_width=84)
            stop = gr.Button("Stop", interactive=False, scale=0, min_width=72)
            message = _html("message", _PARTS.message(None))
        with gr.Row(elem_id="panes"):
            with gr.Column(min_width=0):
                results = _html("results", "")
                _html("starred", _PARTS.starred(exhibit), Path(__file__).with_name("page.js").read_text("utf-8"))
            with gr.Column(min_width=0, elem_id="wishes"):
                form = controls(exhibit)
            with gr.Column(min_width=0):
                _comparison(exhibit, form.get("label"))

        def on_invent(request: gr.Request, *values: Any) -> Iterator[Any]:
            for search in searches.run(request.session_hash, dict(zip(form, values, strict=True))):
                if search is None:
                    yield gr.skip()
                else:
                    yield str(_PARTS.results(search)), str(_PARTS.message(search)), gr.update(interactive=search.busy)

        def on_stop(request: gr.Request) -> None:
            searches.stop(request.session_hash)

        def on_leave(request: gr.Request) -> None:
            searches.close(request.session_hash)

        inputs, outputs = list(form.values()), [results, message, stop]
        triggers = [page.load, invent.click]
        if "label" in form:
            triggers.append(form["label"].change)
        gr.on(triggers, on_invent, inputs, outputs, trigger_mode="multiple", concurrency_limit=None, **_QUIET)
        stop.click(on_stop, queue=False, **_QUIET)
        page.unload(on_leave)
    return page


def _comparison(exhibit: Exhibit, kind: gr.Dropdown | None) -> None:
    """A field for texts of the user's own, and their scores, under the form's `kind` if it has one."""
    info = f"Type texts, {layout_of(exhibit)}, to see how much they surprise the model"
    typed = gr.Textbox(label="Compare", info=info, lines=2, html_attributes=AS_TYPED)
    scores = _html("scores", "")
    _html("legend", _PARTS.legend())

    def on_change(text: str | None, label: str = "") -> str:
        texts = items(text or "", exhibit.separator)
        if len(texts) > MOST_COMPARED:
            return str(_PARTS.problem(f"At most {MOST_COMPARED} texts can be compared at once. Remove some."))
        try:
            with speaking(as_label):
                return str(_PARTS.scores(surprises(exhibit.monkey, texts, label or None), label))
        except MonkeyError as error:
            return str(_PARTS.problem(str(error)))

    inputs: list[Any] = [typed, kind] if kind else [typed]
    gr.on([one.change for one in inputs], on_change, inputs, scores, trigger_mode="always_last", **_QUIET)


def _html(name: str, content: str, script: str | None = None) -> gr.HTML:
    return gr.HTML(str(content), elem_id=name, js_on_load=script, apply_default_css=False)
