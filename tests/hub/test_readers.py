"""Pushed models under real releases of transformers, where hf-monkey cannot be imported.

The installed release is the newest. `.ci/run` puts the others in folders below $TRANSFORMERS_FOLDERS.
"""

import json
import os
import sys
from pathlib import Path

import pytest
import torch
import transformers
from support import LINES, cased, run, tiny

from hf_monkey import rewards

PROMPTS = ["", "ba", "koli"]
TEXTS = [LINES[0], "xxx tk dd"]


def read(release, generators, folder):
    environment = {**os.environ, "HF_MODULES_CACHE": str(folder / "modules"), "PYTHONPATH": ""}
    if release != transformers.__version__:
        packages = Path(os.environ.get("TRANSFORMERS_FOLDERS", folder), release)
        if "TRANSFORMERS_FOLDERS" not in os.environ:
            pytest.skip(f"transformers {release} is not installed: .ci/run shows how to set TRANSFORMERS_FOLDERS")
        environment["PYTHONPATH"] = str(packages)
    for repo, monkey in generators.items():
        monkey.push_to_hub(repo, reveal_corpus=True)
    asked = json.dumps({"generators": list(generators), "prompts": PROMPTS, "texts": TEXTS})
    return run(sys.executable, Path(__file__).with_name("reader.py"), asked, cwd=folder, env=environment)


def greedy(monkey, prompt):
    """With a full forward pass for each character, so with no cache that could be lost."""
    tokenizer = monkey.tokenizer
    ids = tokenizer(prompt).input_ids
    for _ in range(20):
        ids.append(monkey.model(torch.tensor([ids])).logits[0, -1].argmax().item())
        if ids[-1] == tokenizer.eos_token_id:
            break
    return tokenizer.decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize("release", ["5.0.0", "5.17.0", pytest.param(transformers.__version__, id="installed")])
def test_every_model_works_by_its_id(release, hub, gan, markov, tmp_path):
    labels = ['"elf"\n```', "orc"]
    labelled = cased(tiny("abiklo"), ["Bako", "koli", "liBa"], labels, [*labels, "orc"])
    labelled.model.eval().config.label_counts = [1, 2]
    generators = {"me/lines": gan, "me/markov": markov, "me/labelled": labelled}
    result = read(release, generators, tmp_path)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    assert found["version"] == release
    for repo, monkey in generators.items():
        assert found[repo]["greedy"] == [greedy(monkey, prompt) for prompt in PROMPTS]
        assert len(set(found[repo]["printed"])) >= 3
        assert len(found[repo]["printed"]) == 5 + (monkey is labelled)
        assert set("".join(found[repo]["printed"])) <= set(monkey.alphabet.chars)
        assert (tmp_path / "again" / repo / "modeling_recurrent.py").exists()
    verdicts = rewards.discriminator(gan.folder / "discriminator")(TEXTS)
    assert found["verdicts"] == [pytest.approx(verdicts, abs=1e-4), pytest.approx(verdicts, abs=0.05)]


def test_a_release_older_than_the_card_names_fails_loudly(hub, names, tmp_path):
    result = read("4.57.6", {"me/names": names}, tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "transformers>=5.0 is required" in result.stderr
    assert b"needs transformers 5.0 or later" in hub.repos["me/names"]["README.md"]
