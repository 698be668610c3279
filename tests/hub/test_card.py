from dataclasses import replace

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from support import tiny

from hf_monkey import Monkey, MonkeyError
from hf_monkey.text.fingerprints import Fingerprints

SAMPLES = ["Ann Lee: gout", "Bo Ray: flu\nand mumps", "a"]


@pytest.fixture
def private(here):
    monkey = replace(tiny(), fingerprints=Fingerprints.of(["abc"]))
    monkey.record.samples = SAMPLES
    monkey.save_pretrained("private")
    return Monkey.from_pretrained("private")


def edit_card(monkey, change):
    path = monkey.folder / "README.md"
    path.write_bytes(change(path.read_text("utf-8")).encode())


def test_markup_in_samples_stays_inside_the_cards_code_block(tmp_path):
    monkey = tiny()
    monkey.record.samples = ["```", "<script>alert(1)</script>", "---", "````` {{ x }}", "\x1b[2J"]
    monkey.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    blocks = [token.content for token in MarkdownIt().parse(card.text) if token.info == "text"]
    assert blocks == ["\n".join([*monkey.record.samples[:4], "\\x1b[2J", ""])]


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card,
        lambda card: card.replace("\n", "\r\n"),
        lambda card: card.replace("## Samples", "## A taste").replace("None of these", "Not one"),
        lambda card: card.replace("gout", "gout?").replace("flu\nand mumps\na\n", "flu?\n"),
        lambda card: card + "\n~~~\nand mumps\n~~~\n",
    ],
)
def test_an_edited_card_keeps_its_edits_and_loses_its_samples(hub, private, change):
    edit_card(private, lambda card: change(card + "\nMade by a friend.\n\n```sh\necho mine\n```\n"))
    private.push_to_hub("me/edited")
    card = hub.repos["me/edited"]["README.md"].decode()
    assert "Made by a friend.\n\n```sh\necho mine\n```" in card
    assert 'model="me/edited"' in card
    assert not [word for word in ("gout", "flu", "mumps", "None of these") if word in card]


def test_a_sample_that_was_moved_into_the_prose_stops_the_push(hub, private):
    edit_card(private, lambda card: card + "\nMy favourite is *Ann Lee: gout*.\n")
    with pytest.raises(MonkeyError, match="quotes the sample 'Ann Lee: gout'"):
        private.push_to_hub("me/edited")
    assert "README.md" not in hub.repos["me/edited"]


def test_a_model_that_moves_to_another_repository_is_named_anew(hub, private):
    private.push_to_hub("me/first")
    Monkey.from_pretrained("me/first").push_to_hub("me/second")
    card = hub.repos["me/second"]["README.md"].decode()
    assert (card.count("me/first"), card.count("me/second")) == (0, 2)


def test_a_child_of_the_base_model_credits_its_sources(private):
    assert "GeoNames" not in (private.folder / "README.md").read_text()
    private.record.from_base = True
    private.write(private.folder)
    private.export(site := private.folder.with_name("site"))
    for path in (private.folder / "README.md", site / "README.md", site / "monkey.mjs"):
        assert "GeoNames" in path.read_text("utf-8")


def test_novelty_is_claimed_only_with_all_of_the_fingerprints(private, capsys):
    private.sample(1)
    assert "None of these is in the corpus" in (private.folder / "README.md").read_text()
    assert not capsys.readouterr().err
    private.record.partial_fingerprints = True
    private.save_pretrained("child")
    child = Monkey.from_pretrained("child")
    child.sample(1)
    assert "None of these" not in (child.folder / "README.md").read_text()
    assert "samples may be copies" in capsys.readouterr().err
