import pytest

from hf_monkey.corpus import builtin, load_columns, load_corpus, load_rows
from hf_monkey.text.examples import words_of

SCENE = "A:\r\nWho goes there, and why so late?  \r\n  Stand.\r\n \r\n\r\nB:\r\nA friend to this ground.\r\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Zoe\u0308 \n\nZoë\nA\fB\n"),
        ("a.csv", 'n,name\n1,Zoë\n2,\n3,Zoë\n4,"A\nB"\n'),
        ("a.jsonl", '{"name": "Zoë"}\n{"n": 1}\n{"name": "Zoë"}\n{"name": "A\\nB"}'),
        ("a.md", "- Zoë\n# More\n- Zoë\n- A B\n"),
    ],
)
def test_rows_line_up_with_the_file(write, name, content):
    assert load_rows(write(name, content)).texts == ["Zoë", "", "Zoë", "A B"]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("a.csv", 'Term,Sense\nimp,"small, bad"\nelf,\n', ["term", "sense"]),
        ("a.txt", "imp\tsmall, bad\nelf\t\nent\ttall\n", ["1", "2"]),
        ("a.json", '[{"term": "imp", "sense": "small, bad"}, {"term": "elf"}]', ["term", "sense"]),
        ("a.json", '{"imp": "small, bad", "elf": ""}', ["1", "2"]),
    ],
)
def test_columns_line_up(write, name, content, keys):
    columns = load_columns(write(name, content), ["term"])
    assert list(columns) == keys
    assert [cells[:2] for cells in columns.values()] == [["imp", "elf"], ["small, bad", ""]]


def test_passages_keep_their_line_breaks_and_print_as_they_are_read(write, cli):
    passages = ["A:\nWho goes there, and why so late?\n  Stand.", "B:\nA friend to this ground."]
    assert load_corpus(write("a.txt", SCENE), unit="passage").texts == passages
    assert "\n".join(cli("corpus", "a.txt", "--unit", "passage")[1]) == "\n\n".join(passages)


def test_continuous_text_is_noticed(write):
    verses = "A line of five words\nand then another such line\n\n" * 5
    assert "unit='passage'" in load_corpus(write("a.txt", verses)).summary
    assert "passage" not in load_corpus(write("b.txt", verses.replace("\n\n", "\n"))).summary
    assert "passage" not in load_corpus(write("c.txt", "Alda\nBrin\n\n" * 5)).summary


def test_a_speech_goes_on_across_a_direction_but_not_a_scene():
    play = (
        "# T\n\n**A**  \nHo!  \n\n_Exit B_\n\nGone.\n\n**B**  \n_\\[Aside]_  \n\n**C**  \nSo.\n\n## ACT II\n\nFlourish"
    )
    assert builtin.speeches(play) == ["A:\nHo!\nGone.", "C:\nSo."]
    assert any(
        speech.startswith("HAMLET:\nTo be, or not to be: that is the question:\nWhether")
        for speech in load_corpus("hamlet", unit="passage").texts
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("مُحَمَّد می\u200cروم", ["مُحَمَّد", "می\u200cروم"]),
        ("O'er 2 Café_s", ["o", "er", "café", "s"]),
        ("O'er 2 Cafe_s", ["o", "er", "cafe", "s"]),
    ],
)
def test_marks_do_not_split_words(text, words):
    assert words_of(text) == words
