import json
import random
import sys
from html.parser import HTMLParser
from urllib.error import URLError

import nltk
import pytest
from markdown_it import MarkdownIt
from nltk.corpus.util import LazyCorpusLoader
from support import LINES, NAMES

import hf_monkey
from hf_monkey import Monkey, MonkeyError
from hf_monkey.language.dictionary import Dictionary
from hf_monkey.language.english import RealWords, common_words, ends_like, is_negative
from hf_monkey.language.meanings import Encoder
from hf_monkey.language.nltk_data import nltk_corpus

pytestmark = pytest.mark.usefixtures("encoder")


@pytest.fixture(scope="module")
def base():
    return Monkey.from_pretrained("base")


def is_near(word, others):
    close = (other for other in others if other[0] in word[:2] or other[-1] in word[-2:])
    close = (other for other in close if abs(len(other) - len(word)) < 2 and len(set(word) ^ set(other)) < 3)
    return any(nltk.edit_distance(word, other, transpositions=True) < 2 for other in close)


def test_entries_come_commonest_first_with_new_words_of_their_part_of_speech(cli):
    status, lines, err = cli("thesaurus", "Stroll", "swiftly", "--json", "--seed", 0)
    entries = list(map(json.loads, lines))
    assert (status, err) == (0, "")
    assert [(entry["headword"], entry["part_of_speech"], entry["meaning"]) for entry in entries] == [
        ("stroll", "verb", "walk or wander without hurry"),
        ("stroll", "noun", "a gentle walk for pleasure"),
        ("swiftly", "adverb", "with great speed"),
    ]
    assert all(word.endswith("ly") for word in entries[2]["words"])
    for entry in entries:
        assert len(set(entry["words"])) == 3
        assert not any(entry["headword"] in word or is_near(word, common_words()) for word in entry["words"])
    assert hf_monkey.thesaurus("Stroll", "swiftly", seed=0) == entries


def test_words_about_a_meaning_are_nearer_to_it_than_to_another_and_meet_the_wishes(base, encoder):
    meanings, leads = ["ocean, salt water", "joy, delight"], []
    for row, meaning in enumerate(meanings):
        words = base.sample(8, about=meaning, min_length=6, max_length=8, block=["z"], best_of=400, seed=0)
        assert len(set(words)) == 8 and all(6 <= len(word) <= 8 and "z" not in word for word in words)
        nearness = (encoder.embed(words) @ encoder.embed(meanings).T).mean(0)
        leads.append(nearness[row] - nearness[1 - row])
    assert sum(leads) > 0.15


def test_about_works_with_a_capitalised_model_and_a_reward(tmp_path):
    monkey = hf_monkey.train([name.title() for name in NAMES], tmp_path / "m", architecture="markov", order=3)
    words = monkey.sample(4, about="amble, ramble", rank_by=lambda texts: list(map(len, texts)), seed=0)
    assert len(words) == 4 and all(map(str.istitle, words)) and words == sorted(words, key=len, reverse=True)


def test_a_wish_with_few_new_words_gives_those_and_the_reason(cli):
    status, lines, err = cli("sample", "base", "--about", "ocean", "--pattern", "ocean|oceab|ocezzle|brinzor")
    assert (status, sorted(lines)) == (1, ["brinzor", "ocezzle"]) and "too near a real word" in err


def test_nearness_to_a_real_word_is_an_edit_distance_of_one(monkeypatch):
    draws = random.Random(0)
    words = ["".join(draws.choices("abcd", k=draws.randint(3, 7))) for _ in range(400)]
    monkeypatch.setattr("hf_monkey.language.english.common_words", list)
    real = RealWords(words[:50])
    assert [real.are_near(word) for word in words] == [is_near(word, words[:50]) for word in words]


def test_endings_tell_parts_of_speech_apart():
    words = {"noun": "gladness", "verb": "gladify", "adjective": "gladful", "adverb": "gladly"}
    assert [part for part in words if ends_like("gladfully", part)] == ["adverb"]
    assert all(ends_like(word, part) for part, word in words.items())
    assert not any(ends_like(word, "verb") for word in ("gladness", "gladful", "gladdening", "gladdens"))


def test_only_a_meaning_that_denies_something_gets_synonyms_that_do(base):
    assert all(map(is_negative, ["joyerless", "unglad", "walk without hurry"])) and not is_negative("under a notice")
    (entry,) = hf_monkey.thesaurus("merry", model=base, n=100, seed=0)
    assert not [word for word in entry["words"] if word.endswith("less") or word.startswith("non")]


def test_random_entries_are_familiar_words_and_no_insults():
    familiar = set(Dictionary.wordnet().familiar)
    assert {"happy", "ocean"} <= familiar and not familiar & {"clod", "sprint", "briny deep"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", "Definition,POS,Term\nfull of joy,adj.,blithe\n,n,gap\n"),
        ("d.tsv", "blithe\tadjective\tfull of joy\nhaste\tnoun\tgreat speed\n"),
        ("d.jsonl", '{"word": "blithe", "part_of_speech": "adjective", "meaning": "full of joy"}\n'),
    ],
)
def test_a_table_of_ones_own_is_read_by_its_headings_or_its_shape(here, name, content):
    (here / name).write_text(content)
    (sense,) = Dictionary.read(name).look_up("blithe")[1]
    assert (sense.part_of_speech, sense.meaning) == ("adjective", "full of joy")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(html)

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)


@pytest.mark.parametrize("name", ["book.html", "book.md"])
def test_a_users_text_stays_text_in_the_booklet(here, cli, name):
    word, meaning = "<u>joy</u>*", "<script>x</script> ![walk](y) `gentle` &amp; {{ 7 * 7 }} _water_"
    (here / "d.json").write_text(json.dumps({word: meaning, "brine": "salt water"}))
    assert cli("thesaurus", "--dictionary", "d.json", "-o", name, "--seed", 0)[:2] == (0, [])
    text = (here / name).read_text("utf-8")
    page = Page(MarkdownIt().render(text) if name.endswith(".md") else text)
    assert word in page.text and meaning in page.text and "WordNet" not in page.text
    assert not page.tags & {"u", "script", "img", "code"}


def test_a_booklet_replaces_an_earlier_one_and_credits_wordnet(here, base):
    for seed in (0, 1):
        (entry,) = hf_monkey.thesaurus(model=base, entries=1, output="book.md", seed=seed)
    text = (here / "book.md").read_text("utf-8")
    assert ", ".join(entry["words"]) in text and "Princeton" in text


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["thesaurus", "happy", "strol"], "lacks 'strol'. The nearest that it has: stroll"),
        (["thesaurus", "--dictionary", "names.txt"], "no column of meanings"),
        (["thesaurus", "--dictionary", "ages.csv"], "its columns are 'word', 'age'"),
        (["thesaurus", "--entries", 999], "Lower --entries"),
        (["thesaurus", "happy", "--entries", 2], "--entries picks words at random"),
        (["thesaurus", "-o", "book.pdf"], ".md or .html"),
        (["thesaurus", "-o", "notes.md"], "is no booklet"),
        (["thesaurus", "-o", "nowhere/book.md"], "no folder nowhere"),
        (["sample", "base", "--about", " , "], "--about holds no word"),
    ],
)
def test_mistakes_get_cause_and_remedy_before_any_entry(here, cli, words, said):
    (here / "ages.csv").write_text("word,age\noak,300\nelm,90\n")
    (here / "notes.md").write_text("mine")
    status, lines, err = cli(*words)
    assert (status, lines) == (2, []) and said in err
    assert (here / "notes.md").read_text() == "mine"


def test_a_model_of_lines_is_refused(tmp_path):
    monkey = hf_monkey.train(LINES[:100], tmp_path / "m", architecture="markov", order=3)
    with pytest.raises(MonkeyError, match="writes lines"):
        monkey.sample(about="ocean")


def test_what_cannot_be_fetched_or_imported_gets_cause_and_remedy(hub, monkeypatch):
    with pytest.raises(MonkeyError, match="need the model me/absent"):
        Encoder("me/absent")

    def offline(*_, **__):
        raise URLError("Network is unreachable")

    monkeypatch.setattr(nltk.corpus, "absent", LazyCorpusLoader("absent", nltk.corpus.CorpusReader, ".*"), False)
    monkeypatch.setattr(nltk.downloader, "urlopen", offline)
    with pytest.raises(MonkeyError, match=r"could not be fetched: .*unreachable.*\nGo online .* NLTK_DATA"):
        nltk_corpus("absent")

    monkeypatch.setitem(sys.modules, "nltk.corpus", None)
    with pytest.raises(MonkeyError, match=r"hf-monkey\[dictionary\]"):
        nltk_corpus("wordnet")


def test_a_headword_is_found_whatever_spaces_the_table_has_in_it(here):
    (here / "own.csv").write_text("word,meaning\nbig\u00a0cat,a lion\nsea  cow,a manatee\n", encoding="utf-8")
    dictionary = Dictionary.read("own.csv")
    assert [dictionary.look_up(word)[1][0].meaning for word in ("big cat", "Sea  cow")] == ["a lion", "a manatee"]
