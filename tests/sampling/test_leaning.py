import pytest
import torch
from support import tiny

from hf_monkey import MonkeyError
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.leaning import LeaningStepper
from hf_monkey.sampling.stepper import stepper_for


def test_one_example_gives_many_variations_of_it(names):
    def near(stepper):
        texts = names.alphabet.decode(draw(stepper, 600, 20, torch.Generator().manual_seed(0)).tokens)
        return {text for text in texts if any(part in text for part in ("mira", "irat", "rato"))}

    plain = stepper_for(names.model)
    assert len(near(LeaningStepper(plain, names.alphabet.encode(["mirato"])))) > 3 * len(near(plain)) + 10


def test_stepping_and_starting_after_a_prefix_agree():
    monkey = tiny()
    stepper = LeaningStepper(stepper_for(monkey.model), monkey.alphabet.encode(["abcab", "cc"]))
    tokens, (logits, state) = torch.tensor([4, 5, 6, 6, 4]), stepper.start()
    for token in tokens:
        logits, state = stepper.step(state, torch.tensor([0]), token[None])
    torch.testing.assert_close(logits, stepper.start(tokens)[0], atol=1e-4, rtol=1e-5)


def test_a_whole_corpus_is_refused():
    monkey = tiny()
    with pytest.raises(MonkeyError, match="Train on them"):
        LeaningStepper(stepper_for(monkey.model), monkey.alphabet.encode(["abc"] * 2000))
