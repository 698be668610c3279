import json
import re
import sys

import pytest
import torch
from support import LINES, NAMES, QUICK, history, same_weights

import hf_monkey
from hf_monkey import Monkey, MonkeyError
from hf_monkey.text.examples import lexicon_of, words_of


def steer(names, folder, rewards, **settings):
    options = {"method": "reinforce", "epochs": 0, "from_model": names.folder, **QUICK, **settings}
    return hf_monkey.train(NAMES, folder, rewards=rewards, **options)


def raw(monkey, n=1000):
    return monkey.sample(n, allow_copies=True, allow_repeats=True, seed=0)


def test_a_rare_reward_is_learned_without_collapse(names, tmp_path, capsys):
    monkey = steer(names, tmp_path, ["regex:k.*x"], quiet=False)
    before, after = ([bool(re.fullmatch("k.*x", text)) for text in raw(model)] for model in (names, monkey))
    assert sum(before) < 15
    assert sum(after) > 850
    assert len(set(raw(monkey))) > 650
    assert sum(set(text[1::2]) <= set("aeio") for text in raw(monkey)) > 800
    assert re.search(r"before +after\nreward +0\.0\d+ +0\.[89]\d+\ndistinct", capsys.readouterr().err)
    best = [json.loads(line) for line in (tmp_path / "best_samples.jsonl").read_text().splitlines()]
    assert len({line["text"] for line in best}) == 100
    assert all(line["reward"] == 1 and re.fullmatch("k.*x", line["text"]) for line in best)


@pytest.mark.parametrize("value", [0, 0.1, -7e5])
def test_a_constant_reward_gives_no_update(names, tmp_path, value):
    steer(names, tmp_path, [lambda texts: [value] * len(texts)], steps=5)
    assert same_weights(tmp_path, names.folder)


def test_the_scale_of_the_reward_changes_nothing(names, here):
    for weight in (1, 1024):
        steer(names, str(weight), [f"length:5={weight}"], steps=5)
    assert same_weights(here / "1", here / "1024")
    assert not same_weights(here / "1", names.folder)


def test_rewards_are_weighted_summed_and_logged_each_on_its_own(names, here):
    (here / "my_rewards.py").write_text("def vowels(texts): return [text.count('a') for text in texts]")
    steer(names, "out", ["chrf=0.5", "my_rewards:vowels", ("novelty", -2)], steps=2)
    line = history(here / "out")[-1]
    parts = 0.5 * line["reward/chrf"] + line["reward/my_rewards:vowels"] - 2 * line["reward/novelty"]
    assert line["reward"] == pytest.approx(parts)

    del sys.modules["my_rewards"]
    with pytest.raises(MonkeyError, match=r"my_rewards:vowels.*Pass it again"):
        hf_monkey.train(NAMES, "again", recipe="out/settings.yaml")
    assert "my_rewards" not in sys.modules
    hf_monkey.train(NAMES, "again", recipe="out/settings.yaml", rewards=["my_rewards:vowels"], device="cpu")
    assert same_weights(here / "out", here / "again")


@pytest.mark.parametrize(
    "text", ["push_to_hub: them/yours", "output: /elsewhere", "method: !!python/object/apply:os.getcwd []"]
)
def test_a_recipe_can_neither_act_nor_run_code(here, text):
    (here / "theirs.yaml").write_text(text)
    with pytest.raises(MonkeyError, match=r"may not set|not valid YAML"):
        hf_monkey.train(NAMES, "out", recipe="theirs.yaml")


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (lambda n: 1 / 0, "raised ZeroDivisionError"),
        (lambda n: 1.0, "returned 1.0 for 256 texts"),
        (lambda n: [[1.0]] * n, r"shape \(256, 1\)"),
        (lambda n: [float("nan")] * n, "returned nan"),
        (lambda n: torch.full([n], torch.inf), "returned inf"),
        (lambda n: ["good"] * n, "did not return numbers"),
    ],
)
def test_a_faulty_reward_is_named_and_the_model_so_far_stays(names, tmp_path, result, cause):
    calls = []

    def faulty(texts):
        calls.append(1)
        return result(len(texts)) if len(calls) == 4 else list(map(len, texts))

    with pytest.raises(MonkeyError, match=f"faulty.* {cause}"):
        steer(names, tmp_path, [faulty])
    assert len(Monkey.from_pretrained(tmp_path).sample(5)) == 5
    assert same_weights(tmp_path / "pretrained", names.folder)
    assert not same_weights(tmp_path, names.folder)


def test_the_posts_recipe_learns_from_nothing(tmp_path):
    monkey = hf_monkey.train(
        LINES, tmp_path, recipe="reinforce-chrf", steps=60, max_length=20, policy_learning_rate=0.01, **QUICK
    )
    lines = history(tmp_path)
    assert lines[-1]["reward"] > 1.5 * lines[0]["reward"]
    assert max(map(len, monkey.sample(50, seed=0))) == 20
    assert not (tmp_path / "pretrained").exists()


def test_mixer_hands_over_from_the_end_of_real_examples(names, tmp_path):
    batches = []

    def long(texts):
        batches.append(texts)
        return [len(text) == 7 for text in texts]

    monkey = steer(names, tmp_path, [long], recipe="mixer", steps=60)
    starts = {name[:4] for name in NAMES if len(name) > 5}
    from_examples = [
        sum(text[:4] in starts for text in batch if len(text) > 5) / sum(len(text) > 5 for text in batch)
        for batch in batches
    ]
    assert from_examples[0] > 0.8 > 0.7 > from_examples[59]
    assert sum(len(text) == 7 for text in raw(monkey)) > 2 * sum(len(text) == 7 for text in raw(names))


def test_a_share_of_mle_holds_the_held_out_loss(names, here):
    free, held = (steer(names, str(w), ["length:12"], steps=40, kl_weight=0, mle_weight=w) for w in (0, 1))
    assert held.record.figures["held_out_loss"] < free.record.figures["held_out_loss"] - 0.1


def test_seqgan_writes_fewer_non_words_and_logs_what_it_should(gan):
    lexicon = lexicon_of(LINES)
    before, after = (
        sum(word not in lexicon for word in words_of(" ".join(raw(model)))[:3000])
        for model in (Monkey.from_pretrained(gan.folder / "pretrained"), gan)
    )
    assert after < before / 1.5
    assert "SeqGAN beats the pretrained model" in gan.record.verdict
    assert {"discriminator_accuracy", "reward", "kl", "entropy"} <= set(history(gan.folder, "seqgan")[-1])


@pytest.mark.parametrize("recipe", ["seqgan-simple", "seqgan-paper"])
def test_the_pooled_head_of_the_other_recipes_learns(tmp_path, recipe):
    small = {"filter_widths": [2, 3], "filter_counts": [8, 8], "rollouts": 2, "policy_batch_size": 32}
    options = {"epochs": 0.1, "steps": 2, "discriminator_steps": 40, "discriminator_learning_rate": 0.02}
    hf_monkey.train(LINES, tmp_path, recipe=recipe, **small, **options, **QUICK)
    assert history(tmp_path, "seqgan")[-1]["discriminator_accuracy"] > 0.8
    assert not same_weights(tmp_path, tmp_path / "pretrained")


def test_a_seqgan_that_ends_worse_leaves_the_pretrained_model(names, tmp_path):
    spoiled = {"method": "seqgan", "anchor_weight": 0, "discriminator_steps": 0, "steps": 40, "keep_better": True}
    monkey = steer(names, tmp_path, ["length:12"], **spoiled)
    assert "is worse than" in monkey.record.verdict
    assert "pretrained model stays" in monkey.record.verdict
    assert same_weights(tmp_path, names.folder)


def test_a_seqgan_that_diverges_keeps_sound_weights(names, tmp_path, capsys):
    monkey = steer(
        names, tmp_path, [], method="seqgan", steps=20, discriminator_steps=2, policy_learning_rate=30, quiet=False
    )
    assert "diverged" in capsys.readouterr().err
    assert monkey.record.figures["held_out_loss"] < 1.7
