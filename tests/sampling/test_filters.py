import itertools

import numpy as np
import pytest
from support import FINGERPRINTS, LINES, NAMES, counted, tiny

from hf_monkey import Monkey, MonkeyError, TooFewSamples
from hf_monkey.text.examples import clean
from hf_monkey.text.fingerprints import Fingerprints, hashes


def answers(monkey, *texts, **options):
    """Those of `texts` that `sample` lets through."""
    with pytest.raises(TooFewSamples, match="no more exist") as caught:
        monkey.sample(len(texts) + 1, pattern="|".join(texts), **options)
    return set(caught.value.texts)


def able_to_spell(texts, corpus=None):
    monkey = tiny(sorted(set("".join(texts))), longest_text=60)
    monkey.fingerprints = corpus and Fingerprints.of(corpus)
    return monkey


def edits(one, other):
    row = range(len(other) + 1)
    for number, char in enumerate(one, 1):
        above, row = row, [number]
        for at, other_char in enumerate(other):
            row.append(min(above[at] + (char != other_char), above[at + 1] + 1, row[-1] + 1))
    return row[-1]


def test_offensive_strings_are_left_out_whatever_their_case_and_accents():
    rude = ["Níggr", "Fúker", "Alfuckon", "ASS", "Big Tits", "Coño", "Пиздон"]
    harmless = ["Cassandra", "Titus", "Hancock", "Dickens", "Sussex", "Con Fan"]
    monkey = able_to_spell(rude + harmless)
    assert answers(monkey, *rude, *harmless) == set(harmless)
    assert answers(monkey, *rude, allow_offensive=True) == set(rude)
    with pytest.raises(TooFewSamples, match=r"are offensive.*allow_offensive=True"):
        monkey.sample(1, pattern="fuck[a-c]")
    assert monkey.preview(pattern="Fúker|Titus") == ["Titus"]


def test_a_mild_word_that_was_wished_for_stays():
    monkey = able_to_spell(["Dick Ass fuk"])
    assert answers(monkey, "Dick s", "Dick Ass", prefix="Dick ") == {"Dick s"}
    assert answers(monkey, "fuk s", contains="fuk") == set()


def test_in_lines_the_corpus_own_words_stay_also_after_saving(tmp_path):
    texts = ["you bastard", "an ass", "you bastards", "a slut"]
    able_to_spell(texts, ["what a Bastard he is", "he rides an ass"]).save_pretrained(tmp_path)
    assert answers(Monkey.from_pretrained(tmp_path), *texts) == {"you bastard", "an ass"}
    assert answers(able_to_spell(texts, ["bastard", "ass"]), *texts) == set()


@pytest.mark.parametrize("fingerprints", FINGERPRINTS.values(), ids=FINGERPRINTS)
def test_an_example_in_another_case_is_a_copy(fingerprints):
    corpus = fingerprints(["Anna", "bo", "MARY LOU", "Van Dyck", "McCoy"])
    assert corpus.holds(["anna", "ANNA", "Bo", "Mary Lou", "van dyck", "McCoy"]).all()
    assert not corpus.holds(["ann", "Bob", "folded"]).any()


def test_a_child_keeps_the_copies_of_a_format_1_parent():
    child = Fingerprints.of(["McCoy"], Fingerprints(hashes(["Anna"])))
    assert child.holds(["mccoy", "MCCOY", "anna", "Anna"]).all()


def test_excluded_and_blocked_sources_add_up(names, cli, here):
    for name, text in {"a": "xka", "b": "XKE", "c": "kí", "d": "o\nzzz"}.items():
        (here / f"{name}.txt").write_text(text, encoding="utf-8")
    sources = ["--exclude", "a.txt", "--exclude", "b.txt", "--block", "c.txt", "--block", "d.txt"]
    status, out, err = cli("sample", names.folder, "--pattern", "xk[aeiobd]", *sources)
    assert (status, sorted(out)) == (1, ["xkb", "xkd"])
    assert "2 are excluded" in err and "2 are blocked" in err
    assert answers(names, "xka", "xke", "xkb", exclude=[here / "a.txt", ["xke"]]) == {"xkb"}
    texts = names.sample(300, block=["A", "ti"], seed=0)
    assert len(texts) == 300 and not [text for text in texts if "a" in text or "ti" in text]


def test_min_distance_is_the_edit_distance():
    corpus, monkey = ["abc", "Cab", "bb"], tiny("abc")
    monkey.fingerprints = Fingerprints.of(corpus)
    texts = ["".join(text) for size in range(1, 5) for text in itertools.product("abc", repeat=size)]
    distant = {text for text in texts if min(edits(text, other.lower()) for other in [*corpus, "aaaa"]) >= 2}
    assert answers(monkey, *texts, min_distance=2, exclude=["aaaa"], allow_offensive=True) == distant


def test_where_keeps_the_count_exact(names, cli, here):
    (here / "checks.py").write_text("def odd(texts):\n    return [len(text) % 2 == 1 for text in texts]\n")
    status, out, _ = cli("sample", names.folder, "-n", 50, "--where", "checks:odd", "--suffix", "n")
    assert status == 0 and len(set(out)) == 50 and {len(text) % 2 for text in out} == {1}
    texts = names.sample(
        40, where=[lambda texts: np.char.count(texts, "a") == 2, lambda texts: map(str.isalpha, texts)]
    )
    assert [text.count("a") for text in texts] == [2] * 40


def test_filters_that_leave_nothing_name_themselves(names, monkeypatch):
    monkeypatch.setattr("hf_monkey.sampling.assembly.batches_for.__defaults__", (20_000,))
    with pytest.raises(TooFewSamples, match=r"Found 0 of 10 .* failed where='<lambda>'.*loosen where"):
        names.sample(where=lambda texts: [False] * len(texts))


def test_rank_by_gives_the_best_of_the_pool_best_first(names):
    def length(texts):
        return list(map(len, texts))

    pool = names.sample(200, seed=0)
    assert names.sample(5, rank_by=length, best_of=200, seed=0) == sorted(pool, key=len, reverse=True)[:5]
    assert names.sample(20, rank_by=[(length, -1)], seed=0) == sorted(pool, key=len)[:20]
    assert names.sample(2, pattern="x|xk|xkk", rank_by=length) == ["xkk", "xk"]
    with pytest.raises(TooFewSamples, match="Found 3 of 4") as caught:
        names.sample(4, pattern="x|xk|xkk", rank_by=length)
    assert caught.value.texts == ["xkk", "xk", "x"]


def test_a_reward_that_compares_takes_its_examples_from_data(names):
    (best,) = names.sample(1, pattern="xkb|xkd|xkt", rank_by="chrf", data=["xkd"])
    assert best == "xkd"


def test_like_and_lexicon_combine_with_wishes_and_filters(names):
    texts = names.sample(30, like="Ximbox", suffix="x", seed=0)
    assert "ximbox" not in texts and all(text.endswith("x") for text in texts)
    assert np.mean([edits(text, "ximbox") for text in texts]) < np.mean(
        [edits(text, "ximbox") for text in names.sample(30, suffix="x", seed=0)]
    )
    assert answers(names, "xk[a-e]", "xkb", "xkd", lexicon=["xka", "xkb", "bbb"], block=["b"]) == {"xka"}


SEQUENCES = {
    "Devanagari": (["नमस्ते", "ज़िंदगी", "क्षत्रिय", "आँख", "दुःख"], ["ाम", "क ि", "किा", "क््ष", "अि", "का्"]),
    "Arabic": (["مُحَمَّد", "كِتَابٌ", "می\u200cرود"], ["َب", "ب َ", "بَُ", "ب\u200c"]),
    "Thai": (["น้ำ", "เกาะ", "ที่นี่", "ศักดิ์", "ก็"], ["่ก", "ก่ิ", "ก่้", "กเ", "าก", "เ่ก"]),
    "emoji": (["👍🏽", "👩‍🚀", "❤️", "🇫🇷🇩🇪", "1️⃣"], ["🏽", "🚀🏽", "👩\u200d", "\u200d🚀", "🇫🇷🇩", "1\ufe0f", "\ufe0f❤"]),
}


@pytest.mark.parametrize("script", SEQUENCES)
def test_no_sample_holds_a_broken_sequence(script):
    whole, broken = SEQUENCES[script]
    kept = answers(able_to_spell(whole + broken), *whole, *broken)
    assert kept == set(map(clean, whole))


def test_joined_emoji_and_odd_marks_must_be_the_corpus_own():
    corpus, texts = ["a👩‍🚀", "a🇫🇷", "a ͜a", "b ͜a", "c ͜a", "किा"], ["ककिा", "👩‍🚀", "🚀‍👩", "🇫🇷", "🇷🇫", "aa ͜a", "͜a"]
    assert answers(able_to_spell(texts, corpus), *texts) == {"👩‍🚀", "🇫🇷", "aa ͜a"}


@pytest.fixture(scope="module")
def passages():
    lines = [" ".join(LINES[at : at + 3]) if at % 3 else LINES[at] for at in range(0, 120, 4)]
    texts = [
        f"{speaker}:\n{one}\n{other}" for speaker, one, other in zip(itertools.cycle(["AB", "BO"]), lines, lines[5:])
    ]
    return counted(texts, order=20), texts


def test_passages_hold_no_blank_line_and_no_long_line_of_the_corpus(passages):
    monkey, corpus = passages
    long_lines = {line for text in corpus for line in text.split("\n") if len(line.split()) >= 8}

    def copied(texts):
        return [line for text in texts for line in text.split("\n") if line in long_lines]

    assert len(copied(monkey.sample(100, prefix="BO:\n", temperature=0.4, allow_copies=True, seed=0))) > 5
    texts = monkey.sample(100, prefix="BO:\n", temperature=0.4, seed=0)
    assert all(text.startswith("BO:\n") for text in texts) and not copied(texts)
    assert answers(tiny("a \n"), "a\na", "a\n\na", "a\n \na") == {"a\na"}


def test_the_commands_part_passages_by_a_blank_line(passages, cli, here):
    monkey, _ = passages
    monkey.save_pretrained("model")
    _, out, _ = cli("sample", "model", "-n", 40, "--seed", 0)
    texts = monkey.sample(40, seed=0)
    assert "\n".join(out).split("\n\n") == texts
    (here / "said.txt").write_text("\n".join(out), encoding="utf-8")
    _, rows, _ = cli("score", "model", "--data", "said.txt")
    assert [row.split("\t")[0] for row in rows] == [text.replace("\n", r"\n") for text in texts]
    assert not set(monkey.sample(40, seed=0, exclude="said.txt")) & set(texts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": lambda texts: 1 / 0}, "raised ZeroDivisionError"),
        ({"where": lambda texts: (1 / 0 for _ in texts)}, "raised ZeroDivisionError"),
        ({"where": lambda texts: [True]}, "returned 1 value for"),
        ({"where": lambda texts: True}, "returned a bool for"),
        ({"where": lambda texts: texts}, "Return True or False"),
        ({"where": "nowhere:check"}, "Cannot import the filter"),
        ({"where": 3}, "takes a function"),
        ({"rank_by": "chrf"}, "Give them with data"),
        ({"rank_by": "length:5", "data": NAMES}, "serves only"),
        ({"rank_by": "lenght:5"}, "Cannot import"),
        ({"rank_by": lambda texts: [0]}, "one float for each"),
        ({"rank_by": "length:5", "best_of": 9}, "best 10 cannot be picked from 9"),
        ({"best_of": 100}, "without rank_by"),
        ({"min_distance": 3}, "from 1 to 2"),
        ({"min_distance": 2, "allow_copies": True}, "no examples to keep away from"),
        ({"block": "missing.txt"}, "missing.txt"),
        ({"column": "name"}, "how to read a source"),
        ({"like": " "}, "blank"),
        ({"prefix": "a\n\n"}, "blank line"),
        ({"label": "elf"}, "no labels"),
    ],
)
def test_bad_input_is_named(names, options, cause):
    with pytest.raises(MonkeyError, match=cause):
        names.sample(seed=0, **options)
