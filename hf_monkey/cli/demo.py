"""`hf-monkey demo`: a Gradio page on loopback. A model's output goes only into components that show plain text."""

import html
import math
import os
import tempfile
from pathlib import Path
from typing import Any

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # read when gradio is imported

import gradio as gr
import numpy as np

from hf_monkey.console import say
from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.hub.layout import CONFIG, PRETRAINED
from hf_monkey.monkey import Monkey
from hf_monkey.sampling.scoring import token_log_probs

_CELL = '<span title="{bits:.1f} bits" style="background:rgba(230,60,40,{red:.2f})">{char}</span>'
_ODDS = (
    "{bits_per_char:.2f} bits a character. This monkey needs about 10<sup>{log10_tries:.0f}</sup> tries to type it; "
    "one that hits keys at random needs 10<sup>{log10_tries_uniform:.0f}</sup>."
)


def serve(monkey: Monkey, port: int) -> None:
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    with tempfile.TemporaryDirectory() as downloads:
        page = build(monkey, Path(downloads))
        try:
            page.launch(
                server_name="127.0.0.1",
                server_port=port,
                share=False,
                ssr_mode=False,
                mcp_server=False,
                footer_links=[],
                theme=theme,
                quiet=True,
                prevent_thread_lock=True,
            )
        except OSError as error:
            raise MonkeyError(f"Port {port} is in use. Choose another with --port.") from error
        say(f"Open http://127.0.0.1:{port}. Ctrl-C stops it.")
        page.block_thread()


def build(monkey: Monkey, downloads: Path) -> gr.Blocks:
    models = {"Samples": monkey}
    if monkey.folder and (monkey.folder / PRETRAINED / CONFIG).exists():
        before = Monkey.from_pretrained(monkey.folder / PRETRAINED)
        models = {"Before the second stage": before, "After the second stage": monkey}

    with gr.Blocks(title="hf-monkey", analytics_enabled=False, delete_cache=(3600, 3600)) as page:
        gr.Markdown("# hf-monkey")
        with gr.Row():
            wishes: dict[str, Any] = {
                name: gr.Textbox(label=name.capitalize()) for name in ("prefix", "suffix", "contains", "pattern")
            }
        with gr.Row():
            wishes["min_length"] = gr.Number(0, label="Fewest characters", precision=0)
            wishes["max_length"] = gr.Number(0, label="Most characters (0: any)", precision=0)
            wishes["temperature"] = gr.Slider(0.2, 2.0, 1.0, step=0.05, label="Temperature")
            wishes["n"] = gr.Slider(1, 500, 10, step=1, label="How many")
        with gr.Row():
            button = gr.Button("Invent", variant="primary")
            download = gr.DownloadButton("Download", interactive=False)
        with gr.Row():
            boxes = [gr.Textbox(label=label, lines=10, max_lines=20, interactive=False) for label in models]
        note = gr.Textbox(label="Note", interactive=False, visible=False)
        typed = gr.Textbox(label="Type a text to see how surprising each character is")
        surprise = gr.HTML(elem_id="surprise")

        def invent(*values: Any) -> list[Any]:
            options, columns, notes = {k: v for k, v in zip(wishes, values, strict=True) if v}, [], []
            for model in models.values():
                try:
                    columns.append("\n".join(model.sample(**options)))
                except MonkeyError as error:
                    columns.append("\n".join(error.texts) if isinstance(error, TooFewSamples) else "")
                    notes.append(str(error))
            file = Path(tempfile.mkdtemp(dir=downloads), "samples.txt")
            file.write_text(columns[-1] + "\n", encoding="utf-8")
            said = gr.update(value="\n".join(dict.fromkeys(notes)), visible=bool(notes))
            return [*columns, said, gr.update(value=str(file), interactive=bool(columns[-1]))]

        button.click(invent, list(wishes.values()), [*boxes, note, download], api_visibility="private")
        typed.change(
            lambda text: surprise_of(monkey, text),
            typed,
            surprise,
            trigger_mode="always_last",
            show_progress="hidden",
            api_visibility="private",
        )
    return page


def surprise_of(monkey: Monkey, text: str) -> str:
    """HTML with each character of `text`, and its end, on a ground that is redder the more bits it cost."""
    if not text.strip():
        return ""
    try:
        (score,) = monkey.score(text)
        text = str(score["text"])
        tokens = monkey.alphabet.encode([text]).padded(np.arange(1)).to(monkey.model.device)
    except MonkeyError as error:
        return f"<p>{_escaped(str(error))}</p>"
    bits = (-token_log_probs(monkey.model, tokens)[0] / math.log(2)).tolist()
    cells = "".join(
        _CELL.format(bits=cost, red=min(cost / 12, 1), char=_escaped(char))
        for char, cost in zip(text + "¶", bits, strict=True)
    )
    return f'<p style="font:1.6em monospace;white-space:pre-wrap">{cells}</p><p>{_ODDS.format_map(score)}</p>'


def _escaped(text: str) -> str:
    """Gradio fills its HTML in through templates, so their signs are escaped too."""
    return html.escape(text).translate({ord(sign): f"&#{ord(sign)};" for sign in "${}`"})
