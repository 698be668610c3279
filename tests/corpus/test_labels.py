import json

import datasets
import pytest

from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError

PAIRS = [("Alda", "elf"), ("Brin", "orc"), ("Alda", "orc")]


def pairs(*sources, **options):
    corpus = load_corpus(*sources, **options)
    return list(zip(corpus.texts, corpus.labels, strict=True))


@pytest.mark.parametrize(
    ("name", "content", "label"),
    [
        ("a.csv", "who,race\nAlda,elf\n,\nBrin,orc\nAlda,orc\nAlda,elf\n", "race"),
        ("a.csv", "Name,who\nelf,Alda\norc,Brin\norc,Alda\n", "name"),
        ("a.txt", "Alda\telf\nBrin\torc\nAlda\torc\n", 2),
        ("a.json", json.dumps([{"who": who, "race": race} for who, race in PAIRS]), "race"),
        ("a.yaml", "- {who: [Alda], kind: {race: elf}}\n- {who: [Brin, Alda], kind: {race: orc}}", "race"),
    ],
)
def test_each_example_gets_the_label_beside_it(write, name, content, label):
    assert pairs(write(name, content), label=label) == PAIRS


def test_classes_of_a_dataset_go_by_name():
    dataset = datasets.Dataset.from_dict({"who": [["Alda"], ["Brin", "Alda"]], "race": ["elf", "orc"]})
    assert pairs(dataset.class_encode_column("race"), label="race") == PAIRS


def test_labels_by_file(write):
    write("races/elf.txt", "Alda")
    write("races/orc.csv", "name\nBrin\nAlda")
    assert pairs("races", label_by_file=True) == PAIRS
    assert load_corpus("races").labels is None


def test_the_commonest_spelling_names_a_label(write):
    corpus = load_corpus(write("a.csv", "name,race\nA,wood elf\nB,Wood Elf \nC,Wood  Elf\nA,WOOD ELF"), label="race")
    assert (corpus.texts, corpus.labels) == (["A", "B", "C"], ["Wood Elf"] * 3)
    assert "2 other spellings merged" in corpus.summary


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("name,race\nAlda,elf\n", {"label": "kind"}, "no column 'kind'. Choose one with label.*\n1 name"),
        ("name,race\nAlda,elf\nBrin,\nCora, \n", {"label": "race"}, "blank in 2 rows.*'Brin'"),
        ("name,id\n" + "".join(f"N{n}x,{n}\n" for n in range(10)), {"label": "id"}, "10 labels for 10 examples"),
        ("name,race\nAlda,elf\n", {"label": "race", "column": 2}, "a column apart"),
        ("name,race\nAlda,elf\n", {"label": "race", "label_by_file": True}, "not both"),
    ],
)
def test_bad_labels(write, content, options, message):
    with pytest.raises(MonkeyError, match=message):
        load_corpus(write("a.csv", content), **options)


def test_sources_that_have_no_labels(write):
    with pytest.raises(MonkeyError, match="not a table"):
        load_corpus(write("a.txt", "Alda\nBrin"), label="race")
    with pytest.raises(MonkeyError, match="needs files"):
        load_corpus(["Alda"], label_by_file=True)


def test_the_command_shows_labels(write, cli):
    write("a.csv", "name,race\nAlda,elf\nBrin,orc\n")
    status, lines, summary = cli("corpus", "a.csv", "--label", "race")
    assert (status, lines) == (0, ["Alda\telf", "Brin\torc"])
    assert "2 labels: elf (1), orc (1)" in summary
    assert json.loads(cli("corpus", "a.csv", "--label", "race", "--json")[1][0]) == {"text": "Alda", "label": "elf"}


def test_a_label_that_could_not_be_saved_is_refused(write):
    with pytest.raises(MonkeyError, match=r"'f\\udce9e' holds a lone surrogate"):
        load_corpus(write("a.json", '[{"name": "Alda", "race": "f\\udce9e"}]'), label="race")
