import itertools
import random
import re

import pytest
from small_dictionaries import RHYMES, SOUNDS

import hf_monkey
from hf_monkey.language import poems
from hf_monkey.language.prosody import faults, rhyme_of
from hf_monkey.rewards.spec import RewardSpec
from hf_monkey.runs.recipe import choose

FAMILY = {entry.split()[0]: rhyme for rhyme, words in RHYMES.items() for entry in words.split(",")}


def some_lines(n, words=(*SOUNDS, "blorp")):
    draws = random.Random(0)
    lines = (" ".join(draws.choices(words, k=draws.randint(6, 10))).capitalize() for _ in range(n))
    return [line + draws.choice(["", "", ",", "."]) for line in lines]


def scans(text):
    """Tries every reading."""
    words = re.findall("[a-z']+", text.lower())
    for reading in itertools.product(*(SOUNDS.get(word, []) for word in words)):
        patterns = [re.sub(r"\D", "", "".join(sounds)) for sounds in reading]
        beats = "".join(pattern if len(pattern) > 1 else "0" for pattern in patterns)
        if len(beats) == 10 and "1" not in beats[::2]:
            return True
    return False


@pytest.fixture(scope="module")
def poet(tmp_path_factory):
    return hf_monkey.train(some_lines(500), tmp_path_factory.mktemp("poet") / "model", architecture="markov", order=4)


def test_a_sonnet_scans_rhymes_truly_and_ends_a_sentence(poet, cli):
    status, printed, _ = cli("verse", poet.folder, "--seed", 3)
    assert status == 0 and [len(stanza.split("\n")) for stanza in "\n".join(printed).split("\n\n")] == [4, 4, 4, 2]
    lines = list(filter(None, printed))
    assert all(map(scans, lines)) and lines[-1][-1] in ".!?"
    ends = [re.findall("[a-z]+", text.lower())[-1] for text in lines]
    for (letter, word), (other_letter, other) in itertools.combinations(zip("ABABCDCDEFEFGG", ends, strict=True), 2):
        assert (FAMILY[word] == FAMILY[other]) == (letter == other_letter)
        assert SOUNDS[word] != SOUNDS[other]
    assert hf_monkey.verse(poet, seed=3) == "\n".join(printed)


def test_an_early_letter_leaves_a_later_one_the_rhyme_that_it_needs(poet):
    assert len(hf_monkey.verse(poet, rhyme="abcdef gggggg", seed=0).split("\n")) == 13


def test_with_passages_each_line_goes_on_from_those_before(tmp_path, monkeypatch):
    known = some_lines(450)
    passages = ["\n".join(["KING:", *known[at : at + 3]]) for at in range(0, 450, 3)]
    monkey = hf_monkey.train(passages, tmp_path / "model", unit="passage", architecture="markov", order=4)
    read, after = [], poems.Origin.after
    monkeypatch.setattr(poems.Origin, "after", lambda *given: read.append(given[1]) or after(*given))
    lines = hf_monkey.verse(monkey, rhyme="ABA", seed=0).split("\n")
    assert all(map(scans, lines))
    assert monkey.alphabet.decode(read[-1][None])[0].lower() == f"king:\n{lines[0]}\n{lines[1]}\n".lower()


def test_i_and_o_get_capitals_and_oer_gets_none(poet, monkeypatch):
    monkeypatch.setattr(poems.Poet, "_line", lambda *_: "and o, i'll go o'er it, as i see")
    assert hf_monkey.verse(poet, rhyme="A") == "And O, I'll go o'er it, as I see."


def test_words_that_only_repeat_a_sound_are_no_rhyme():
    night, knight, light, delight = (rhyme_of(SOUNDS[word][0]) for word in ("night", "knight", "light", "delight"))
    assert night == knight == ("N", "AY1 T") and light == delight == ("L", "AY1 T")
    assert rhyme_of(SOUNDS["father"][0]) is None


def test_a_line_has_no_faults_just_if_some_reading_of_it_scans():
    lines = some_lines(600, [*SOUNDS, "blorp", *["our", "father", "upon"] * 8])
    assert [not faults(text) for text in lines] == list(map(scans, lines)) and any(map(scans, lines))


def test_the_reward_is_whole_only_for_pentameter():
    good = "The king shall fall upon the sea to-night."
    texts = [good, good + " Go", "Upon my father", "", f"KING:\n{good}\n{good}", f"{good} 1999"]
    whole, near, far, blank, passage, number = RewardSpec.parse("meter").build([])(texts)
    assert whole == passage == 1 and 0.7 > near > far > blank >= 0 and number < 0.7


def test_the_reward_brings_defaults_that_given_settings_override():
    usual, given = choose({"rewards": ["words"]}).second, choose({"rewards": ["meter=2"], "steps": 7}).second
    assert given.steps == 7 and given.kl_weight < usual.kl_weight and given.word_bonus > usual.word_bonus == 0


@pytest.mark.parametrize(
    ("scheme", "said"), [("A" * 30, "A needs 30 words that rhyme"), ("A-B", "no rhyme scheme"), ("AB" * 200, "at most")]
)
def test_a_scheme_that_cannot_be_met_is_refused_before_any_line(poet, cli, scheme, said):
    status, lines, err = cli("verse", poet.folder, "--rhyme", scheme)
    assert (status, lines) == (2, []) and said in err


def test_a_model_of_names_is_refused(markov, cli):
    status, _, err = cli("verse", markov.folder)
    assert status == 2 and "verse needs lines" in err
