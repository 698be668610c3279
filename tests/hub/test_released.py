"""Folders that released versions wrote. They open, score the same and resume in every later version."""

import json
import shutil
from pathlib import Path

import pytest

import hf_monkey
from hf_monkey import Monkey, rewards

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "format-1.tar.xz"


@pytest.fixture
def expected(here):
    """Unpacks the folders of format 1. Gives what that release said of some texts, for a stopped run at its end."""
    shutil.unpack_archive(ARCHIVE, here)
    return json.loads((here / "expected.json").read_text())


def nats(monkey, texts):
    return {score["text"]: score["nats"] for score in monkey.score(texts)}


@pytest.mark.parametrize("name", ["seqgan", "seqgan/pretrained", "markov"])
def test_a_generator_scores_the_same_and_knows_its_corpus(here, expected, name):
    monkey = Monkey.from_pretrained(here / name)
    assert nats(monkey, expected[name]) == pytest.approx(expected[name], abs=1e-3)
    corpus = (here / ("names.txt" if name == "markov" else "lines.txt")).read_text().splitlines()
    assert monkey.fingerprints.holds(corpus).all()
    assert not set(monkey.sample(50, seed=0)) & set(corpus)


def test_a_discriminator_judges_the_same(here, expected):
    said = expected["seqgan/discriminator"]
    judge = rewards.discriminator(here / "seqgan" / "discriminator")
    assert judge(list(said)) == pytest.approx(list(said.values()), abs=1e-4)


@pytest.mark.parametrize(("stage", "source"), [("mle", "names"), ("reinforce", "names"), ("seqgan", "lines")])
def test_a_stopped_run_resumes_to_the_end_that_it_would_have_had(expected, stage, source):
    folder = f"stopped-{stage}"
    stopped = nats(Monkey.from_pretrained(folder), expected[folder])
    monkey = hf_monkey.train(f"{source}.txt", folder, resume=True, quiet=True, device="cpu")
    assert nats(monkey, expected[folder]) == pytest.approx(expected[folder], abs=0.002)
    assert stopped != pytest.approx(expected[folder], abs=0.002)


def test_a_stopped_run_is_known_to_be_unfinished(expected, hub, here):
    folders = {"seqgan": False, "markov": False, "stopped-seqgan/pretrained": False, "stopped-mle": True}
    assert {name: Monkey.from_pretrained(here / name).record.unfinished for name in folders} == folders
    Monkey.from_pretrained("stopped-mle").push_to_hub("me/early", allow_unfinished=True)
    assert b"stopped before its end" in hub.repos["me/early"]["README.md"]
    (here / "stopped-mle" / "run.json").unlink()  # as on the Hub
    assert Monkey.from_pretrained("stopped-mle").record.unfinished


def test_pushing_again_sends_the_current_code_and_no_samples(expected, hub):
    monkey = Monkey.from_pretrained("seqgan")
    monkey.push_to_hub("me/again", reveal_corpus=True)
    files, code = hub.repos["me/again"], Path(hf_monkey.__file__).parent / "models"
    scripts = {name: content for name, content in files.items() if name.endswith(".py")}
    assert {"modeling_monkey.py", "pretrained/modeling_monkey.py", "discriminator/modeling_discriminator.py"} < {
        *scripts
    }
    assert scripts == {name: (code / Path(name).name).read_bytes() for name in scripts}
    monkey.push_to_hub("me/again")
    assert not [text for text in monkey.record.samples if text.encode() in b"".join(files.values())]
    card = files["README.md"].decode()
    assert "needs transformers 5.0" in card
    assert "## Samples" not in card
    assert 'model="me/again"' in card


def test_its_settings_still_serve_as_a_recipe(expected):
    monkey = hf_monkey.train("lines.txt", "again", recipe="seqgan/settings.yaml", quiet=True, device="cpu")
    assert nats(monkey, expected["seqgan"]) == pytest.approx(expected["seqgan"], abs=0.05)
