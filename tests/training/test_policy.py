"""The algorithms' gradients against exact enumeration and autograd."""

import numpy as np
import pytest
import torch
from support import every_text, plain_log_prob, plain_logits, tiny
from torch.nn import functional as F
from updates import HEADS, ONE_UPDATE, RAW, Bench, gradient_of

from hf_monkey import MonkeyError, Policy
from hf_monkey.models.specs import BOS
from hf_monkey.runs.judge import Judged
from hf_monkey.runs.settings import CharacterSettings, ReinforceSettings, RolloutSettings, SeqganSettings
from hf_monkey.sampling.prefixes import continued
from hf_monkey.training.discriminator import UNSEEN
from hf_monkey.training.losses import discounted
from hf_monkey.training.mixer import train_mixer, with_new_ends
from hf_monkey.training.reinforce import train_reinforce
from hf_monkey.training.replay import ranks_of
from hf_monkey.training.rollouts import rollout_values
from hf_monkey.training.seqgan import train_seqgan
from hf_monkey.training.seqgan_characters import train_seqgan_by_character
from hf_monkey.training.shaping import Shaping

TEXTS = every_text("ab", 3)
SHORT = {"longest_text": 3, "ends_at_longest": True}


def reward(text):
    return 3 + text.count("ab") - 0.5 * text.endswith("a")


def flat_gradient(total, model):
    return torch.cat([part.flatten() for part in torch.autograd.grad(total, list(model.parameters()))])


def exact_gradient(monkey, objective):
    """Of the loss, which is minus the mean objective."""
    return flat_gradient(-sum(plain_log_prob(monkey, text).exp() * objective(text) for text in TEXTS), monkey.model)


def close(found, truth, share=0.04):
    return (found - truth).norm() < share * truth.norm()


@pytest.mark.parametrize(("baseline", "share"), [("leave-one-out", 1), ("mean", 3 / 4)])
def test_leave_one_out_is_unbiased_even_for_small_batches_and_the_batch_mean_is_not(baseline, share):
    monkey = tiny("ab", **SHORT)
    bench = Bench(monkey, ReinforceSettings, reward, steps=800, policy_batch_size=4, baseline=baseline, **RAW)
    truth = exact_gradient(monkey, reward)
    assert (bench.gradient(train_reinforce) @ truth / truth.square().sum()).item() == pytest.approx(share, abs=0.1)


@pytest.mark.parametrize("kl_weight", [0.0, 0.7])
def test_reinforce_follows_the_exact_gradient(kl_weight):
    monkey, start = tiny("ab", **SHORT), tiny("ab", seed=1, **SHORT)
    bench = Bench(monkey, ReinforceSettings, reward, steps=10, policy_batch_size=10_000, kl_weight=kl_weight, **RAW)
    bench.policy.pretrained = Policy(start).frozen()
    truth = exact_gradient(
        monkey, lambda text: reward(text) - kl_weight * (plain_log_prob(monkey, text) - plain_log_prob(start, text))
    )
    assert close(bench.gradient(train_reinforce), truth)


@pytest.mark.parametrize(("kind", "feedback"), [(SeqganSettings, "text"), (RolloutSettings, "rollouts")])
def test_the_papers_seqgan_follows_the_exact_gradient_by_default(kind, feedback):
    monkey, rollouts = tiny("ab", **SHORT), {"rollouts": 2} if feedback == "rollouts" else {}
    bench = Bench(monkey, kind, feedback=feedback, steps=5, policy_batch_size=10_000, **HEADS, **rollouts)
    heads = bench.discriminator()
    heads.realness = lambda tokens: torch.tensor([reward(text) for text in monkey.alphabet.decode(tokens)])
    assert close(bench.gradient(train_seqgan, heads), exact_gradient(monkey, reward))


def test_rewards_for_all_characters_give_the_exact_gradient_too():
    monkey = tiny("ab", **SHORT)
    monkey.model.lm_head.bias.data[2] = -1e4  # one length, so that centring the rewards changes nothing
    table = -torch.rand(6, 6, generator=torch.Generator().manual_seed(0))
    bench = Bench(monkey, CharacterSettings, policy_batch_size=20_000, discount=1.0, **ONE_UPDATE)
    heads = bench.discriminator()
    heads.position_logits = lambda batch: table[F.pad(batch.tokens[:, :-1], (1, 0), value=BOS).flatten()]

    def total(text):
        ids = monkey.tokenizer(text).input_ids
        return table[ids[:-1], ids[1:]].sum()

    assert close(bench.gradient(train_seqgan_by_character, heads), exact_gradient(monkey, total))


def test_the_position_heads_gradient_by_hand_is_that_of_autograd():
    bench = Bench(tiny("aA b"), CharacterSettings, **ONE_UPDATE)
    heads, real, texts = bench.discriminator(), bench.batch(["ab Aa", "b"]), ["Ab a", "aab"]
    generated, head = bench.policy.log_probs(bench.batch(texts)), heads.positions
    head.tables.data.normal_(generator=torch.Generator().manual_seed(0))

    loss, probs = F.softplus(-head(real.tokens)[real.mask]).sum(), iter(generated.probs.detach())
    for text in texts:
        ids = bench.batch([text]).tokens[0]
        for place in range(len(ids)):
            written = [2, *range(4, 8)]  # the end and every character, each put in this place
            variants = torch.stack([F.pad(ids[:place], (0, 1), value=token) for token in written])
            loss = loss + (next(probs)[written] * F.softplus(head(variants)[:, place])).sum()
    found = gradient_of(heads.table_optimizer, heads.learn_characters, real, generated)
    torch.testing.assert_close(found, flat_gradient(loss, head), atol=1e-5, rtol=1e-4)


def test_counts_give_the_word_window_the_odds_of_each_letter_after_each_start_of_a_word():
    monkey = tiny("ab ")
    monkey.model.lm_head.weight.data.zero_()
    monkey.model.lm_head.bias.data[[2, 4, 5, 6]] = 0  # each letter has a chance of a quarter
    bench = Bench(monkey, CharacterSettings, corpus=["ab"] * 7 + ["b aa"], **ONE_UPDATE)
    heads = bench.discriminator()
    heads.start_from_counts(bench.policy)
    odds = heads.positions(bench.batch(["abb", "aa", "bb"]).tokens).exp()
    once_for_twice = (1 + 2 * UNSEEN) / (2 + 2 * UNSEEN)
    never = UNSEEN / (1 + UNSEEN)
    assert odds[:, 1].tolist() == pytest.approx([1, once_for_twice, never], abs=1e-4)
    assert odds[0, 2].item() == pytest.approx(never, abs=1e-4)


def test_mixers_forced_characters_get_the_mle_loss():
    monkey = tiny("ab", longest_text=40)
    settings = {"mixer_positions": 2, "policy_batch_size": 2, "baseline": "none"}
    bench = Bench(monkey, ReinforceSettings, lambda text: 0.0, corpus=["abb"], **settings, **RAW)
    log_probs = plain_logits(monkey.model, [BOS, 4]).log_softmax(-1)
    truth = flat_gradient(-log_probs[0, 4] - log_probs[1, 5], monkey.model)
    torch.testing.assert_close(bench.gradient(train_mixer), truth, atol=1e-5, rtol=1e-4)


def test_new_ends_keep_the_start_of_each_example():
    bench = Bench(tiny(), ReinforceSettings)
    batch, forced = with_new_ends(bench.policy, bench.batch(["abcabc"] * 50 + ["ca"]), 3)
    assert forced.sum(1).tolist() == [4] * 50 + [0]
    assert {text[:4] for text in batch.texts[:50]} == {"abca"}
    assert len(set(batch.texts)) > 5


def test_rollout_values_match_enumeration():
    monkey = tiny("ab", **SHORT)
    policy, texts = Policy(monkey), ["aba", "b", "", "bb"]

    def verdict(tokens):
        return torch.tensor([reward(text) for text in monkey.alphabet.decode(tokens)])

    values = rollout_values(policy, policy.batch_of(monkey.alphabet.encode(texts), np.arange(4)), verdict, 3000)
    probs = {text: plain_log_prob(monkey, text).exp().item() for text in TEXTS}
    for text, row in zip(texts, values.tolist(), strict=True):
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


def test_a_policys_log_probabilities_are_the_scores_and_a_markov_model_is_refused(names, markov):
    policy = Policy(names)
    batch = policy.sample(20)
    nats = [score["nats"] for score in names.score(batch.texts)]
    assert (-policy.log_probs(batch).chosen.sum(1)).tolist() == pytest.approx(nats, abs=1e-3)
    with pytest.raises(MonkeyError, match="Markov"):
        Policy(markov)


def shaped(shaping, texts, parts, whole=None):
    return shaping(Judged(texts, np.array(parts), np.array(whole or [1] * len(texts), bool), slice(None))).tolist()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e9, -3e9)])
def test_shaping_ignores_the_scale_and_shares_a_reward_among_repeats(scale, shift):
    parts, whole = np.array([[2, 2, 1, 0, 2]]).T * scale + shift, [1, 1, 1, 1, 0]
    shaping = Shaping(np.ones(1), ReinforceSettings())
    assert shaped(shaping, ["a", "a ", "b", "c", "d"], parts, whole) == pytest.approx([0.5, 0.5, 0.5, 0, 0])
    assert shaped(shaping, ["a", "e", "b", "f", "g"], parts, whole) == pytest.approx([1 / 3, 1, 0.25, 0, 0])


def test_a_word_of_the_corpus_earns_a_bonus_that_its_texts_share():
    shaping = Shaping(np.ones(1), ReinforceSettings(word_bonus=0.5), ["to be or not"])
    texts, parts = ["To be", "be, be", "orr", "not"], [[1], [1], [1], [0]]
    assert shaped(shaping, texts, parts) == pytest.approx([1 + 0.5 * 1.5, 1 + 0.5 * 0.5, 1, 0])


def test_of_several_rewards_each_counts_by_its_weight_whatever_its_scale():
    parts, weights = np.array([[0.001, 0], [0.002, 0], [0.001, 500], [0.002, 500]]), np.array([3.0, -1.0])
    assert shaped(Shaping(weights, ReinforceSettings()), list("abcd"), parts) == pytest.approx([0.25, 1, 0, 0.75])
    assert ranks_of(parts, weights) == pytest.approx([1 / 3, 1, 0, 2 / 3])
