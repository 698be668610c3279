import socket
import sys
from statistics import fmean

import evaluate
import pytest
from nltk.translate.chrf_score import sentence_chrf

from hf_monkey.errors import MonkeyError
from hf_monkey.evaluation import chrf_metric
from hf_monkey.evaluation.chrf_metric import Chrf
from hf_monkey.evaluation.metrics import mean_chrf

TEXTS = ["the cat sat", "a dog sät 😀", ""]
CORPUS = ["the dog sat", "a cat", "sät 😀"]


def by_nltk(text, references):
    return fmean(
        sentence_chrf(line, text, min_len=2, max_len=6, beta=1, ignore_whitespace=False) for line in references
    )


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path / "metrics")
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", tmp_path / "modules")
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_each_prediction_has_its_own_references():
    result = Chrf().compute(predictions=TEXTS, references=[CORPUS[:2], CORPUS[2], CORPUS])
    expected = [by_nltk(TEXTS[0], CORPUS[:2]), by_nltk(TEXTS[1], CORPUS[2:]), 0]
    assert result == {"chrf": pytest.approx(fmean(expected)), "scores": pytest.approx(expected)}


def test_one_corpus_serves_all_predictions():
    expected = [by_nltk(text, CORPUS) for text in TEXTS]
    assert Chrf().compute(predictions=TEXTS, corpus=CORPUS)["scores"] == pytest.approx(expected)
    assert mean_chrf(TEXTS, CORPUS) == pytest.approx(fmean(expected))


def test_metrics_that_gather_at_once_use_no_files_or_locks(tmp_path):
    first, second = Chrf(), Chrf()
    first.add(prediction=TEXTS[0])
    second.add(prediction=TEXTS[1], reference=CORPUS[2])
    first.add_batch(predictions=TEXTS[1:])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert first.compute(corpus=CORPUS)["scores"] == pytest.approx([by_nltk(text, CORPUS) for text in TEXTS])
    assert second.compute()["chrf"] == pytest.approx(by_nltk(TEXTS[1], CORPUS[2:]))


def test_evaluate_loads_it_without_the_network_and_caches_no_text(tmp_path, monkeypatch):
    attempts = []

    def refuse(*args, **kwargs):
        attempts.append(args)
        raise OSError("no network")

    monkeypatch.setattr(evaluate.config, "HF_EVALUATE_OFFLINE", False)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    metric = evaluate.load(chrf_metric.__file__)
    metric.add_batch(predictions=TEXTS[:1])
    assert not [path for path in (tmp_path / "metrics").rglob("*") if path.is_file()]
    assert metric.compute(corpus=CORPUS)["chrf"] == pytest.approx(by_nltk(TEXTS[0], CORPUS))
    assert not attempts


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"predictions": TEXTS}, "no references"),
        ({"predictions": TEXTS, "corpus": []}, "no references"),
        ({"predictions": [], "corpus": CORPUS}, "no predictions"),
        ({"predictions": "abc", "corpus": CORPUS}, "in a list"),
        ({"predictions": TEXTS, "references": CORPUS, "corpus": CORPUS}, "both"),
        ({"predictions": TEXTS, "references": CORPUS[:2]}, "3 predictions and 2"),
    ],
)
def test_refusals(inputs, cause):
    with pytest.raises(MonkeyError, match=cause):
        Chrf().compute(**inputs)


def test_the_metric_needs_no_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("evaluate.config.HF_METRICS_CACHE", tmp_path / "file" / "cache")
    assert Chrf().compute(predictions=["abc"], corpus=["abc"])["chrf"] == pytest.approx(0.4)
