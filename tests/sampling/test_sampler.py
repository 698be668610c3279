import re

import numpy as np
import pytest
from support import LINES, NAMES, counted, distance, every_text, exact, tiny

from hf_monkey import MonkeyError, TooFewSamples
from hf_monkey.sampling.sampler import Sampler

RAW = {"allow_copies": True, "allow_repeats": True, "allow_offensive": True}
WISHES = [
    ({"suffix": "cab", "max_length": 5}, ".{0,2}cab"),
    ({"prefix": "b", "contains": "cc", "min_length": 4, "max_length": 5}, "(?=.*cc)b.{3,4}"),
    ({"pattern": "(ab|c)+a", "max_length": 5}, "(ab|c)+a"),
    ({"min_length": 2, "max_length": 3}, ".{2,3}"),
]


@pytest.mark.parametrize("source", ["free", "guided", "listed"])
@pytest.mark.parametrize(("wish", "pattern"), WISHES)
def test_each_source_follows_the_models_distribution_given_the_wish(wish, pattern, source, monkeypatch):
    monkeypatch.setattr(Sampler, "_worth_listing", lambda *_: source == "listed")
    monkeypatch.setattr(Sampler, "_worth_guiding", lambda self, _: source == "guided" and self.drawn > 0)
    monkey = tiny(seed=2)
    probs = exact(monkey, [text for text in every_text("abc", 5) if re.fullmatch(pattern, text)], temperature=1.3)
    texts = monkey.sample(8000, temperature=1.3, allow_repeats=True, seed=0, **wish)
    assert distance(texts, probs) < 0.04


def test_a_rare_wish_agrees_with_rejection(names):
    free = names.sample(200_000, allow_copies=True, allow_repeats=True, seed=0)
    rejected = [text for text in free if text.endswith("ox")]
    wished = names.sample(2000, suffix="ox", allow_copies=True, allow_repeats=True, seed=0)
    assert 300 < len(rejected) < 4000
    assert np.mean(list(map(len, wished))) == pytest.approx(np.mean(list(map(len, rejected))), rel=0.05)
    losses = [np.mean([score.nats_per_char for score in names.score(texts)]) for texts in (wished, rejected)]
    assert losses[0] == pytest.approx(losses[1], rel=0.03)


@pytest.fixture(scope="module")
def lines():
    """A model of lines with a rare word, and free samples of it. No bigram model would expect that word."""
    texts = [f"{line[:-1]} Ophelia {LINES[-row]}" if row % 100 == 50 else line for row, line in enumerate(LINES)]
    monkey = counted(texts, order=5)
    return monkey, monkey.sample(120_000, seed=0, **RAW)


@pytest.mark.parametrize(
    ("wish", "pattern"),
    [
        ({"contains": "Ophelia"}, "Ophelia"),
        ({"suffix": "x."}, r"x\.$"),
        ({"pattern": ".*(Ophelia|xx).*"}, "Ophelia|xx"),
    ],
)
def test_a_rare_wish_puts_its_text_where_rejection_does(lines, wish, pattern):
    monkey, free = lines

    def place_and_length(texts):
        return np.mean([(found.start(), len(text)) for text in texts if (found := re.search(pattern, text))], axis=0)

    assert 200 < len(list(filter(re.compile(pattern).search, free))) < 4000
    wished = monkey.sample(2000, seed=0, **RAW | {"allow_repeats": "suffix" in wish}, **wish)
    assert place_and_length(wished) == pytest.approx(place_and_length(free), rel=0.1)


def test_an_outlandish_wish_is_met_without_rambling(names):
    usual = np.mean(list(map(len, NAMES)))
    for text in names.sample(10, suffix="xkxtxbxk", seed=0):
        assert len(text) - 8 < 2 * usual


def test_a_huge_n_streams(names):
    assert next(names.stream(10**400))
    with pytest.raises(TooFewSamples, match="Found 2 of 10,000,000"):
        names.sample(10**400, pattern="xk|xb")


def test_a_wish_that_chance_would_never_meet_is_met(names):
    texts = names.sample(20, contains=["xxk", "ttb"], suffix="dd", min_length=30, seed=0)
    assert all("xxk" in text and "ttb" in text and text.endswith("dd") and len(text) >= 30 for text in texts)


def test_samples_are_exactly_n_new_distinct_and_repeatable(names):
    texts = names.sample(3000, seed=0)
    assert len(set(texts)) == len(texts) == 3000
    assert not set(texts) & {"", *NAMES}
    assert texts == names.sample(3000, seed=0) != names.sample(3000, seed=1)
    assert names.sample(20) != names.sample(20)
    assert set(names.sample(3000, seed=0, allow_copies=True)) & set(NAMES)
    assert not set(names.sample(500, seed=0, exclude=texts)) & set(texts)
    assert names.sample(0) == []


def test_wishes_are_literal_and_normalised():
    monkey = tiny("a.*é[")
    texts = monkey.sample(10, prefix="e\u0301.", contains="*[", suffix=".*", seed=0)
    assert all(text.startswith("é.") and "*[" in text and text.endswith(".*") for text in texts)


def test_no_sample_is_untrimmed_or_cut_off():
    monkey = tiny("a ", longest_text=2)
    monkey.model.lm_head.bias.data[2] -= 3
    texts = monkey.sample(300, seed=0)
    assert all(text == text.strip() and 0 < len(text) <= monkey.model.config.text_limit for text in texts)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pattern": "xx[bkt]"}, {"xxb", "xxk", "xxt"}),
        ({"pattern": f"{NAMES[0]}|xk|xb", "exclude": ["xb"]}, {"xk"}),
        ({"pattern": NAMES[0]}, set()),
    ],
)
def test_a_wish_with_few_answers_gives_them_all_however_unlikely(names, options, expected):
    with pytest.raises(TooFewSamples, match="no more exist") as caught:
        names.sample(10, **options)
    assert sorted(caught.value.texts) == sorted(expected)


def test_answers_beyond_the_usual_length_are_not_denied():
    monkey = tiny(longest_text=2)
    with pytest.raises(TooFewSamples, match="others have over 12 characters, which takes a max_length") as caught:
        monkey.sample(30, pattern="a+")
    assert len(caught.value.texts) == 12
    assert sorted(monkey.sample(30, pattern="a+", max_length=30)) == ["a" * size for size in range(1, 31)]


def test_a_preview_is_what_little_patience_finds(names):
    assert names.preview(5) == names.sample(5, seed=0)
    assert len(names.preview(5, top_k=1, allow_copies=True, allow_offensive=True)) == 1


@pytest.mark.parametrize("options", [{"top_k": 1}, {"top_k": 1, "suffix": "xxx"}, {"temperature": 0.01}])
def test_a_model_that_cannot_give_n_says_so(names, options):
    with pytest.raises(TooFewSamples, match="of 500 texts") as caught:
        names.sample(500, allow_copies=True, seed=0, **options)
    assert len(caught.value.texts) == len(set(caught.value.texts)) < 500


def test_the_length_of_a_model_trained_by_reward_alone_is_an_end():
    monkey = tiny(longest_text=6, ends_at_longest=True)
    monkey.model.lm_head.bias.data[2] = -30
    assert {len(text) for text in monkey.sample(20, seed=0) + monkey.sample(5, suffix="ccc", seed=0)} == {6}
    with pytest.raises(MonkeyError, match="ends every text by 6"):
        monkey.sample(min_length=7)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"temperature": 0}, "temperature cannot"),
        ({"temperature": float("nan")}, "temperature cannot"),
        ({"top_p": 1.5}, "top_p cannot"),
        ({"n": -1}, "n cannot"),
        ({"n": 2.5}, "whole number"),
        ({"prefx": "a"}, "Did you mean prefix"),
        ({"prefix": "Ж"}, "'Ж'"),
        ({"prefix": "abab", "max_length": 3}, "No text meets"),
        ({"pattern": r"(a)\1"}, "back-reference"),
    ],
)
def test_bad_options_are_named(names, options, cause):
    with pytest.raises(MonkeyError, match=cause):
        names.sample(**options)
