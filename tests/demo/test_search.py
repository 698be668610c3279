"""What the page does, without a browser."""

import math
import re
from dataclasses import fields, replace

import gradio as gr
import pytest
from support import LINES, NAMES, counted

from hf_monkey import Monkey
from hf_monkey.demo.exhibit import Exhibit
from hf_monkey.demo.form import LABELS, controls
from hf_monkey.demo.search import Searches
from hf_monkey.demo.surprise import surprises
from hf_monkey.sampling.request import Request


@pytest.fixture(scope="module")
def exhibit(staged):
    return Exhibit.of(Monkey.from_pretrained(staged), "model")


def ended(exhibit, **values):
    *_, search = Searches(exhibit).run("session", {"n": 10, **values})
    return search


def offered(monkey):
    with gr.Blocks():
        return set(controls(Exhibit.of(monkey, "model")))


def test_a_control_is_offered_only_where_the_model_can_use_it(exhibit, monkeypatch):
    monkeypatch.setattr("hf_monkey.demo.exhibit.is_fetched", lambda: False)
    assert offered(exhibit.monkey) == set(LABELS) - {"about"}
    monkeypatch.setattr("hf_monkey.demo.exhibit.is_fetched", lambda: True)
    assert offered(exhibit.monkey) == set(LABELS) <= {declared.name for declared in fields(Request)}
    bare = replace(counted(LINES), fingerprints=None)
    assert set(LABELS) - offered(bare) == {"label", "about", "min_distance", "allow_copies"}
    assert "may be copies" in Exhibit.of(bare, "model").summary


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"contains": "é"}, "Before SeqGAN: The model cannot write 'é', so no text meets “Contains” 'é'."),
        ({"like": "débo"}, "Before SeqGAN: The model lacks the character 'é'"),
        ({"pattern": NAMES[0]}, "Both lists: Found 0 of 10 texts: no more exist (1 is in the corpus)."),
        ({"pattern": NAMES[0], "n": 1}, "of 1 text: "),
        ({"pattern": NAMES[0]}, "or use “Allow copies”."),
        ({"min_length": "5", "max_length": "3"}, "“Min length” 5 is more than “Max length” 3."),
        ({"min_distance": True, "allow_copies": True}, "“No near copies” has no examples"),
        ({"exclude": "x" * 10_001}, "An entry of “Exclude” has over 10,000 characters."),
        ({"seed": "seven"}, "“Seed” cannot be 'seven'."),
        ({"temperature": "0"}, "“Temperature” cannot be 0."),
        *(({"n": n}, "“How many” takes a whole number from 1 to 1,000.") for n in (None, 0, 2.5, 1001)),
    ],
)
def test_advice_names_the_list_and_only_controls_of_the_page(exhibit, values, message):
    said = ended(exhibit, **values).message
    assert message in said
    assert not re.search(r"--|\w[_=]|`", said)
    assert set(re.findall("“(.*?)”", said)) <= set(LABELS.values())


def test_the_form_gives_what_sample_gives_and_its_caption_has_the_seed(exhibit):
    search = ended(
        exhibit, like="bada, kilo", block="s,t ", suffix="a ", min_distance=True, allow_copies=False, seed=""
    )
    seed = int(search.caption.rpartition("Seed: ")[2])
    wishes = {"like": ["bada", "kilo"], "block": ["s", "t"], "suffix": "a", "min_distance": 2, "seed": seed}
    assert search.lists == {title: monkey.sample(**wishes) for title, monkey in exhibit.lists.items()}


def test_a_typed_file_name_is_a_text_and_no_file_is_read(exhibit, here):
    (here / "xb").write_text("xk")
    for name in ("exclude", "block"):
        assert ended(exhibit, pattern="x[bk]", **{name: "xb"}).lists["After SeqGAN"] == ["xk"]


@pytest.mark.parametrize("typed", ["xb\nxt", "xb, xt"])
def test_excluded_words_are_parted_by_lines_or_commas(exhibit, typed):
    assert ended(exhibit, pattern="x[bkt]", exclude=typed).lists["After SeqGAN"] == ["xk"]


def test_passages_are_parted_by_blank_lines():
    passages = Exhibit.of(counted(["ab\nba", "ba\nab"]), "model")
    assert ended(passages, pattern="[ab]\n[ab]", exclude="a\na\n\nb\nb\n\na\nb").lists == {"Samples": ["b\na"]}


def test_a_newer_search_ends_that_of_its_own_page_alone(exhibit):
    searches = Searches(exhibit)
    mine, theirs = (searches.run(session, {"n": 10}) for session in ("mine", "theirs"))
    old, _ = next(mine), next(theirs)
    next(searches.run("mine", {"n": 5}))
    assert list(mine) == [None]
    assert not any(old.lists.values())
    assert list(theirs)[-1].message == "Found 20 texts."


@pytest.mark.parametrize("label", [None, "plain"])
def test_the_bits_of_the_characters_add_up_to_the_score(exhibit, label):
    for one in surprises(exhibit.monkey, ["bada", "BADA", "b§da", "§"], label):
        chars, bits = zip(*one.bits, strict=True)
        assert "".join(chars) == one.score.text + "¶"
        assert sum(bits) == pytest.approx(one.score.nats / math.log(2), rel=1e-4)
