from collections import Counter

import pytest
import torch
from support import NAMES

import hf_monkey
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.sampling.scoring import text_nats


def textbook_probability(texts, order, context, char):
    """Interpolated Kneser-Ney with dictionaries. ^ opens a text and $ ends it."""
    grams = Counter(
        text[at : at + n]
        for text in (f"^{text}$" for text in texts)
        for n in range(1, order + 1)
        for at in range(len(text) - n + 1)
    )
    before = Counter(gram[1:] for gram in grams)
    counts = {gram: count if len(gram) == order or gram[0] == "^" else before[gram] for gram, count in grams.items()}
    del counts["^"]
    probability = 1 / sum(len(gram) == 1 for gram in counts)
    for n in range(1, min(order, len(context) + 1) + 1):
        history, level = context[len(context) - n + 1 :], {g: c for g, c in counts.items() if len(g) == n}
        ones, twos = (max(sum(count == times for count in level.values()), 1) for times in (1, 2))
        discount = max(ones / (ones + 2 * twos), 0.8)
        if after := [count for gram, count in level.items() if gram[:-1] == history]:
            own = max(level.get(history + char, 0) - discount, 0)
            probability = (own + discount * len(after) * probability) / sum(after)
    return probability


@pytest.mark.parametrize("order", [1, 2, 4, 12])
def test_it_equals_textbook_kneser_ney(order, monkeypatch):
    monkeypatch.setattr("hf_monkey.models.kneser_ney.PIECE", 97)
    corpus, texts = NAMES[:60], [NAMES[0], "bakob", "ttt", ""]
    alphabet = Alphabet().extended(corpus)
    model = fit_kneser_ney(alphabet.encode(corpus), alphabet.vocab_size, order)
    for text, nats in zip(texts, text_nats(model, alphabet.encode(texts)), strict=True):
        probs = [textbook_probability(corpus, order, "^" + text[:at], char) for at, char in enumerate(text + "$")]
        assert nats == pytest.approx(-torch.tensor(probs).log().sum().item(), abs=1e-4)


@pytest.mark.parametrize("spread", [0, 0.5, 1])
def test_its_tables_sum_to_one(spread):
    alphabet = Alphabet().extended(NAMES)
    model = fit_kneser_ney(alphabet.encode(NAMES), alphabet.vocab_size, 5, spread)
    tokens = torch.randint(1, alphabet.vocab_size, (30, 20), generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(model.read(tokens)[0].exp().sum(-1), torch.ones(30, 20))


def test_it_samples_with_wishes_and_loads_through_pipeline(markov):
    from transformers import pipeline

    texts = markov.sample(20, suffix="ax", seed=0)
    assert all(text.endswith("ax") and text not in NAMES for text in texts)
    assert pipeline("text-generation", model=str(markov.folder))("ba")[0]["generated_text"].startswith("ba")


def test_it_cannot_be_trained_further(markov, tmp_path):
    with pytest.raises(hf_monkey.MonkeyError, match="not trained by gradients"):
        hf_monkey.train(NAMES, tmp_path / "out", architecture="markov", method="seqgan")
    with pytest.raises(hf_monkey.MonkeyError, match="Markov model"):
        hf_monkey.train(NAMES, tmp_path / "out", from_model=markov.folder, method="reinforce")
    assert not (tmp_path / "out").exists()
