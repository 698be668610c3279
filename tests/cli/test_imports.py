"""transformers takes seconds to import, so only what needs it imports it."""

import sys

import pytest
import torch
from support import run

from hf_monkey import Monkey

COMMANDS = """
import sys
from hf_monkey.cli import main
lstm, markov = sys.argv[1:]
for sys.argv[1:] in (
    ["sample", lstm, "--json"], ["sample", markov, "--suffix", "x"], ["sample", "base", "--label", "myths"],
    ["score", lstm, "bada"], ["score", markov, "bada"], ["score", "base", "bada"],
):
    try:
        main()
    except SystemExit as end:
        assert not end.code
print({"transformers", "tokenizers", "huggingface_hub", "torch._dynamo", "sympy"} & sys.modules.keys() or "none")
"""


def test_sample_and_score_import_nothing_slow_but_torch(names, markov):
    result = run(sys.executable, "-c", COMMANDS, names.folder, markov.folder)
    assert (result.returncode, result.stdout.splitlines()[-1:]) == (0, ["none"]), result.stderr


def test_the_auto_classes_know_the_models_when_one_of_their_files_is_what_imports_transformers(markov):
    program = "import sys, hf_monkey.models.modeling_recurrent, transformers as t; "
    program += "print(type(t.AutoModelForCausalLM.from_pretrained(sys.argv[1])).__module__)"
    result = run(sys.executable, "-c", program, markov.folder)
    assert result.stdout.strip() == "hf_monkey.models.modeling_markov", result.stderr


@pytest.mark.parametrize("fixture", ["names", "markov"])
def test_the_model_that_is_made_on_first_use_has_the_very_weights_that_sample(fixture, request):
    monkey = Monkey.from_pretrained(request.getfixturevalue(fixture).folder)
    weights, before = list(monkey.network.parameters()), monkey.score("bada")[0].nats
    assert list(map(id, monkey.model.parameters())) == list(map(id, weights))
    assert monkey.score("bada")[0].nats == before
    with torch.no_grad():
        next(monkey.model.parameters()).mul_(0.5)
    assert monkey.score("bada")[0].nats != before
