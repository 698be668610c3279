"""The policy-gradient estimator and the rollouts against exact enumeration."""

import numpy as np
import pytest
import torch
from support import every_text, plain_log_prob, plain_logits, tiny
from updates import gradient_of, policy_for

from hf_monkey.models.configuration_monkey import BOS, PAD
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import continued
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.returns import discounted, for_whole_texts, shaped
from hf_monkey.training.rollouts import rollout_values
from hf_monkey.training.run import Step
from hf_monkey.training.settings import Settings

TEXTS = every_text("ab", 3)
SHORT = {"longest_text": 3, "ends_at_longest": True}


def reward(text):
    return 3 + text.count("ab") - 0.5 * text.endswith("a")


def exact_gradient(monkey, objective):
    total = sum(plain_log_prob(monkey, text).exp() * objective(text) for text in TEXTS)
    return torch.cat([part.flatten() for part in torch.autograd.grad(total, list(monkey.model.parameters()))])


def mean_estimate(policy, batches):
    def one():
        tokens = policy.sample().tokens
        values = np.array([reward(text) for text in policy.data.alphabet.decode(tokens)])
        policy.update(Step(0, 0, False), tokens, for_whole_texts(values, tokens != PAD, 1.0))

    torch.manual_seed(0)
    return -sum(gradient_of(policy, one) for _ in range(batches)) / batches


def test_leave_one_out_is_unbiased_even_for_small_batches_and_the_batch_mean_is_not(tmp_path):
    monkey = tiny("ab", **SHORT)
    truth = exact_gradient(monkey, reward)
    for baseline, share in (("leave-one-out", 1), ("mean", 3 / 4)):
        policy = policy_for(monkey, tmp_path, policy_batch_size=4, baseline=baseline)
        assert (mean_estimate(policy, 1000) @ truth / truth.square().sum()).item() == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize("kl_weight", [0.0, 0.7])
def test_the_mean_estimate_is_the_exact_gradient(tmp_path, kl_weight):
    monkey, pretrained = tiny("ab", **SHORT), tiny("ab", seed=1, **SHORT)
    policy = policy_for(monkey, tmp_path, policy_batch_size=10_000, kl_weight=kl_weight)
    policy.pretrained = pretrained.model
    truth = exact_gradient(
        monkey,
        lambda text: reward(text) - kl_weight * (plain_log_prob(monkey, text) - plain_log_prob(pretrained, text)),
    )
    assert (mean_estimate(policy, 10) - truth).norm() < 0.03 * truth.norm()


def test_rewards_for_all_choices_give_the_exact_gradient_too(tmp_path):
    monkey = tiny("ab", **SHORT)
    with torch.no_grad():
        monkey.model.lm_head.bias[2] = -1e4  # one length, so that centring the rewards changes nothing
    table = torch.randn(6, 6, generator=torch.Generator().manual_seed(0))
    policy = policy_for(monkey, tmp_path, policy_batch_size=20_000, baseline="none")

    def one():
        tokens = policy.sample().tokens
        before = torch.nn.functional.pad(tokens[:, :-1], (1, 0), value=BOS)
        policy.update(Step(0, 0, False), tokens, torch.zeros(tokens.shape), table[before.flatten()])

    def total(text):
        ids = monkey.tokenizer(text).input_ids
        return table[ids[:-1], ids[1:]].sum()

    truth = exact_gradient(monkey, total)
    assert (-gradient_of(policy, one) - truth).norm() < 0.03 * truth.norm()


def test_forced_characters_get_the_mle_loss(tmp_path):
    monkey = tiny("ab", **SHORT)
    policy, tokens = policy_for(monkey, tmp_path), torch.tensor([[4, 5, 5, 2], [5, 4, 2, 0]])
    forced = torch.tensor([[True, True, False, False], [True, False, False, False]])
    found = gradient_of(policy, lambda: policy.update(Step(0, 0, False), tokens, torch.zeros(2, 4), forced=forced))
    log_probs = plain_logits(monkey.model, [BOS, 4]).log_softmax(-1)
    loss = -(log_probs[0, 4] + log_probs[1, 5] + log_probs[0, 5]) / 2
    truth = torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(monkey.model.parameters()))])
    torch.testing.assert_close(found, truth, atol=1e-5, rtol=1e-4)


def test_rollout_values_match_enumeration():
    monkey = tiny("ab", **SHORT)
    stepper = stepper_for(monkey.model)
    torch.manual_seed(0)
    tokens = monkey.alphabet.encode(["aba", "b", "", "bb"]).padded(np.arange(4))

    def judge(texts):
        return torch.tensor([reward(text) for text in monkey.alphabet.decode(texts)])

    values = rollout_values(stepper, tokens, judge, 3000, 3)
    probs = {text: plain_log_prob(monkey, text).exp().item() for text in TEXTS}
    for text, row in zip(monkey.alphabet.decode(tokens), values.tolist(), strict=True):
        ways = [[other for other in TEXTS if other.startswith(text[:size])] for size in range(1, len(text) + 1)]
        truth = [np.average(list(map(reward, way)), weights=[probs[other] for other in way]) for way in ways]
        assert row == pytest.approx([*truth, reward(text)] + [0] * (3 - len(text)), abs=0.04)


def test_continued_texts_keep_their_prefix():
    tokens, ends = torch.tensor([[4, 5, 6, 2], [6, 2, 0, 0]]), torch.tensor([[2, 0, 0], [4, 4, 2]])
    assert continued(tokens, torch.tensor([2, 1]), ends).tolist() == [[4, 5, 2, 0], [6, 4, 4, 2]]


@pytest.mark.parametrize("discount", [0, 0.7, 1])
def test_discounted_sums(discount):
    rewards = torch.randn(3, 11, generator=torch.Generator().manual_seed(0))
    plain = [[sum(row[k] * discount ** (k - t) for k in range(t, 11)) for t in range(11)] for row in rewards.tolist()]
    torch.testing.assert_close(discounted(rewards, discount), torch.tensor(plain))
    real = draw(stepper_for(tiny().model), 3, 12).mask
    values = torch.tensor([1.0, -2.0, 5.0])
    torch.testing.assert_close(discounted(for_whole_texts(values, real, discount), discount), values[:, None] * real)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e9, -3e9)])
def test_shaping_ignores_the_scale_and_shares_a_reward_among_repeats(scale, shift):
    rewards, whole = np.array([2, 2, 1, 0, 2]) * scale + shift, np.array([1, 1, 1, 1, 0], bool)
    memo = {"span": [], "recent": []}
    assert shaped(rewards, ["a", "a ", "b", "c", "d"], whole, memo, Settings()) == pytest.approx([0.5, 0.5, 0.5, 0, 0])
    assert shaped(rewards, ["a", "e", "b", "f", "g"], whole, memo, Settings()) == pytest.approx([1 / 3, 1, 0.25, 0, 0])
