"""Rewards that are slow: the count of calls, and the budget."""

import re

import pytest
from support import QUICK

import hf_monkey
from hf_monkey.runs.checkpoint import Checkpoint


class Counted:
    name = "counted"

    def __init__(self, pattern="k.*x", fails_at=None):
        self.pattern, self.fails_at, self.batches = pattern, fails_at, []

    def __call__(self, texts):
        self.batches.append(texts)
        if len(self.batches) == self.fails_at:
            raise KeyboardInterrupt
        return [bool(re.fullmatch(self.pattern, text)) for text in texts]

    @property
    def texts(self):
        return [text for batch in self.batches for text in batch]


def steer(names, folder, reward, **settings):
    return hf_monkey.train(output=folder, from_model=names.folder, epochs=0, rewards=[reward], **QUICK | settings)


def test_the_closing_report_adds_at_most_a_tenth(names, tmp_path, capsys):
    monkey = steer(names, tmp_path, reward := Counted(".*a"), steps=10, policy_batch_size=32, quiet=False)
    assert monkey.history[-1]["reward_calls"] == 320 < len(reward.texts) <= 352
    assert f"given {len(reward.texts)} texts" in capsys.readouterr().err


def test_a_rare_reward_is_learned_within_a_budget_and_no_text_is_scored_twice(names, tmp_path, capsys):
    monkey = steer(names, tmp_path, reward := Counted("k.*n"), max_reward_calls=1500, quiet=False)
    assert 1000 < len(set(reward.texts)) == len(reward.texts) <= 1500
    assert f"given {len(reward.texts):,} texts" in capsys.readouterr().err
    before, after = (model.sample(500, allow_copies=True, allow_repeats=True, seed=0) for model in (names, monkey))
    assert sum(reward(before)) < 40 < 350 < sum(reward(after))
    assert len(set(after)) > 350


@pytest.mark.parametrize("during_a_call", [False, True])
def test_the_budget_and_the_scores_survive_a_kill_long_after_the_last_checkpoint(
    names, tmp_path, monkeypatch, during_a_call
):
    reward, options = Counted(".*a", fails_at=8 if during_a_call else None), {"max_reward_calls": 200, "steps": 60}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        save = Checkpoint.save
        patch.setattr(Checkpoint, "save", lambda self: Counted(fails_at=1)([]) if reward.batches else save(self))
        steer(names, tmp_path, reward, **options)
    monkey = steer(names, tmp_path, reward, resume=True, **options)
    assert 180 < monkey.history[-1]["reward_calls"] <= len(reward.texts) <= 200
    assert len(reward.texts) - len(set(reward.texts)) == (len(reward.batches[7]) if during_a_call else 0)
