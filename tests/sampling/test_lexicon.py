import math
import re

import pytest
import torch
from support import every_text, tiny

from hf_monkey import MonkeyError
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import EOS
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.lexicon import Lexicon, LexiconStepper
from hf_monkey.sampling.stepper import stepper_for


def cost(monkey, stepper, text):
    """What `stepper` takes off the logits of `text` and its end, in all."""
    ids, total = torch.tensor([*monkey.tokenizer(text).input_ids[1:], EOS]), 0.0
    for place, token in enumerate(ids):
        total += float(stepper.inner.start(ids[:place])[0][0, token] - stepper.start(ids[:place])[0][0, token])
    return total


def test_a_text_pays_the_penalty_once_for_each_unlisted_word():
    monkey, listed = tiny("abA "), {"a", "ab", "bba"}
    stepper = LexiconStepper(stepper_for(monkey.model), Lexicon(["a AB,", "bba", "zebra"], monkey.alphabet), 4)
    for text in [*every_text("ab ", 3), "Ab bbA", "bb abb ab"]:
        unlisted = sum(word not in listed for word in text.lower().split())
        assert cost(monkey, stepper, text) == pytest.approx(4 * unlisted, abs=1e-4), text


@pytest.mark.parametrize(
    ("text", "allowed"),
    [("a'b", True), ("'a' b'", True), ("b'a", False), ("a'a", False), ("ab'b", True), ("ab' a", False), ("ab", False)],
)
def test_an_apostrophe_joins_a_word_but_may_also_quote_one(text, allowed):
    monkey = tiny("ab' ")
    lexicon = Lexicon(["a b a’b ab'b"], monkey.alphabet)
    assert (cost(monkey, LexiconStepper(stepper_for(monkey.model), lexicon), text) < math.inf) == allowed
    assert lexicon.holds(text) == allowed


def test_samples_hold_every_listed_word_and_no_other():
    monkey, listed = tiny("abcé .", sharpness=1), {"a", "abé", "abc", "cab", "cc"}
    stepper = LexiconStepper(stepper_for(monkey.model), Lexicon([*listed, "abd"], monkey.alphabet))
    samples = draw(stepper, 1000, 30, torch.Generator().manual_seed(0))
    assert set(re.findall(r"\w+", " ".join(monkey.alphabet.decode(samples.tokens[samples.ended])))) == listed


def test_a_list_in_other_letters_and_a_prefix_that_leads_nowhere_are_refused():
    with pytest.raises(MonkeyError, match="no word that this model can spell"):
        Lexicon(["мир"], Alphabet("ab"))
    lexicon = Lexicon(["abba"], Alphabet("ab "))
    for prefix in ("", "bb ", "bb Ab"):
        lexicon.check_prefix(prefix)
    with pytest.raises(MonkeyError, match="starts with 'bb'"):
        lexicon.check_prefix("ab bb")
