import pytest
import torch
from support import LINES, NAMES, cased, tiny

from hf_monkey import Monkey
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.models.letter_case import count_casing, needs_casing, with_both_cases
from hf_monkey.sampling.scoring import loss_on, text_nats


def counted(texts, order=4):
    alphabet = with_both_cases(Alphabet().extended(texts))
    encoded = alphabet.encode(texts)
    return Monkey(fit_kneser_ney(encoded, alphabet.vocab_size, order, casing=count_casing(encoded, alphabet)), alphabet)


@pytest.mark.parametrize("style", [str.title, str.upper, str.capitalize])
@pytest.mark.parametrize("sharing", [1, 1000], ids=["by prefix", "by row"])
def test_a_lower_case_lstm_writes_any_regular_case_at_no_cost(style, sharing, monkeypatch):
    monkeypatch.setattr("hf_monkey.sampling.scoring.SHARING", sharing)
    parent, texts = tiny("abж -"), ["ab", "жa b", "ba-жж", "a"]
    child = cased(parent, list(map(style, texts)))
    texts = [*texts, "bжa-a ab"]
    expected = text_nats(parent.model, parent.alphabet.encode(texts))
    assert text_nats(child.model, child.alphabet.encode(list(map(style, texts)))) == pytest.approx(expected, abs=1e-3)


def test_each_label_has_its_own_first_letter_and_a_saved_model_keeps_it(tmp_path):
    child = cased(tiny("ab"), ["Ab", "Ba", "Aa", "ab"], ["name", "word"], ["name", "name", "name", "word"])
    child.save_pretrained(tmp_path)
    model = Monkey.from_pretrained(tmp_path).model
    for label, expected in (("name", "Abba"), ("word", "abba")):
        tokens = torch.tensor(child.tokenizer("aBbA").input_ids[1:])
        assert child.alphabet.decode(model.casing.usual(tokens, model.config.start_token(label))[None]) == [expected]
        torch.manual_seed(0)
        written = child.alphabet.decode(model.generate(label=label, num_return_sequences=50, min_new_tokens=2))
        assert {text[0].isupper() for text in written} == {label == "name"}


def test_a_capitalised_list_costs_the_markov_model_no_more_than_a_lower_case_one():
    alphabet, capitalised = Alphabet().extended(NAMES), counted([name.title() for name in NAMES[:60]])
    lower = loss_on(fit_kneser_ney(alphabet.encode(NAMES[:60]), alphabet.vocab_size, 4), alphabet.encode(NAMES[60:400]))
    unseen = capitalised.alphabet.known(name.title() for name in NAMES[60:400])
    assert loss_on(capitalised.model, capitalised.alphabet.encode(unseen)) < lower + 0.01
    assert sum(not text.istitle() for text in capitalised.sample(1000, seed=0)) <= 5


def test_mixed_forms_stay_learnable():
    names = [name.title() for name in NAMES[:300]]
    corpus = names[:200] + [f"Mc{name}" for name in names[200:250]] + [f"van der {name}" for name in names[250:]]
    samples = counted(corpus).sample(1000, seed=0)
    assert sum(text[:2] == "Mc" and text[2:].istitle() for text in samples) > 100
    assert sum(text[:8] == "van der " and text[8:].istitle() for text in samples) > 100


def test_only_lists_with_capitals_get_a_casing():
    assert needs_casing(["Anna", "bo"])
    assert needs_casing(["The Prancing Pony", "The Green Dragon"])
    assert not needs_casing(["CC(=O)Oc1ccccc1", "N#CC1CO1"])
    assert not needs_casing(["anna", "straße", "東京"])
    assert not needs_casing([line.capitalize() for line in LINES] * 3)
