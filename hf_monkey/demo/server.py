"""Serving the page to this machine alone."""

from pathlib import Path

import gradio as gr

from hf_monkey.console import say
from hf_monkey.demo.exhibit import Exhibit
from hf_monkey.demo.page import build
from hf_monkey.demo.search import Searches
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.monkey import Monkey


def serve(monkey: Monkey, name: str, port: int) -> None:
    exhibit = Exhibit.of(monkey, name)
    searches = Searches(exhibit)
    page = build(exhibit, searches)
    # The theme's own fonts would come from another host, and its hints are too faint to read.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    theme.set(
        block_info_text_color="*neutral_500",
        block_info_text_color_dark="*neutral_400",
        block_title_text_color="*neutral_800",
    )
    try:
        page.launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            footer_links=[],
            theme=theme,
            css_paths=Path(__file__).with_name("page.css"),
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise MonkeyError(f"Port {port} is in use. Choose another with {named('port')}.") from error
    say(f"Open http://127.0.0.1:{port}. Ctrl-C stops it.")
    page.block_thread()
    searches.stop_all()
