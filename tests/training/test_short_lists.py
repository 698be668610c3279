import itertools
import random

import pytest
import torch
from support import LINES, NAMES, QUICK, same_weights
from transformers import pipeline

import hf_monkey
from hf_monkey import Monkey, MonkeyError
from hf_monkey.errors import Interrupted
from hf_monkey.hub.locate import BASE
from hf_monkey.models.adapting import letters_for
from hf_monkey.runs.data import Examples
from hf_monkey.runs.run import Run
from hf_monkey.short_lists.choice import choose_start

# Invented for these tests.
TOWNS = "Ashwick Brindleford Caldmoor Dunthorpe Elmsworth Fenbury Garsdon Holloway Kestleby Marlstead Oxcombe Penwick"
UNSEEN = ["Thornbury", "Wexford", "Harlington", "Bramwell", "Stokeby", "Aldermoor"]
TOWNS, QUIET = TOWNS.split(), {"quiet": True, "device": "cpu"}


def loss(monkey, texts, label=None):
    return sum(score["nats"] for score in monkey.score(texts, label)) / sum(len(text) + 1 for text in texts)


@pytest.fixture(scope="module")
def base():
    return Monkey.from_pretrained("base")


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    return hf_monkey.train(TOWNS, tmp_path_factory.mktemp("towns") / "model", **QUIET)


def test_the_base_model_is_small_and_writes_each_label_in_its_script_and_case(base):
    assert sum(path.stat().st_size for path in BASE.iterdir()) <= 2_500_000
    assert base.fingerprints.holds(["London", "monkey", "Иван"]).all()
    for label, fits in {
        "english-words": lambda text: text.isascii() and text.islower(),
        "german-towns": lambda text: text[0].isupper() and text[1:2].islower(),
        "russian-female": lambda text: text.istitle() and min(text) >= "\u0400",
        "greek-surnames": lambda text: text.istitle() and "\u0370" <= min(text) <= max(text) < "\u0400",
    }.items():
        assert sum(map(fits, base.sample(100, label=label, seed=0))) >= 95
    assert loss(base, UNSEEN, "british-towns") < loss(base, UNSEEN, "italian-towns") - 1


def test_twelve_examples_start_from_the_base_model_and_beat_the_markov_model(towns, tmp_path):
    markov = hf_monkey.train(TOWNS, tmp_path, architecture="markov", **QUIET)
    assert loss(towns, UNSEEN) < loss(markov, UNSEEN) - 0.4
    assert towns.record.from_base
    assert towns.model.generation_config.temperature == 0.6
    assert sum(towns.model.config.token_counts) == sum(len(town) + 1 for town in TOWNS)  # none was held out
    assert 1.5 < towns.record.figures["held_out_loss"] < 3


def test_a_child_keeps_to_its_lists_letters_and_case_through_pipeline_too(towns):
    torch.manual_seed(0)
    piped = pipeline("text-generation", model=str(towns.folder))("", num_return_sequences=1000, temperature=1.0)
    for texts in ([sample["generated_text"] for sample in piped], towns.sample(1000, seed=0, temperature=1.0)):
        assert "".join(texts).isascii()
        assert sum(not text.istitle() for text in texts) <= 5


def test_a_child_is_private_and_filters_its_own_examples_alone(towns):
    assert towns.record.private
    assert towns.knows_corpus
    assert towns.fingerprints.holds(["Ashwick", "London"]).tolist() == [True, False]


def test_its_settings_repeat_the_run_and_a_stopped_run_resumes_without_choosing_again(towns, here, monkeypatch):
    (here / "base").mkdir()  # this folder is no model, and must not be taken for one
    save = Run.save

    def save_and_stop(run):
        save(run)
        raise Interrupted("out", 2)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(Run, "save", save_and_stop)
        hf_monkey.train(TOWNS, "out", **QUIET)
    monkeypatch.delattr("hf_monkey.job.choose_start")
    assert same_weights(hf_monkey.train(TOWNS, "out", resume=True, **QUIET).folder, towns.folder)
    monkeypatch.undo()
    again = hf_monkey.train(TOWNS, here / "again", recipe=towns.folder / "settings.yaml", **QUIET)
    assert same_weights(again.folder, towns.folder)


def test_labels_get_their_own_styles(tmp_path):
    fairies = "Lialia Aelina Ilaria Eolia Anaelia Elianna Oriella Aliena Isolia Ulalia Lenia Naiala".split()  # noqa: SIM905
    (path := tmp_path / "names.csv").write_text(
        "\n".join(["name,kind", *(f"{town},town" for town in TOWNS), *(f"{name},fairy" for name in fairies)])
    )
    monkey = hf_monkey.train(path, tmp_path / "model", label="kind", epochs=10, **QUIET)
    assert list(monkey.model.config.labels) == ["town", "fairy"]
    assert [score["label"] for score in monkey.score([*UNSEEN, "Amelina", "Oliana"])] == ["town"] * 6 + ["fairy"] * 2


@pytest.mark.parametrize(
    ("texts", "given"),
    [
        (TOWNS, {"from_model": "none"}),
        (TOWNS, {"hidden_size": 32}),
        (TOWNS, {"architecture": "markov"}),
        ([f"{name}{number}" for name in NAMES for number in "abcdefgh"], {}),
        (LINES, {}),
        ([f"C{number}(=O)" for number in range(100)], {"epochs": 5}),
    ],
)
def test_the_base_model_is_not_taken_where_it_is_unwanted_or_cannot_help(texts, given):
    assert not choose_start(given, Examples(texts)).keywords


def test_the_markov_model_is_taken_where_it_wins_unless_an_lstm_is_asked_for():
    rng = random.Random(0)
    words = ["".join(chr(0x4E00 + rng.randrange(999)) for _ in range(3)) for _ in range(8)]
    corpus = Examples(list({"".join(rng.sample(words, 2)): None for _ in range(14)}))
    assert choose_start({}, corpus).keywords == {"architecture": "markov"}
    assert not choose_start({"architecture": "lstm"}, corpus).keywords


def test_one_name_in_many_cases_is_too_little_to_cross_validate():
    spellings = ["".join(letters) for letters in itertools.product(*zip("anna", "ANNA", strict=True))]
    assert choose_start({}, Examples(spellings)).loss is None


def test_the_base_model_is_refused_for_a_script_that_it_lacks(here):
    with pytest.raises(MonkeyError, match="none of the corpus's characters"):
        hf_monkey.train([chr(0x4E00 + number) * 2 for number in range(20)], "out", from_model="base", **QUIET)


def test_a_list_gets_the_rest_of_an_alphabet_only_if_it_uses_half(base):
    assert set(letters_for(["ACGT", "TTAG-é"], base.alphabet).chars) == set("acgt-é")
    assert set(letters_for(TOWNS, base.alphabet).chars) == set("abcdefghijklmnopqrstuvwxyz")


def test_from_nothing_capitals_cost_nothing_and_a_child_keeps_the_casing(names, here):
    capitalised = hf_monkey.train([name.title() for name in NAMES], "out", epochs=12, **QUICK)
    assert loss(capitalised, [name.title() for name in NAMES]) < loss(names, NAMES) + 0.05
    child = hf_monkey.train(output="child", from_model="out", epochs=0, rewards=["length:4"], steps=3, **QUIET)
    assert sum(not text.istitle() for text in child.sample(300, seed=0)) <= 2
