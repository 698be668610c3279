import itertools
import json
import math
import re
import shutil
import sys

import pytest
import torch
from support import LINES, NAMES, QUICK, history, same_weights

import hf_monkey
from hf_monkey import Monkey, MonkeyError
from hf_monkey.text.examples import lexicon_of, words_of

WIDE = str.maketrans("bdklmnrstaeiox", "бдклмнрстаеиох")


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
    batches, corpus = [], [f"xx{name}" for name in NAMES if len(name) == 6]  # the model never starts so

    def long(texts):
        batches.append(texts)
        return [len(text) == 7 for text in texts]

    options = {"recipe": "mixer", "epochs": 0, "from_model": names.folder, "rewards": [long], **QUICK}
    hf_monkey.train(corpus, tmp_path, steps=10, policy_learning_rate=1e-9, **options)

    def from_examples(batch, size):
        return sum(text[:size] in {example[:size] for example in corpus} for text in batch) / len(batch)

    assert from_examples(batches[0], 6) == 1 > 0.5 > from_examples(batches[0], 8)
    assert from_examples(batches[4], 3) == 1 > 0.5 > from_examples(batches[4], 6)
    assert from_examples(batches[9], 2) < 0.1


def test_mixer_learns_the_reward(names, tmp_path):
    monkey = steer(names, tmp_path, ["regex:.{7}"], recipe="mixer", steps=60)
    assert sum(len(text) == 7 for text in raw(monkey)) > 2 * sum(len(text) == 7 for text in raw(names))


def test_a_small_reward_counts_beside_a_large_one(names, tmp_path):
    monkey = steer(names, tmp_path, ["length:5-8", lambda texts: [1e-4 * text.count("k") for text in texts]], steps=40)
    assert "".join(raw(monkey)).count("k") > 2 * "".join(raw(names)).count("k")


def test_held_out_text_stays_out_of_the_rewards(names, here):
    def first_reward(eval_data):
        steer(names, "out", ["chrf", "words", "novelty"], steps=1, eval_data=eval_data, overwrite=True)
        return {key: value for key, value in history(here / "out")[0].items() if key.startswith("reward")}

    assert first_reward(names.sample(2000, seed=0)) == first_reward(["xxx"])


def test_the_second_stage_goes_on_after_mle_has_diverged(here, monkeypatch, capsys):
    real, calls = torch.nn.functional.cross_entropy, itertools.count()

    def spoiled(*arguments, reduction):
        return real(*arguments, reduction=reduction) * (math.inf if reduction == "sum" and next(calls) == 9 else 1)

    monkeypatch.setattr(torch.nn.functional, "cross_entropy", spoiled)
    monkey = hf_monkey.train(NAMES, "out", rewards=["length:5"], epochs=1, steps=4, **QUICK | {"quiet": False})
    assert re.findall(r"(\w+) diverged", capsys.readouterr().err) == ["mle"]
    assert monkey.history[-1] | {"stage": "reinforce", "step": 4} == monkey.history[-1]


def test_a_trained_model_is_steered_without_a_corpus_unless_something_needs_one(names, here):
    options = {"from_model": names.folder, "epochs": 0, "quiet": True, "device": "cpu"}
    monkey = hf_monkey.train(rewards=["length:4"], steps=30, **options)
    assert monkey.folder == here / "runs" / "model-reinforce"
    assert sum(len(text) == 4 for text in raw(monkey)) > 1.5 * sum(len(text) == 4 for text in raw(names))
    assert monkey.fingerprints.holds(NAMES).all()
    for more in ({"rewards": ["chrf"]}, {"method": "seqgan"}, {"recipe": "mixer"}, {"epochs": 1}):
        with pytest.raises(MonkeyError, match="corpus"):
            hf_monkey.train(output="other", **options | more)


def test_a_child_of_a_model_without_fingerprints_does_not_know_its_corpus(names, here):
    shutil.copytree(names.folder, "parent", ignore=shutil.ignore_patterns("fingerprints.npy"))
    child = hf_monkey.train(NAMES[:99], "child", from_model="parent", epochs=0.1, **QUICK)
    grandchild = hf_monkey.train(NAMES[:99], "grandchild", from_model="child", epochs=0.1, **QUICK)
    assert (names.knows_corpus, child.knows_corpus, grandchild.knows_corpus) == (True, False, False)


@pytest.mark.parametrize(
    "settings",
    [
        {"rewards": ["length:4"]},
        {"rewards": ["length:4"], "max_reward_calls": 300},
        {"recipe": "mixer"},
        {"method": "seqgan", "discriminator_steps": 3},
        {"method": "seqgan", "feedback": "rollouts", "rollouts": 1, "discriminator_steps": 3},
    ],
)
def test_labels_keep_their_meaning_through_a_second_stage(here, settings):
    rows = [f"{name},small" for name in NAMES[:200]] + [f"{name.translate(WIDE)},wide" for name in NAMES[:100]]
    (here / "kinds.csv").write_text("\n".join(["name,kind", *rows]), encoding="utf-8")
    monkey = hf_monkey.train("kinds.csv", label="kind", epochs=15, steps=5, policy_batch_size=32, **settings, **QUICK)
    shares = [sum(map(str.isascii, monkey.sample(200, label=label, seed=0))) / 200 for label in ("wide", None, "small")]
    assert shares[0] < 0.1 and 0.4 < shares[1] < 0.9 and shares[2] > 0.9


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
    small = {"filter_widths": [2, 3], "filter_counts": [8, 8], "policy_batch_size": 32}
    small |= {"rollouts": 2} if recipe == "seqgan-paper" else {}
    options = {"epochs": 0.1, "steps": 2, "discriminator_steps": 40, "discriminator_learning_rate": 0.02}
    hf_monkey.train(LINES, tmp_path, recipe=recipe, **small, **options, **QUICK)
    assert history(tmp_path, "seqgan")[-1]["discriminator_accuracy"] > 0.8


def test_a_seqgan_that_ends_worse_leaves_the_pretrained_model(names, tmp_path, monkeypatch):
    def spoil(run, policy, *_):
        """Two letters change places, so the entropy stays and the names are no longer like the corpus."""
        ids = names.tokenizer.convert_tokens_to_ids(["a", "x"])
        for weights in (policy.model.get_input_embeddings().weight, *policy.model.lm_head.parameters()):
            weights.data[ids] = weights.data[ids[::-1]]
        run.monitor.keep()
        run.clock.taken["seqgan"] = 500  # the comparison draws as many samples as after a whole run

    monkeypatch.setattr("hf_monkey.stages.train_seqgan_by_character", spoil)
    monkey = steer(names, tmp_path, [], method="seqgan")
    assert "is worse than" in monkey.record.verdict
    assert "pretrained model stays" in monkey.record.verdict
    assert same_weights(tmp_path, names.folder)


def test_a_seqgan_that_diverges_keeps_sound_weights(names, tmp_path, capsys):
    monkey = steer(
        names, tmp_path, [], method="seqgan", steps=20, discriminator_steps=2, policy_learning_rate=30, quiet=False
    )
    assert "diverged" in capsys.readouterr().err
    assert monkey.record.figures["held_out_loss"] < 1.7
