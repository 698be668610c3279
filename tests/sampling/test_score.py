"""`score`, and what it shares with `sample`: letter case, labels and the model's own temperature."""

import json
import math
from itertools import pairwise

import numpy as np
import pytest
from support import NAMES, counted, distance, every_text, exact, tiny

from hf_monkey import MonkeyError
from hf_monkey.sampling.odds import UNKNOWN_NATS

ELVES = [f"{name}iel" for name in NAMES[:300]]
ORCS = [f"{name}ruk" for name in NAMES[300:400]]


@pytest.fixture(scope="module")
def races():
    return counted(ELVES + ORCS, labels=["Elf"] * len(ELVES) + ["Orc"] * len(ORCS))


def test_a_letter_of_the_other_case_is_read_as_it_and_an_unknown_one_has_a_fixed_cost(names):
    plain, capital, digits, alien, blank = names.score(["bana", "BAna", "ba9na9", "ЖЖ", ""])
    assert (capital.text, capital.nats, capital.unknown) == ("BAna", pytest.approx(plain.nats), 0)
    assert (digits.unknown, digits.nats) == (2, pytest.approx(plain.nats + 2 * UNKNOWN_NATS))
    assert digits.nats_per_char == pytest.approx(digits.nats / 7)
    assert alien.nats == pytest.approx(blank.nats + 2 * UNKNOWN_NATS)
    assert "label" not in plain


def test_the_command_gives_a_row_for_each_row_in_order_or_gibberish_first(names, cli, here):
    rows = ["bana", "xkxtb", "", "bana", "Bana9", "dori"]
    (here / "users.txt").write_text("\n".join(rows), encoding="utf-8")
    status, out, err = cli("score", names.folder, "rita", "--data", "users.txt", "--json")
    assert (status, [json.loads(line)["text"] for line in out]) == (0, ["rita", *rows])
    assert "1 character that the model lacks" in err
    _, out, _ = cli("score", names.folder, "bana", "xkxtb", "dori", "--sort")
    assert len(out) == 3 and out[0].startswith("xkxtb\t")


@pytest.mark.parametrize("cased", [False, True])
def test_a_prefix_takes_the_case_that_texts_start_in(cased):
    monkey = counted([name.title() for name in NAMES], cased=cased)
    assert {text[:3] for text in monkey.sample(5, prefix="bal", seed=0)} == {"Bal"}
    assert {text[:3] for text in monkey.sample(5, prefix="BaL", seed=0)} == {"BaL"}
    mixed = counted([name.title() for name in NAMES[:500]] + NAMES[500:], cased=cased)
    assert {text[:3] for text in mixed.sample(5, prefix="bal", seed=0)} == {"bal"}


def test_a_lower_case_prefix_gets_every_usual_capital():
    monkey = counted([f"{one} {other}".title() for one, other in pairwise(NAMES)], cased=True)
    assert {text[:6] for text in monkey.sample(5, prefix="bale d", seed=0)} == {"Bale D"}


@pytest.mark.parametrize("cased", [False, True])
@pytest.mark.parametrize("style", [str.lower, str.upper])
def test_wishes_and_scores_use_the_only_case_of_the_corpus(style, cased):
    monkey = counted(list(map(style, NAMES)), cased=cased)
    for text in monkey.sample(5, prefix="Ba", contains="dO", suffix="Kin", seed=0):
        assert text == style(text) and text.lower().startswith("ba") and text.lower().endswith("kin")
    assert monkey.sample(1, pattern="Ba[k]ibaki", seed=0) == [style("bakibaki")]
    assert len({round(score.nats, 4) for score in monkey.score(["bana", "Bana", "BANA"])}) == 1


def test_samples_follow_their_label_or_mix_as_the_corpus_does(races):
    def orcs(**options):
        return np.mean([text.endswith("ruk") for text in races.sample(500, seed=0, allow_repeats=True, **options)])

    assert orcs(label="Elf") < 0.1 < orcs(allow_copies=True) < 0.4 < 0.8 < orcs(label="orc")
    assert orcs(label="Orc", contains="kaka") > 0.8
    assert races.sample(1, pattern="babiel|babruk", label="Orc", temperature=0.1) == ["babruk"]
    assert not set(races.sample(300, label="Orc", suffix="iel", seed=0)) & set(ELVES)


def test_score_names_the_likeliest_label_and_scores_under_a_given_one(races, cli, tmp_path):
    texts = ["babiel", "babruk", *NAMES[500:560]]
    elf, orc = ([score.nats for score in races.score(texts, label)] for label in ("Elf", "Orc"))
    expected = np.where(np.subtract(orc, elf) + math.log(3) > 0, "Elf", "Orc").tolist()
    assert [score.label for score in races.score(texts)] == expected
    assert expected[:2] == ["Elf", "Orc"]

    races.save_pretrained(tmp_path)
    _, out, _ = cli("sample", tmp_path, "-n", 1, "--pattern", "babiel", "--label", "Orc", "--json")
    assert json.loads(out[0])["logprob"] == pytest.approx(-orc[0], abs=1e-3)
    _, out, _ = cli("score", tmp_path, "babiel", "--label", "Orc")
    assert out[0].startswith(f"babiel\t{orc[0]:.2f} nats") and out[0].endswith("\tElf")


def test_an_unknown_label_is_answered_with_the_near_ones(races):
    with pytest.raises(MonkeyError, match="Choose from: Elf, Orc"):
        races.score("a", label="dwarf")
    many = counted(NAMES[:40], labels=[*(f"style-{n}" for n in range(38)), "french-female", "french-male"])
    with pytest.raises(MonkeyError, match="40 labels are: french-female, french-male"):
        many.sample(label="French")


def test_an_unset_temperature_is_the_models_own():
    monkey = tiny(seed=2, default_temperature=0.5)
    texts = every_text("abc", 3)[1:]
    for options, temperature in (({}, 0.5), ({"temperature": 1}, 1)):
        samples = monkey.sample(4000, max_length=3, allow_repeats=True, seed=0, **options)
        assert distance(samples, exact(monkey, texts, temperature)) < 0.05
