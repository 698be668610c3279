"""The examples of the README and the docs run as written, but with training cut short."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import NAMES, QUICK

import hf_monkey
from hf_monkey import api
from hf_monkey.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    hf_monkey.train("words", folder / "words", epochs=0.3, **QUICK)
    hf_monkey.train("hamlet", folder / "hamlet", method="seqgan", epochs=2, steps=5, discriminator_steps=5, **QUICK)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, runs, encoder, here, hub, monkeypatch):
    shutil.copytree(runs, here / "runs")
    (here / "names.csv").write_text("\n".join(["name", *NAMES]))
    train_on = api.train_on

    def briefly(sources, keywords):
        limit = {} if keywords.get("architecture") == "markov" else {"max_seconds": 0.3}
        return train_on(sources, keywords | limit | {"overwrite": True, "device": "cpu"})

    monkeypatch.setattr(api, "train_on", briefly)

    text = page.read_text("utf-8")
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(block, {"__name__": "__main__"})
        for command in re.findall(r"(?:^|&& )(hf-monkey (?!demo).*)", block if language == "sh" else "", re.MULTILINE):
            monkeypatch.setattr(sys, "argv", shlex.split(command, comments=True))
            with pytest.raises(SystemExit) as caught:
                main()
            assert caught.value.code == 0, command

    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_what_follows_from_the_declarations_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "declarations.py"))
    for path, content in script["FILES"].items():
        assert path.read_text("utf-8") == content(), "Run scripts/declarations.py."
