import copy
import math

import numpy as np
import pytest
import torch
from support import distance, every_text, exact, plain_log_prob, tiny
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from hf_monkey.errors import MonkeyError
from hf_monkey.models.specs import EOS
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.odds import log10_tries
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import next_log_probs, token_log_probs
from hf_monkey.sampling.stepper import FEW_ROWS, stepper_for


@pytest.mark.parametrize("temperature", [1.0, 0.6])
def test_frequencies_match_enumeration(temperature):
    monkey = tiny(longest_text=3, ends_at_longest=True)
    samples = draw(stepper_for(monkey.model), 30_000, 3, torch.Generator().manual_seed(0), SamplingParams(temperature))
    assert samples.ended.all()
    assert distance(monkey.alphabet.decode(samples.tokens), exact(monkey, every_text("abc", 3), temperature)) < 0.02


@pytest.mark.parametrize("temperature", [1.0, 0.6])
def test_a_few_texts_at_a_time_have_the_same_frequencies(temperature):
    monkey, generator = tiny(longest_text=3, ends_at_longest=True), torch.Generator().manual_seed(0)
    stepper, params = stepper_for(monkey.model), SamplingParams(temperature)
    draws = [draw(stepper, FEW_ROWS, 9, generator, params).tokens for _ in range(1000)]
    texts = [text for tokens in draws for text in monkey.alphabet.decode(tokens)]
    assert distance(texts, exact(monkey, every_text("abc", 3), temperature)) < 0.02


@pytest.mark.parametrize("limit", [1, 3, 4, 14])
@pytest.mark.parametrize("config", [{}, {"longest_text": 5, "ends_at_longest": True}])
def test_a_few_texts_end_or_are_cut_off_and_have_the_scorers_log_probabilities(config, limit):
    monkey = tiny(sharpness=1.0, **config)
    samples = draw(stepper_for(monkey.model), FEW_ROWS, limit, torch.Generator().manual_seed(0))
    sizes = samples.mask.sum(1)
    assert samples.tokens.shape[1] == sizes.max() <= limit + 1
    assert (sizes[~samples.ended] == limit + 1).all()
    assert torch.equal(samples.tokens.gather(1, sizes[:, None] - 1)[:, 0] == EOS, samples.ended)
    torch.testing.assert_close(token_log_probs(monkey.model, samples.tokens), samples.log_probs, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("sharing", [1, 1000], ids=["by prefix", "by row"])
@pytest.mark.parametrize("config", [{}, {"embedding_size": 0, "dense_sizes": [5, 7]}, {"ends_at_longest": True}])
def test_drawing_and_scoring_give_the_plain_log_probabilities(config, sharing, monkeypatch):
    monkeypatch.setattr("hf_monkey.sampling.scoring.SHARING", sharing)
    monkeypatch.setattr("hf_monkey.sampling.stepper.BLOCK", 32 * 7)
    monkeypatch.setattr("hf_monkey.sampling.scoring.WINDOW", 50)
    monkey = tiny(**config)
    samples = draw(stepper_for(monkey.model), 200, 12, torch.Generator().manual_seed(0))
    texts = monkey.alphabet.decode(samples.tokens[samples.ended])
    plain = torch.stack([plain_log_prob(monkey, text) for text in texts])
    torch.testing.assert_close(samples.log_probs.sum(1)[samples.ended], plain, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(token_log_probs(monkey.model, samples.tokens), samples.log_probs, atol=1e-5, rtol=1e-4)
    assert [-score.nats for score in monkey.score(texts)] == pytest.approx(plain.tolist(), abs=1e-4)


def test_in_bfloat16_training_samples_from_nearly_the_distribution_that_it_differentiates(names):
    samples = draw(stepper_for(names.model, torch.bfloat16), 2000, 20, torch.Generator().manual_seed(0))
    with torch.autocast("cpu"):
        log_probs = next_log_probs(names.model, samples.tokens).gather(1, samples.tokens[samples.mask][:, None])[:, 0]
    assert (log_probs - samples.log_probs[samples.mask]).square().mean() / 2 < 1e-3  # the KL, to second order


@pytest.mark.parametrize(("top_k", "top_p"), [(3, 1.0), (30, 0.7), (8, 0.5), (1, 0.01)])
def test_warping_equals_that_of_transformers(top_k, top_p):
    expected = logits = torch.randn(50, 20, generator=torch.Generator().manual_seed(0)) * 2
    for warper in (TemperatureLogitsWarper(0.8), TopKLogitsWarper(top_k), TopPLogitsWarper(top_p)):
        expected = warper(None, expected)
    torch.testing.assert_close(SamplingParams(0.8, top_k, top_p)(logits), expected)


def test_tries_give_an_even_chance():
    tries = 10 ** log10_tries(-np.log([0.9, 0.5, 0.01, 1e-9]))
    assert tries[:2] == pytest.approx(1)
    assert 1 - (1 - np.array([0.01, 1e-9])) ** tries[2:] == pytest.approx(0.5)
    assert log10_tries(np.array([5000 * math.log(10)]))[0] == pytest.approx(5000 + math.log10(math.log(2)))


def test_the_monkeys_odds():
    monkey = tiny("ab", token_counts=[0, 0, 2, 0, 7, 1])
    (score,) = monkey.score([" aab "])
    assert score["text"] == "aab"
    assert score["nats_per_char"] == pytest.approx(score.nats / 4) == pytest.approx(score.bits_per_char * math.log(2))
    assert 1 - (1 - 3**-4) ** 10**score.log10_tries_uniform == pytest.approx(0.5)
    assert 1 - (1 - 0.7 * 0.7 * 0.1 * 0.2) ** 10**score.log10_tries_frequency == pytest.approx(0.5)


def test_scoring_takes_the_longest_text_and_refuses_what_it_cannot_score():
    monkey = tiny()
    assert monkey.score([]) == []
    assert math.isfinite(monkey.score(["ab" * 5000, "a"])[0].log10_tries)
    for texts, cause in ((["a" * 10_001], "10,000"), ([3], "int")):
        with pytest.raises(MonkeyError, match=cause):
            monkey.score(texts)


@pytest.mark.parametrize("through_data", [False, True])
def test_samples_follow_every_change_of_the_weights(through_data):
    monkey = tiny()
    for weights in monkey.model.parameters():
        before = draw(stepper_for(monkey.model), 20, 6, torch.Generator().manual_seed(0))
        with torch.no_grad():
            (weights.data if through_data else weights).add_(torch.rand_like(weights))
        after, afresh = (
            draw(stepper_for(model), 20, 6, torch.Generator().manual_seed(0))
            for model in (monkey.model, copy.deepcopy(monkey.model))
        )
        assert torch.equal(after.log_probs, afresh.log_probs)
        assert not torch.equal(after.log_probs, before.log_probs)
