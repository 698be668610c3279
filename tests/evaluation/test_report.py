import copy
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from support import LINES, NAMES

import hf_monkey
from hf_monkey.evaluation.metrics import Ratio, distinct_real_words, non_words, self_bleu


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.text("abc", max_size=8), min_size=2, max_size=6))
def test_self_bleu_equals_nltks_with_each_sample_left_out_of_its_references(texts):
    smoothing = SmoothingFunction().method1
    each = [
        sentence_bleu(texts[:i] + texts[i + 1 :], text, smoothing_function=smoothing) for i, text in enumerate(texts)
    ]
    assert self_bleu(texts) == pytest.approx(np.mean(each))


def test_word_counts():
    lexicon = frozenset(["to", "be", "late"])
    assert non_words([["to", "bee"], [], ["be", "be"]], lexicon).value == 0.25
    assert distinct_real_words([["to", "xq"] * 9_999, ["be", "be", "late"]], lexicon) == 2


def test_the_sampling_error_is_the_spread_of_repeated_estimates():
    random = np.random.default_rng(0)
    wholes = random.integers(1, 12, (500, 400))
    ratios = [Ratio.of(random.binomial(whole, random.beta(1, 5, 400)), whole) for whole in wholes]
    assert np.linalg.norm(ratios[0].pulls) == pytest.approx(np.std([ratio.value for ratio in ratios]), rel=0.15)


def test_a_lower_temperature_alone_is_no_gain(gan):
    pretrained = hf_monkey.Monkey.from_pretrained(gan.folder / "pretrained")
    cooled = copy.deepcopy(pretrained)
    for weights in cooled.model.lm_head.parameters():
        weights.data /= 0.75
    report = hf_monkey.evaluate(pretrained, cooled, gan, data=LINES[800:], samples=2000)
    assert report.models[1]["entropy"] < report.models[0]["entropy"] - 0.05
    assert [verdict.outcome for verdict in report.verdicts] == ["tie", "better"]
    assert report.verdicts[0].baseline_reading.temperature == pytest.approx(0.75, abs=0.04)


def test_names_go_to_the_judge_and_alphabets_may_differ(names, markov, gan, tmp_path):
    odd = tmp_path / "$x^$ _名"
    markov.save_pretrained(odd)
    report = hf_monkey.evaluate(
        names, odd, gan, data=[*NAMES[:300], "ba ko", "Жx"], output=tmp_path / "out", samples=500
    )
    first = report.models[0]
    assert [model["skipped"] for model in report.models] == [2, 2, 1]
    assert first["loss"] == pytest.approx(
        sum(s.nats for s in names.score(NAMES[:300])) / len(" ".join(NAMES[:300]) + " ")
    )
    assert first["judge_loss"] > 1
    assert 0.05 < first["copies"] < 0.2
    assert sum(first["lengths"].values()) == 500
    assert "n-gram judge" in str(report)
    assert len(json.loads((tmp_path / "out" / "report.json").read_text())["verdicts"]) == 2
    assert (tmp_path / "out" / "quality_diversity.png").read_bytes().startswith(b"\x89PNG")
