import random
import tracemalloc
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.chrf_score import sentence_chrf
from sacrebleu.metrics import CHRF

from hf_monkey.errors import MonkeyError
from hf_monkey.rewards import chrf
from hf_monkey.rewards.chrf import ChrfReward

TEXTS = st.one_of(
    st.text("ab", max_size=20),
    st.text("a \t\n\0", max_size=10),
    st.text("aé\u0301字😀\uf600\ud800\U0010ffff", max_size=12),
    st.builds(str.__mul__, st.text("ab ", max_size=3), st.integers(0, 60)),
)


def by_nltk(references, texts):
    options = {"min_len": 2, "max_len": 6, "beta": 1, "ignore_whitespace": False}
    means = [fmean(sentence_chrf(reference, text, **options) for reference in references) for text in texts]
    return pytest.approx(means, abs=1e-12)


def random_lines(seed, count, alphabet="abc ", shortest=0, longest=40):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randint(shortest, longest))) for _ in range(count)]


@settings(derandomize=True, database=None, deadline=None, max_examples=120)
@given(st.lists(TEXTS, min_size=1, max_size=6), st.lists(TEXTS, max_size=4))
def test_equals_nltk(references, texts):
    texts = [*texts, references[0]]
    assert ChrfReward(references)(texts) == by_nltk(references, texts)


def test_equals_sacrebleu():
    def score(order, text, reference):
        metric = CHRF(char_order=order, beta=1, whitespace=True, eps_smoothing=True)
        return metric.sentence_score(text, [reference]).score

    references, texts = random_lines(0, 8), random_lines(1, 8)
    expected = [fmean((6 * score(6, text, line) - score(1, text, line)) / 500 for line in references) for text in texts]
    assert ChrfReward(references)(texts) == pytest.approx(expected, abs=1e-9)


def test_orders_longer_than_the_text_score_nothing():
    assert ChrfReward(["abc"])(["abc", "a", ""]) == pytest.approx([0.4, 0, 0])


@pytest.mark.parametrize("cells", [1, 600])
def test_a_corpus_too_large_for_the_ready_sums(monkeypatch, cells):
    monkeypatch.setattr(chrf, "_CELLS", cells)
    references, texts = random_lines(2, 30), random_lines(3, 6)
    assert ChrfReward(references)(texts) == by_nltk(references, texts)


def test_the_longest_texts_over_the_largest_alphabet():
    alphabet = "".join(map(chr, range(0xE000, 0xE000 + 65_536)))
    references = [alphabet[start : start + 10_000] for start in range(0, len(alphabet), 10_000)] + ["ab" * 5_000]
    texts = [alphabet[5_000:14_000] + "ab" * 500]
    assert ChrfReward(references)(texts) == by_nltk(references, texts)


def test_one_long_reference_does_not_pad_the_rest():
    def peak(references):
        tracemalloc.start()
        try:
            ChrfReward(references)(references[-50:])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    lines = random_lines(4, 2_000)
    assert peak(lines + random_lines(5, 1, shortest=10_000, longest=10_000)) < 2 * peak(lines)


def test_no_texts():
    assert ChrfReward(["abc"])([]) == []


def test_refusals():
    with pytest.raises(MonkeyError, match="no references"):
        ChrfReward([])
    with pytest.raises(MonkeyError, match="not one string"):
        ChrfReward("abc")
    with pytest.raises(MonkeyError, match="not one string"):
        ChrfReward(["abc"])("abc")
