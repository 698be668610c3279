import pytest
from support import LINES
from transformers import pipeline

from hf_monkey import MonkeyError, rewards
from hf_monkey.evaluation.chrf_metric import Chrf
from hf_monkey.rewards.spec import RewardSpec


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        ("words", ["To BE, xq!", "", "12"], [4 / 6, 0, 0]),
        ("novelty", ["to be", "to be ", "", "new"], [0, 0, 0, 1]),
        ("length:2-3", ["a", "ab", "abc", "abcde"], [0.5, 1, 1, 1 / 3]),
        ("regex:a:.=b", ["a:x=b", "a:x=bb"], [1, 0]),
        ("regex:C=1=2", ["C=1", "C"], [1, 0]),
    ],
)
def test_built_in_rewards(name, texts, expected):
    assert RewardSpec.parse(name).build(["to be"])(texts) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("chrff", "Did you mean chrf"),
        ("length", "length:5-8"),
        ("length:9-2", "smaller number first"),
        ("regex:(", "invalid"),
        ("chrf=nan", "finite"),
        ("chrf=much", "no reward"),
        ("no_such_module:f", "Cannot import"),
        ("math:pi", "no function"),
        (3, "not a reward"),
    ],
)
def test_mistakes_are_named(name, cause):
    with pytest.raises(MonkeyError, match=cause):
        RewardSpec.parse(name).imported().build(["a"])


def test_a_saved_discriminator_and_its_pipeline_give_the_same_reward(gan):
    folder, texts = gan.folder / "discriminator", [LINES[900], "xxx tk dd", ""]
    direct = RewardSpec.parse(f"discriminator:{folder}").build([])(texts)
    assert direct[0] > 5 * direct[1]
    piped = rewards.from_pipeline(pipeline("text-classification", model=str(folder)), "real")
    assert piped(texts) == pytest.approx(direct, abs=1e-4)
    with pytest.raises(MonkeyError, match="is a generator"):
        rewards.discriminator(gan.folder)


def test_an_evaluate_metric_is_a_reward():
    assert rewards.from_metric(Chrf(), "scores", corpus=["abc"])(["abc", "xyz"]) == pytest.approx([0.4, 0])
